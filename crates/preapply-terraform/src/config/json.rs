//! Reads `.tf.json` files.
//!
//! Only a schema tells a nested block from a map there. The blocks that preapply looks into are
//! listed here; any other is kept as an attribute, which still shows what it refers to.

use std::sync::Arc;

use hcl_edit::expr::Expression;
use hcl_edit::template::{Element, StringTemplate};
use indexmap::IndexMap;
use preapply_core::unstable::hcl_string;
use serde_json::Value;
use serde_json::value::RawValue;

use super::syntax::{Attribute, Block, File};

/// Attributes whose strings are references, not templates.
const BARE: &[&str] =
    &["depends_on", "provider", "providers", "ignore_changes", "from", "to", "iterator"];
const NESTED: &[&str] = &[
    "action_trigger",
    "cloud",
    "content",
    "encryption",
    "exec",
    "job_template",
    "lifecycle",
    "metadata",
    "postcondition",
    "precondition",
    "required_providers",
    "spec",
    "template",
];

type Fields<'a> = IndexMap<String, &'a RawValue>;

/// The file's blocks, or where it does not parse.
pub(super) fn parse(file: &Arc<File>) -> Result<Vec<Block>, String> {
    // Unlike a raw value, a `Value` has a limit on its depth, and so protects the recursion below.
    let root =
        serde_json::from_str::<Value>(&file.text).and_then(|_| serde_json::from_str(&file.text));
    let root = root.map_err(|error| format!("line {}: it is not valid JSON", error.line()))?;
    let mut blocks = Vec::new();
    for (kind, value) in objects(root).into_iter().flat_map(|(_, fields)| fields) {
        let labels = match &*kind {
            "resource" | "data" | "ephemeral" => 2,
            "module" | "provider" | "output" | "variable" | "check" => 1,
            _ => 0,
        };
        collect(file, &kind, &[], labels, value, &mut blocks);
    }
    Ok(blocks)
}

/// `text` without the `backend` and `cloud` of its `terraform` blocks.
pub(super) fn without_backend(text: &str) -> String {
    let Ok(mut root) = serde_json::from_str::<Fields<'_>>(text) else { return text.into() };
    let mut settings: Vec<Fields<'_>> = root
        .get("terraform")
        .into_iter()
        .flat_map(|value| objects(value))
        .map(|(_, fields)| fields)
        .collect();
    settings
        .iter_mut()
        .for_each(|fields| fields.retain(|name, _| !matches!(&**name, "backend" | "cloud")));
    let Ok(settings) = serde_json::value::to_raw_value(&settings) else { return text.into() };
    root.insert("terraform".into(), &settings);
    serde_json::to_string(&root).unwrap_or_else(|_| text.into())
}

/// Wherever an object may stand, a list of them may.
fn objects(value: &RawValue) -> Vec<(&RawValue, Fields<'_>)> {
    let items = serde_json::from_str(value.get()).unwrap_or_else(|_| vec![value]);
    items
        .into_iter()
        .filter_map(|item| Some((item, serde_json::from_str(item.get()).ok()?)))
        .collect()
}

fn collect(
    file: &Arc<File>,
    kind: &str,
    labels: &[String],
    missing: usize,
    value: &RawValue,
    into: &mut Vec<Block>,
) {
    let offset = |value: &RawValue| value.get().as_ptr().addr() - file.text.as_ptr().addr();
    for (object, fields) in objects(value) {
        if missing > 0 {
            for (label, value) in fields {
                collect(file, kind, &[labels, &[label]].concat(), missing - 1, value, into);
            }
            continue;
        }
        let span = offset(object)..offset(object) + object.get().len();
        let mut block = Block {
            kind: kind.into(),
            labels: labels.into(),
            attributes: Vec::new(),
            blocks: Vec::new(),
            file: file.clone(),
            span,
        };
        let has_blocks = !matches!(kind, "locals" | "module" | "required_providers");
        for (name, value) in fields.into_iter().filter(|(name, _)| name != "//") {
            let labels = usize::from(matches!(&*name, "dynamic" | "provisioner" | "backend"));
            if has_blocks
                && (labels > 0 || NESTED.contains(&&*name))
                && value.get().starts_with(['{', '['])
            {
                collect(file, &name, &[], labels, value, &mut block.blocks);
                continue;
            }
            let is_bare = kind != "locals" && BARE.contains(&&*name);
            let text = native(&serde_json::from_str(value.get()).unwrap_or_default(), is_bare);
            if let Ok(expression) = text.parse() {
                block.attributes.push(Attribute {
                    name,
                    expression,
                    text,
                    location: file.location(offset(value)),
                });
            }
        }
        into.push(block);
    }
}

/// The same expression in native syntax.
fn native(value: &Value, is_bare: bool) -> String {
    match value {
        Value::String(text) if is_bare => {
            text.trim_start_matches("${").trim_end_matches('}').into()
        }
        Value::String(text) => template(text),
        Value::Array(items) => format!(
            "[{}]",
            items.iter().map(|item| native(item, is_bare)).collect::<Vec<_>>().join(", ")
        ),
        Value::Object(fields) => {
            let key = |key: &str| if is_bare { key.to_owned() } else { template(key) };
            let fields = fields
                .iter()
                .map(|(name, value)| format!("{} = {}", key(name), native(value, is_bare)));
            format!("{{{}}}", fields.collect::<Vec<_>>().join(", "))
        }
        other => other.to_string(),
    }
}

fn template(text: &str) -> String {
    let Ok(template) = hcl_edit::parser::parse_template(text) else { return hcl_string(text) };
    match &template.into_iter().collect::<Vec<_>>()[..] {
        [] => hcl_string(""),
        [Element::Literal(literal)] => hcl_string(literal),
        // A lone interpolation keeps its type.
        [Element::Interpolation(lone)] => format!("({})", lone.expr),
        elements => {
            Expression::from(elements.iter().cloned().collect::<StringTemplate>()).to_string()
        }
    }
}
