//! The Action's reference.

use anyhow::{Context, Result};
use indexmap::IndexMap;
use serde::Deserialize;

use crate::table::table;

pub(super) fn reference(action_yml: &str) -> Result<String> {
    let action: Action = serde_saphyr::from_str(action_yml).context("cannot read action.yml")?;
    let code = |text: String| format!("`{text}`");
    let inputs = action.inputs.into_iter().map(|(name, input)| {
        let default = input.default.map(code).unwrap_or_default();
        [code(name), default, input.description]
    });
    let outputs = action.outputs.into_iter();
    let outputs = outputs.map(|(name, output)| [code(name), output.description]);
    Ok(format!(
        "# Action reference\n\n[The GitHub Action](action.md) says how it behaves.\n\n\
         ## Inputs\n\n{}\n## Outputs\n\n{}",
        table(["Input", "Default", "Meaning"], inputs),
        table(["Output", "Meaning"], outputs),
    ))
}

#[derive(Deserialize)]
struct Action {
    inputs: IndexMap<String, Field>,
    outputs: IndexMap<String, Field>,
}

#[derive(Deserialize)]
struct Field {
    description: String,
    default: Option<String>,
}
