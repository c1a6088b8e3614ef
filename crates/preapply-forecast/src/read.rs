//! From JSON to k8s-openapi's types.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde_json::Value;

/// The maps whose values are quantities, and the fields that are one.
const AMOUNTS: [&str; 10] = [
    "capacity",
    "default",
    "defaultRequest",
    "hard",
    "limits",
    "max",
    "maxLimitRequestRatio",
    "min",
    "overhead",
    "requests",
];
const AMOUNT: [&str; 2] = ["divisor", "sizeLimit"];

/// `object` as a `T`, unless it is null or of another shape.
pub fn read<T: DeserializeOwned>(object: &Value) -> Option<T> {
    T::deserialize(object).or_else(|_| T::deserialize(as_the_server_reads(object, ""))).ok()
}

/// A manifest may have a number for a quantity, and null for anything. k8s-openapi takes neither.
fn as_the_server_reads(value: &Value, key: &str) -> Value {
    match value {
        Value::Array(items) => {
            items.iter().filter(|it| !it.is_null()).map(|it| as_the_server_reads(it, "")).collect()
        }
        Value::Object(fields) => {
            let field = |(name, it): (&String, &Value)| match it {
                Value::Number(number) if AMOUNTS.contains(&key) || AMOUNT.contains(&&**name) => {
                    (name.clone(), number.to_string().into())
                }
                _ => (name.clone(), as_the_server_reads(it, name)),
            };
            fields.iter().filter(|(_, it)| !it.is_null()).map(field).collect()
        }
        _ => value.clone(),
    }
}

/// Those of `objects` that are a `T`.
pub fn read_all<'a, T: DeserializeOwned>(objects: impl IntoIterator<Item = &'a Value>) -> Vec<T> {
    objects.into_iter().filter_map(read).collect()
}

/// The items of a list that may be absent.
pub(crate) fn each<T>(list: &Option<Vec<T>>) -> std::slice::Iter<'_, T> {
    list.as_deref().unwrap_or_default().iter()
}

/// The entries of a map that may be absent.
pub(crate) fn entries<T>(map: &Option<BTreeMap<String, T>>) -> impl Iterator<Item = (&String, &T)> {
    map.iter().flatten()
}

/// A string that is neither absent nor empty, which Kubernetes does not tell apart.
pub(crate) fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|it| !it.is_empty())
}

/// A count, which is 0 if it is absent.
pub(crate) fn count(number: impl Into<Option<i32>>) -> usize {
    number.into().and_then(|it| it.try_into().ok()).unwrap_or_default()
}
