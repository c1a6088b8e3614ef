//! Reads `.tf.json` files.
//!
//! Only a schema tells a nested block from a map there. The blocks that preapply looks into are
//! listed here; any other is kept as an attribute, which still shows what it refers to.

use std::fmt;
use std::sync::Arc;

use preapply_core::unstable::hcl_string;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::limits::{self, Excess};
use crate::recover;
use crate::syntax::{Attribute, Block, File, Parsed};
use crate::tokens::{self, Kind, Token};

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

/// A name may be repeated: that is one way to write several blocks of a kind.
type Fields<'a> = Vec<(String, &'a RawValue)>;

pub(crate) fn parse(file: &Arc<File>) -> Result<Parsed, Excess> {
    // Unlike a raw value, a `Value` has a limit on its depth, and so protects the recursion below.
    let root =
        serde_json::from_str::<Value>(&file.text).and_then(|_| serde_json::from_str(&file.text));
    let root = match root {
        Ok(root) => root,
        Err(error) if error.to_string().starts_with("recursion limit") => {
            return Err(Excess::Depth);
        }
        Err(error) => {
            let unread = Some(preapply_core::Location::new(&file.name, error.line()));
            return Ok(Parsed { blocks: Vec::new(), unread });
        }
    };
    let mut blocks = Vec::new();
    for (kind, value) in objects(root).into_iter().flat_map(|(_, fields)| fields) {
        let labels = match &*kind {
            "resource" | "data" | "ephemeral" => 2,
            "module" | "provider" | "output" | "variable" | "check" => 1,
            _ => 0,
        };
        collect(file, &kind, &[], labels, value, &mut blocks)?;
    }
    Ok(Parsed { blocks, unread: None })
}

fn list(items: impl Iterator<Item = String>) -> String {
    format!("[{}]", items.collect::<Vec<_>>().join(", "))
}

/// Wherever an object may stand, a list of them may.
fn objects<'a>(value: &'a RawValue) -> Vec<(&'a RawValue, Fields<'a>)> {
    let items = serde_json::from_str(value.get()).unwrap_or_else(|_| vec![value]);
    let fields = |item: &'a RawValue| Some((item, item.deserialize_map(EveryField).ok()?));
    items.into_iter().filter_map(fields).collect()
}

struct EveryField;

impl<'a> Visitor<'a> for EveryField {
    type Value = Fields<'a>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<Fields<'a>, M::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}

fn collect(
    file: &Arc<File>,
    kind: &str,
    labels: &[String],
    missing: usize,
    value: &RawValue,
    into: &mut Vec<Block>,
) -> Result<(), Excess> {
    let offset = |value: &RawValue| value.get().as_ptr().addr() - file.text.as_ptr().addr();
    for (object, fields) in objects(value) {
        if missing > 0 {
            for (label, value) in fields {
                collect(file, kind, &[labels, &[label]].concat(), missing - 1, value, into)?;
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
                collect(file, &name, &[], labels, value, &mut block.blocks)?;
                continue;
            }
            let is_bare = kind != "locals" && BARE.contains(&&*name);
            let text = native(&serde_json::from_str(value.get()).unwrap_or_default(), is_bare);
            let tokens = tokens::of_code(&text);
            limits::check(&tokens.list)?;
            let expression = match tokens.stopped_at {
                None => recover::expression(&text, &tokens.list),
                Some(_) => recover::opaque(&tokens.list),
            };
            let location = file.location(offset(value));
            block.attributes.push(Attribute { name, expression, text, location });
        }
        into.push(block);
    }
    Ok(())
}

/// The same expression in native syntax.
fn native(value: &Value, is_bare: bool) -> String {
    match value {
        Value::String(text) if is_bare => {
            text.trim_start_matches("${").trim_end_matches('}').into()
        }
        Value::String(text) => template(text),
        Value::Array(items) => list(items.iter().map(|item| native(item, is_bare))),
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
    let tokens = tokens::of_template(text);
    // Terraform accepts that only where it expects no template.
    if tokens.stopped_at.is_some() {
        return hcl_string(text);
    }
    let piece = |piece: &[Token<'_>]| match piece {
        // The escapes of a template are the same in both syntaxes.
        [plain] if plain.kind == Kind::Text && !plain.text.starts_with(['$', '%']) => {
            let quoted = hcl_string(plain.text);
            quoted[1..quoted.len() - 1].to_owned()
        }
        _ => text[tokens::span(piece)].to_owned(),
    };
    match tokens::groups(&tokens.list).collect::<Vec<_>>()[..] {
        // A lone interpolation keeps its type.
        [[open, .., close]] if open.is("${") => {
            format!("({})", text[open.end()..close.offset].trim_matches('~'))
        }
        ref pieces => format!("\"{}\"", pieces.iter().copied().map(piece).collect::<String>()),
    }
}
