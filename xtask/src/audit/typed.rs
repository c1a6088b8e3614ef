//! An object as the arguments of the kubernetes provider's own type for its kind.

use preapply_tests::text;
use serde_json::{Map, Value, json};

/// Their keys are the user's own.
const FREE_FORM: [&str; 14] = [
    "annotations",
    "capacity",
    "data",
    "default",
    "defaultRequest",
    "hard",
    "labels",
    "limits",
    "matchLabels",
    "max",
    "maxLimitRequestRatio",
    "min",
    "nodeSelector",
    "requests",
];
/// A list that becomes repeated blocks, under the singular.
const BLOCKS: [&str; 8] = [
    "containers",
    "initContainers",
    "limits",
    "ports",
    "tolerations",
    "volumeClaimTemplates",
    "volumeMounts",
    "volumes",
];

pub(super) fn resource_type(object: &Value) -> String {
    format!("kubernetes{}_v1", snake_case(text(&object["kind"])))
}

pub(super) fn arguments(object: &Value) -> Map<String, Value> {
    let mut block = convert(object);
    let mut rename = |from: &str, to: &str, wrap: fn(Value) -> Value| {
        if let Some(value) = block["spec"].as_object_mut().and_then(|it| it.remove(from)) {
            block["spec"][to] = wrap(value);
        }
    };
    match text(&object["kind"]) {
        "DaemonSet" => rename("update_strategy", "strategy", |it| it),
        "PersistentVolume" => rename("csi", "persistent_volume_source", |it| json!({"csi": it})),
        _ => {}
    }
    let mut block = block.as_object().cloned().unwrap_or_default();
    block.retain(|key, value| key != "api_version" && key != "kind" && !value.is_null());
    block
}

fn convert(value: &Value) -> Value {
    let field = |(key, value): (&String, &Value)| match value {
        Value::Object(_) if FREE_FORM.contains(&&**key) => (snake_case(key), value.clone()),
        Value::Array(_) if BLOCKS.contains(&&**key) => {
            (snake_case(key.trim_end_matches('s')), convert(value))
        }
        _ => (snake_case(key), convert(value)),
    };
    match value {
        Value::Object(fields) => fields.iter().map(field).collect(),
        Value::Array(all) => all.iter().map(convert).collect(),
        plain => plain.clone(),
    }
}

fn snake_case(name: &str) -> String {
    let split = |c: char| c.is_uppercase().then_some('_').into_iter().chain(c.to_lowercase());
    name.chars().flat_map(split).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_become_blocks_and_the_users_keys_stay() {
        let container = json!({"name": "a", "resources": {"limits": {"lab.test/myWidget": "1"}}});
        let set = json!({"apiVersion": "apps/v1", "kind": "DaemonSet", "spec": {
            "updateStrategy": {"type": "OnDelete"},
            "template": {"spec": {"initContainers": [container]}},
        }});
        assert_eq!(resource_type(&set), "kubernetes_daemon_set_v1");
        let expected = json!({"spec": {
            "strategy": {"type": "OnDelete"},
            "template": {"spec": {"init_container": [container]}},
        }});
        assert_eq!(Value::from(arguments(&set)), expected);
    }
}
