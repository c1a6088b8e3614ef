//! A custom object behind the release that brings its CRD.

use serde_json::{Value, json};

use super::draft::{Draft, Stage};
use crate::audit::situation::{NAMESPACE, Provider, Resource, Wait};

const OPERATOR: &str = "operator";

pub(super) fn draw(draft: &mut Draft) {
    // Only these two can plan an object whose kind is not served.
    if draft.provider != Provider::Chart {
        draft.provider = Provider::Kubectl;
    }
    draft.situation.about = format!("{:?}, a custom object behind its CRD", draft.provider);
    let (mut properties, mut spec) = (json!({}), json!({}));
    let spoiled = draft.dice.below(5);
    for (at, name) in ["a", "b", "c"].into_iter().enumerate() {
        let (schema, good, bad) = draft.dice.pick(&fields());
        (properties[name], spec[name]) = (schema, if spoiled == at as u64 { bad } else { good });
    }
    if draft.dice.one_in(3) {
        spec["unknown"] = json!("dropped");
    }
    let schema = json!({"type": "object", "required": ["a", "b", "c"], "properties": properties});
    let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": schema}}});
    let definition = json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("ledgers.{NAMESPACE}.test")},
        "spec": {
            "group": format!("{NAMESPACE}.test"), "scope": "Namespaced",
            "names": {"kind": "Ledger", "plural": "ledgers"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    });
    draft.situation.planned.push(Resource::new(
        OPERATOR,
        Provider::Chart,
        Wait::Yes,
        vec![definition],
    ));

    let version = if draft.dice.one_in(6) { "v1beta1" } else { "v1" };
    let ledger = json!({
        "apiVersion": format!("{NAMESPACE}.test/{version}"), "kind": "Ledger",
        "metadata": {"name": "books"}, "spec": spec,
    });
    let is_server_side = draft.provider == Provider::Kubectl && draft.dice.one_in(3);
    let resource = draft.declare(Stage::Planned, ledger, Wait::No);
    resource.depends_on.push(OPERATOR.into());
    resource.arguments.extend(is_server_side.then(|| ("server_side_apply".into(), true.into())));
}

/// The schema of a field, a value that only just fits it, and one that only just does not.
fn fields() -> Vec<(Value, Value, Value)> {
    let keyed = json!({
        "type": "array", "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["port"],
        "items": {"type": "object", "properties": {"port": {"type": "integer", "default": 80}}},
    });
    let either = json!({
        "type": "object", "properties": {"x": {"type": "integer"}, "y": {"type": "integer"}},
        "oneOf": [{"required": ["x"]}, {"required": ["y"]}],
    });
    let ruled = json!({"type": "integer", "x-kubernetes-validations": [{"rule": "self % 2 == 0"}]});
    let labels = json!({"type": "object", "additionalProperties": {"type": "string"}});
    vec![
        (json!({"type": "string"}), json!("1"), json!(1)),
        (
            json!({"type": "object", "required": ["x"], "properties": {"x": {"type": "string"}}}),
            json!({"x": ""}),
            json!({}),
        ),
        (json!({"type": "string", "enum": ["Fast", "Slow"]}), json!("Fast"), json!("fast")),
        (
            json!({"type": "string", "pattern": "^[0-9]+s$", "maxLength": 3}),
            json!("30s"),
            json!("30"),
        ),
        (json!({"type": "integer", "minimum": 1, "exclusiveMinimum": true}), json!(2), json!(1)),
        (json!({"x-kubernetes-int-or-string": true}), json!("50%"), json!(true)),
        (
            json!({"type": "array", "maxItems": 1, "items": {"type": "string"}}),
            json!(["a"]),
            json!(["a", "b"]),
        ),
        (labels, json!({"a": "true"}), json!({"a": true})),
        (keyed, json!([{}, {"port": 81}]), json!([{}, {"port": 80}])),
        (either, json!({"x": 1}), json!({"x": 1, "y": 1})),
        (ruled, json!(2), json!(3)),
    ]
}
