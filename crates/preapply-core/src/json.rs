//! Reads JSON in which any field may be absent.

use serde_json::Value;

/// A string, unless it is empty.
pub fn text(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

/// The items of a list. Anything else has none.
pub fn items(list: &Value) -> impl Iterator<Item = &Value> + Clone {
    list.as_array().into_iter().flatten()
}

/// The fields of an object. Anything else has none.
pub fn fields(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

/// The strings, numbers and booleans within `document`.
pub fn leaves(document: Value) -> Vec<Value> {
    match document {
        Value::Array(items) => items.into_iter().flat_map(leaves).collect(),
        Value::Object(fields) => fields.into_values().flat_map(leaves).collect(),
        leaf => vec![leaf],
    }
}
