//! Terraform's test of an apply's result: all that was known in the plan must be unchanged.

use rmpv::Value as Packed;
use serde_json::Value as Json;

use crate::types::Type;
use crate::value::{Value, open, plain};

/// A place where the result is not what was planned.
#[derive(Clone, Debug, PartialEq)]
pub struct Inconsistency {
    /// As Terraform writes it, such as `.spec.ports[0].labels["a"]`.
    pub path: String,
    /// What was planned; null for a key that has appeared.
    pub planned: Json,
    /// What came back; null for a key that has vanished.
    pub actual: Json,
}

/// Where Terraform would say that the provider "produced inconsistent result after apply".
///
/// Sets are not compared, nor are types, so it may miss such a place, but it invents none.
pub fn inconsistencies(planned: &Value, actual: &Value) -> Vec<Inconsistency> {
    let mut found = Vec::new();
    compare(planned.parts(), actual.parts(), "", &mut found);
    found
}

type Side<'a> = (&'a Type, &'a Packed);

fn compare(planned: Side, actual: Side, path: &str, found: &mut Vec<Inconsistency>) {
    if let Some((of, inner)) = open_if_dynamic(planned) {
        return compare((&of, inner), actual, path, found);
    }
    if let Some((of, inner)) = open_if_dynamic(actual) {
        return compare(planned, (&of, inner), path, found);
    }
    match (planned.1, actual.1) {
        (Packed::Ext(..), _) => {}
        _ if matches!(planned.0, Type::Set(_)) => {}
        (Packed::Array(before), Packed::Array(after)) if before.len() == after.len() => {
            for (index, (before, after)) in before.iter().zip(after).enumerate() {
                if let Some((was, is)) = planned.0.item(index).zip(actual.0.item(index)) {
                    compare((was, before), (is, after), &format!("{path}[{index}]"), found);
                }
            }
        }
        (Packed::Map(before), Packed::Map(after)) => {
            let appeared = after.iter().filter(|(key, _)| before.iter().all(|(k, _)| k != key));
            for key in before.iter().chain(appeared).filter_map(|(key, _)| key.as_str()) {
                let path = match planned.0 {
                    Type::Map(_) => format!("{path}[{}]", Json::from(key)),
                    _ => format!("{path}.{key}"),
                };
                compare(field(planned, key), field(actual, key), &path, found);
            }
        }
        _ => {
            let both = plain(planned.0, planned.1).zip(plain(actual.0, actual.1));
            let differing = both.filter(|(planned, actual)| !is_same(planned, actual));
            found.extend(differing.map(|(planned, actual)| Inconsistency {
                path: path.into(),
                planned,
                actual,
            }));
        }
    }
}

fn open_if_dynamic<'a>((of, packed): Side<'a>) -> Option<(Type, &'a Packed)> {
    if *of == Type::Dynamic { open(packed) } else { None }
}

fn field<'a>((of, packed): Side<'a>, key: &str) -> Side<'a> {
    (of.field(key).unwrap_or(&Type::Dynamic), &packed[key])
}

fn is_same(planned: &Json, actual: &Json) -> bool {
    planned == actual || (planned.is_number() && planned.as_f64() == actual.as_f64())
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use serde_json::json;

    use super::*;

    #[test]
    fn only_what_was_known_must_stay() {
        let of = Arc::new(Type::Dynamic);
        let planned = json!({"a": {"cpu": "1000m", "off": false}, "l": [1], "later": null, "n": 1});
        let actual = json!({"a": {"cpu": "1", "new": "x"}, "l": [1, 2], "later": "x", "n": 1.0});
        let found = inconsistencies(
            &Value::new(&of, &planned, &json!({"later": true})).unwrap(),
            &Value::new(&of, &actual, &Json::Null).unwrap(),
        );
        let found = found.into_iter().map(|it| json!([it.path, it.planned, it.actual]));
        assert_eq!(
            Json::from_iter(found),
            json!([
                [".a.cpu", "1000m", "1"],
                [".a.off", false, null],
                [".a.new", null, "x"],
                [".l", [1], [1, 2]],
            ])
        );
    }
}
