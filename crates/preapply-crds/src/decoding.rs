//! What the server does to an object before it validates that: it drops the fields that the schema
//! lacks and the nulls that it does not allow, and fills in the defaults.

use std::collections::HashSet;

use preapply_core::unstable::{fields, items, text};
use serde_json::Value;

use crate::comparison::IMPLIED;
use crate::fault::{Fault, child};

/// What was met on the way.
#[derive(Default)]
pub(crate) struct Decoded {
    /// The fields that were dropped.
    pub(crate) unknown: Vec<String>,
    /// The items that a set or a keyed list has twice.
    pub(crate) duplicates: Vec<Fault>,
}

pub(crate) fn decode(schema: &Value, object: &mut Value) -> Decoded {
    let mut decoded = Decoded::default();
    decoded.visit("", schema, object, false);
    decoded
}

impl Decoded {
    fn visit(&mut self, path: &str, schema: &Value, value: &mut Value, is_preserved: bool) {
        let is_preserved = is_preserved || schema["x-kubernetes-preserve-unknown-fields"] == true;
        match value {
            Value::Object(object) => {
                let is_resource =
                    path.is_empty() || schema["x-kubernetes-embedded-resource"] == true;
                let is_implied = |key: &str| is_resource && IMPLIED.contains(&key);
                let of = |key: &str| {
                    let named = schema["properties"].get(key);
                    named.or(schema.get("additionalProperties").filter(|it| it.is_object()))
                };
                object.retain(|key, field| match of(key) {
                    Some(inner) => {
                        fill_null(inner, field);
                        !field.is_null() || inner["nullable"] == true
                    }
                    None if is_implied(key) || is_preserved => true,
                    None if schema["additionalProperties"] == true => true,
                    None => {
                        self.unknown.push(child(path, key));
                        false
                    }
                });
                for (key, inner) in fields(&schema["properties"]) {
                    if !inner["default"].is_null() {
                        object.entry(key).or_insert_with(|| inner["default"].clone());
                    }
                }
                for (key, field) in object.iter_mut().filter(|(key, _)| !is_implied(key)) {
                    if let Some(inner) = of(key) {
                        self.visit(&child(path, key), inner, field, false);
                    }
                }
            }
            Value::Array(list) => {
                let mut seen = HashSet::new();
                for (at, item) in list.iter_mut().enumerate() {
                    let path = format!("{path}[{at}]");
                    fill_null(&schema["items"], item);
                    self.visit(&path, &schema["items"], item, is_preserved);
                    if let Some(key) = key_of(schema, item).filter(|it| !seen.insert(it.clone())) {
                        self.duplicates.push(Fault::new(path, format!("Duplicate value: {key}")));
                    }
                }
            }
            _ => {}
        }
    }
}

fn fill_null(schema: &Value, value: &mut Value) {
    if value.is_null() && schema["nullable"] != true {
        value.clone_from(&schema["default"]);
    }
}

/// What no two items of the `list` may share.
fn key_of(list: &Value, item: &Value) -> Option<Value> {
    match text(&list["x-kubernetes-list-type"])? {
        "set" => Some(item.clone()),
        "map" => {
            let keys = items(&list["x-kubernetes-list-map-keys"]).filter_map(text);
            Some(keys.map(|key| (key, item[key].clone())).collect())
        }
        _ => None,
    }
}
