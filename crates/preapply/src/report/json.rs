//! The report for programs.

use preapply_core::Finding;
use serde::Serialize;

use super::Report;

/// The report of one run of preapply. Later releases may add fields, rules and statuses.
#[derive(Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename = "Report"))]
struct Document<'a> {
    /// Always 1.
    format_version: u32,
    /// Empty if nothing is wrong.
    findings: &'a [Finding],
}

impl Report {
    /// The report as JSON, with a final newline.
    pub fn to_json(&self) -> String {
        let json = pretty(&Document { format_version: 1, findings: &self.findings });
        // The same string to a parser, but no command to a GitHub runner that logs it.
        json.replace("##[", "##\\u005b")
    }

    /// The JSON Schema of [`to_json`](Self::to_json).
    #[cfg(feature = "schema")]
    pub fn json_schema() -> String {
        let generator =
            schemars::generate::SchemaSettings::default().for_serialize().into_generator();
        pretty(&generator.into_root_schema_for::<Document<'_>>())
    }
}

fn pretty(value: &impl Serialize) -> String {
    serde_json::to_string_pretty(value).expect("it has only strings for keys") + "\n"
}
