//! Reads the attributes of a plan or a state, whose blocks are lists.

use serde_json::Value;

/// A field of an object, or of the one block in a list.
pub(crate) fn child<'a>(value: &'a Value, name: &str) -> &'a Value {
    match value.get(0) {
        Some(all @ Value::Bool(true)) => all,
        block => &block.unwrap_or(value)[name],
    }
}
