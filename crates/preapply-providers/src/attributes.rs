//! Reads the attributes of a plan or a state, whose blocks are lists.

use serde_json::Value;

/// A field of an object, or of the one block in a list.
pub(crate) fn child<'a>(value: &'a Value, name: &str) -> &'a Value {
    match value.get(0) {
        Some(all @ Value::Bool(true)) => all,
        block => &block.unwrap_or(value)[name],
    }
}

/// A string, unless it is empty.
pub(crate) fn text(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

pub(crate) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
