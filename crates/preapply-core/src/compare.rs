//! Compares objects as the API server does, which fills in defaults and rewrites quantities.

use std::collections::{BTreeSet, HashSet};

use serde_json::Value;

use crate::field_path::{FieldPath, Segment};
use crate::json::items;
use crate::quantity::Quantity;

/// What may name the items of a list. A volume can be mounted twice, so its path comes first.
const ITEM_KEYS: [&str; 2] = ["mountPath", "name"];
/// The server keeps these up itself, or they only record a write.
const BOOKKEEPING: [&[&str]; 10] = [
    &["apiVersion"],
    &["kind"],
    &["status"],
    &["metadata", "creationTimestamp"],
    &["metadata", "generation"],
    &["metadata", "managedFields"],
    &["metadata", "resourceVersion"],
    &["metadata", "annotations", LAST_APPLIED],
    &["metadata", "annotations", "deployment.kubernetes.io/revision"],
    &["metadata", "annotations", "deprecated.daemonset.template.generation"],
];

/// The annotation in which `kubectl apply` keeps what it last sent.
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// The fields in which two objects differ. A list whose items have no names is one field.
pub fn differences(a: &Value, b: &Value) -> Vec<FieldPath> {
    let mut found = Vec::new();
    descend(&FieldPath::default(), a, b, &mut found);
    found.retain(|path| !BOOKKEEPING.iter().any(|keys| path.is_under(keys)));
    found
}

/// Whether `live` has, at `path`, all that `wanted` asks for there.
pub fn has_arrived(path: &FieldPath, wanted: &Value, live: &Value) -> bool {
    let is_text = ["data", "metadata"].iter().any(|top| path.is_under(&[top]));
    satisfies(path.get(wanted), path.get(live), !is_text)
}

/// Whether the server would leave `value` out.
pub fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => true,
        Value::Bool(true) => false,
        Value::Number(number) => number.as_u64() == Some(0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.values().all(is_empty),
    }
}

fn descend(path: &FieldPath, a: &Value, b: &Value, found: &mut Vec<FieldPath>) {
    if a == b {
        return;
    }
    let is_map = |it: &Value| it.is_object() || it.is_null();
    if is_map(a) && is_map(b) {
        let keys: BTreeSet<&String> =
            [a, b].into_iter().filter_map(Value::as_object).flat_map(|it| it.keys()).collect();
        for key in keys {
            descend(&path.then(Segment::Key(key.clone())), &a[key], &b[key], found);
        }
    } else if let Some(key) =
        ITEM_KEYS.into_iter().find(|key| names_all(key, a) && names_all(key, b))
    {
        let names: BTreeSet<&str> =
            items(a).chain(items(b)).filter_map(|it| it[key].as_str()).collect();
        for name in names {
            let path = path.then(Segment::Item([(key.into(), name.into())].into_iter().collect()));
            match [a, b].map(|list| items(list).find(|it| it[key] == name)) {
                [Some(a), Some(b)] => descend(&path, a, b, found),
                _ => found.push(path),
            }
        }
    } else {
        found.push(path.clone());
    }
}

fn names_all(key: &str, list: &Value) -> bool {
    let mut seen = HashSet::new();
    (list.is_array() || list.is_null())
        && items(list).all(|it| it[key].as_str().is_some_and(|name| seen.insert(name)))
}

fn satisfies(wanted: &Value, live: &Value, has_quantities: bool) -> bool {
    match (wanted, live) {
        (Value::Null, _) => true,
        (_, Value::Null) => is_empty(wanted),
        (Value::Object(fields), _) => {
            fields.iter().all(|(key, field)| satisfies(field, &live[key], has_quantities))
        }
        (Value::Array(wanted), Value::Array(live)) => {
            wanted.len() == live.len()
                && wanted.iter().zip(live).all(|(a, b)| satisfies(a, b, has_quantities))
        }
        _ => {
            wanted == live
                || (has_quantities
                    && Quantity::of(wanted).is_some_and(|it| Some(it) == Quantity::of(live)))
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn items_are_followed_by_name_and_other_lists_are_one_field() {
        let pod = |containers: Value, args: Value, key: &str| json!({"metadata": {"labels": {"a.io/b": key}, "resourceVersion": key}, "spec": {"containers": containers, "args": args}});
        let before = pod(json!([{"name": "a", "image": "1"}, {"name": "b"}]), json!(["x"]), "1");
        let after =
            pod(json!([{"name": "c"}, {"name": "a", "image": "2"}]), json!(["x", "y"]), "2");
        let paths: Vec<_> = differences(&before, &after).iter().map(ToString::to_string).collect();
        assert_eq!(
            paths,
            [
                r#"metadata.labels["a.io/b"]"#,
                "spec.args",
                "spec.containers[a].image",
                "spec.containers[b]",
                "spec.containers[c]"
            ]
        );
    }

    #[test]
    fn defaults_and_spellings_of_the_server_are_no_difference() {
        for (top, wanted, live, is_there) in [
            ("spec", json!("1000m"), json!("1"), true),
            ("spec", json!(0.5), json!("500m"), true),
            ("spec", json!("1024Mi"), json!("1Gi"), true),
            ("spec", json!("1G"), json!("1Gi"), false),
            ("data", json!("1.0"), json!("1"), false),
            ("spec", json!(false), json!(null), true),
            ("spec", json!(false), json!(true), false),
            ("spec", json!([{"port": 80}]), json!([{"port": 80, "protocol": "TCP"}]), true),
            ("spec", json!(["a"]), json!(["a", "b"]), false),
        ] {
            let [a, b] = [&wanted, &live].map(|it| json!({top: {"x": it}}));
            assert_eq!(
                has_arrived(&FieldPath::of(&[top, "x"]), &a, &b),
                is_there,
                "{wanted} as {live}"
            );
        }
    }
}
