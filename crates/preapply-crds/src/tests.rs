use serde_json::{Value, json};

use crate::unstable::*;

const UNKNOWN: &str = "(known after apply)";

fn definition(spec: &Value) -> Value {
    let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}});
    json!({"spec": {"versions": [{"name": "v1", "served": true, "schema": schema}]}})
}

fn object(spec: &Value) -> Value {
    json!({"apiVersion": "a.b/v1", "kind": "A", "metadata": {"name": "a"}, "spec": spec})
}

fn validate(schema: &Value, spec: &Value, edit: impl Fn(&mut Request<'_>)) -> Validated {
    let (definition, object) = (definition(schema), object(spec));
    let mut request = Request { object: &object, live: None, is_strict: false, unknown: UNKNOWN };
    edit(&mut request);
    Schema::of(Definition(&definition), "v1").unwrap().validate(request)
}

fn said(validated: &Validated) -> String {
    let line = |it: &Fault| format!("{}: {}", it.field, it.message);
    Vec::from_iter(validated.faults.iter().map(line)).join("; ")
}

fn with(field: Value) -> Value {
    json!({"type": "object", "required": ["a"], "properties": {"a": field}})
}

#[test]
fn each_constraint_refuses_one_value_and_takes_another() {
    let keyed = json!({
        "type": "array", "items": {"type": "object", "properties": {"k": {"default": 1}}},
        "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["k"],
    });
    let either = json!({
        "type": "object", "properties": {"x": {}, "y": {}},
        "oneOf": [{"required": ["x"]}, {"required": ["y"]}],
    });
    for (field, good, bad, words) in [
        (json!({"type": "string"}), json!(""), json!(null), "spec.a: Required value"),
        (
            json!({"type": "string"}),
            json!("1"),
            json!(1),
            "Invalid value: 1: must be of type string",
        ),
        (json!({"type": "integer"}), json!(1.0), json!(1.5), "must be of type integer"),
        (
            json!({"x-kubernetes-int-or-string": true}),
            json!("1%"),
            json!(true),
            "integer or string",
        ),
        (json!({"enum": ["x", "x"]}), json!("x"), json!("y"), r#"supported values: "x""#),
        (json!({"enum": ["x"], "nullable": true}), json!(null), json!("y"), "Unsupported value"),
        (json!({"pattern": r"^\d+s$"}), json!("5s"), json!("5"), "should match"),
        (json!({"minimum": 1, "exclusiveMinimum": true}), json!(2), json!(1), "above 1"),
        (json!({"maxLength": 1}), json!("é"), json!("ab"), "Too long"),
        (json!({"items": {"type": "string"}}), json!([]), json!([null]), "spec.a[0]: Invalid"),
        (
            json!({"additionalProperties": {"type": "string"}}),
            json!({"b": null}),
            json!({"b": 1}),
            "spec.a.b",
        ),
        (keyed, json!([{}, {"k": 2}]), json!([{}, {"k": 1}]), "spec.a[1]: Duplicate value"),
        (either, json!({"x": 1, "z": 1}), json!({"x": 1, "y": 1}), "none of the forms"),
    ] {
        let schema = with(field);
        let [good, bad] = [good, bad].map(|it| validate(&schema, &json!({"a": it}), |_| {}));
        assert_eq!(said(&good), "", "{schema}");
        assert!(said(&bad).contains(words) && bad.faults[0].is_certain, "{schema}: {}", said(&bad));
    }
}

#[test]
fn defaults_are_filled_in_at_any_depth_before_anything_is_required() {
    let mut inner = with(json!({"type": "integer", "default": 3}));
    inner["default"] = json!({});
    let validated = validate(&with(inner), &json!({"a": null, "typo": 1}), |_| {});
    assert_eq!((&validated.stored["spec"], &*said(&validated)), (&json!({"a": {"a": 3}}), ""));
}

#[test]
fn an_unknown_field_is_an_error_only_for_a_strict_write_and_a_schema_that_drops_it() {
    let (mut schema, spec) = (with(json!({})), json!({"a": 1, "typo": 1}));
    let strict = |schema: &Value| said(&validate(schema, &spec, |it| it.is_strict = true));
    assert_eq!(strict(&schema), "spec.typo: field not declared in schema");
    schema["x-kubernetes-preserve-unknown-fields"] = true.into();
    assert_eq!(strict(&schema), "");
}

#[test]
fn what_cannot_be_read_as_the_server_does_refuses_nothing() {
    for field in [
        json!({"format": "duration"}),
        json!({"pattern": r"^[\w-.]+$"}),
        json!({"pattern": "^[+--x]+$"}),
        json!({"oneOf": [{"format": "ipv4"}, {"format": "ipv6"}]}),
        json!({"not": {"format": "ipv4"}}),
    ] {
        assert_eq!(said(&validate(&with(field), &json!({"a": "x"}), |_| {})), "");
    }
}

#[test]
fn a_value_that_is_not_known_yet_is_no_fault() {
    let rule = json!([{"rule": "self.startsWith('arn:')"}]);
    let schema =
        with(json!({"type": "string", "pattern": "^arn:", "x-kubernetes-validations": rule}));
    let validated = validate(&schema, &json!({"a": UNKNOWN}), |_| {});
    assert_eq!((&*said(&validated), validated.is_complete), ("", false));
}

#[test]
fn an_update_answers_only_for_what_it_changes() {
    let schema =
        json!({"type": "object", "properties": {"a": {"maximum": 1}, "b": {"maximum": 1}}});
    let (definition, live) = (definition(&schema), object(&json!({"a": 5, "b": 5})));
    let object = &object(&json!({"a": 5, "b": 6}));
    let request = Request { object, live: Some(&live), is_strict: false, unknown: UNKNOWN };
    let validated = Schema::of(Definition(&definition), "v1").unwrap().validate(request);
    assert_eq!(said(&validated), "spec.b: Invalid value: 6: should be at most 1");
}

#[test]
fn a_rule_in_cel_is_evaluated_but_is_no_proof() {
    let ruled = |rule: &str| {
        let rules = json!([{"rule": rule, "message": "too few"}]);
        let schema = with(json!({"type": "integer", "x-kubernetes-validations": rules}));
        validate(&schema, &json!({"a": 1}), |_| {})
    };
    assert!(ruled("self > 0").faults.is_empty() && ruled("self > 0").is_complete);
    assert_eq!(said(&ruled("self > 1")), "spec.a: Failed rule: too few");
    assert!(!ruled("self > 1").faults[0].is_certain);
    for unreadable in ["self.unheardOf()", "self >", "'", "", "((("] {
        assert!(ruled(unreadable).faults.is_empty() && !ruled(unreadable).is_complete);
    }
}

#[test]
fn a_malformed_definition_judges_nothing() {
    let odd = definition(&json!({"type": "text"}));
    for (crd, version) in [(&odd, "v1"), (&definition(&json!({})), "v2"), (&json!(7), "v1")] {
        assert!(Schema::of(Definition(crd), version).is_none());
    }
}

#[test]
fn two_schemas_differ_in_the_fields_that_go_or_become_required() {
    let list = |item: Value| json!({"properties": {"ports": {"items": item}}});
    let old = list(json!({"properties": {"name": {}, "tls": {"properties": {"key": {}}}}}));
    let new = list(json!({
        "required": ["name", "zone", "mode"],
        "properties": {"name": {}, "zone": {}, "mode": {"default": "a"}, "new": {"required": ["x"]}},
    }));
    let texts = |paths: Vec<_>| Vec::from_iter(paths.iter().map(ToString::to_string));
    assert_eq!(texts(dropped_fields(&old, &new)), ["ports.tls"]);
    assert_eq!(texts(newly_required_fields(&old, &new)), ["ports.name", "ports.zone"]);
    let open = list(json!({"x-kubernetes-preserve-unknown-fields": true}));
    assert!(dropped_fields(&old, &open).is_empty());
}
