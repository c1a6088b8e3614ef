//! Which inputs are secret, and what a witness is given in their place.

use std::collections::BTreeSet;

use preapply_core::unstable::{
    Action, Config, Plan, ResourceChange, Side, Step, StoredState, Variant,
};
use serde_json::{Value, json};

use crate::registry::provider_for;
use crate::steps::objects_of;

fn update(address: &str, attributes: Value, marks: [Value; 2]) -> Step {
    let ([before_sensitive, after_sensitive], mut plan) = (marks, Plan::default());
    let (before, after, action) = (attributes.clone(), attributes, Action::Update);
    let change = ResourceChange {
        action,
        before,
        after,
        before_sensitive,
        after_sensitive,
        ..Default::default()
    };
    plan.insert(address.parse().unwrap(), change);
    objects_of(&plan, &StoredState::default(), &Config::default()).planned().next().unwrap().clone()
}

fn release(attributes: Value, marks: [Value; 2]) -> Step {
    update("helm_release.app", attributes, marks)
}

#[test]
fn a_witness_is_given_nothing_that_the_plan_hides() {
    let attributes = json!({
        "name": "app", "reuse_values": true, "postrender": {"binary_path": "./fill"},
        "values": ["colour: blue", "{db: {word: Heron7, port: 5432, tls: true}}"],
        "set": [{"name": "size", "value": "small"}, {"name": "token", "value": "Egret8"}],
        "set_sensitive": [{"name": "pin", "value": "Crane9"}],
    });
    let marks = json!({"values": [false, true], "set": [{}, {"value": true}]});
    let step = release(attributes, [marks.clone(), marks]);
    let helm = provider_for(&step.provider).releases().unwrap();
    for side in [Side::Before, Side::After] {
        let variant = Variant::MadeUp { side, kept: BTreeSet::new() };
        let given =
            helm.for_rendering(&step, &Config::default(), &variant, None).change.after.clone();
        assert_eq!(
            given["values"],
            json!(["colour: blue", r#"{"db":{"port":7777,"tls":true,"word":"Aaaaa3"}}"#])
        );
        let sets = [&given["set"][0], &given["set"][1], &given["set_sensitive"][0]];
        assert_eq!(sets.map(|it| &it["value"]), ["small", "Aaaaa7", "Aabaa7"]);
        assert_eq!((&given["postrender"], &given["reset_values"]), (&Value::Null, &json!(true)));
    }
}

#[test]
fn only_what_the_plan_hides_calls_for_a_witness() {
    let needs = |attributes, marks| {
        let step = release(attributes, marks);
        let helm = provider_for(&step.provider).releases().unwrap();
        [Side::Before, Side::After].map(|side| helm.may_be_shaped_by_a_secret(&step, side))
    };
    let (values, none) = (json!({"values": ["a: b"]}), || json!({}));
    assert_eq!(needs(values.clone(), [none(), none()]), [false; 2]);
    // As an adoption marks it.
    assert_eq!(
        needs(values.clone(), [json!({"values": true, "metadata": true}), none()]),
        [false; 2]
    );
    assert_eq!(needs(values.clone(), [none(), json!({"values": [true]})]), [false, true]);
    // As Terraform 0.14 leaves it.
    assert_eq!(needs(values, [Value::Null, Value::Null]), [true; 2]);
    assert_eq!(
        needs(json!({"values": ["a: b"], "set_wo_revision": 1}), [none(), none()]),
        [true, false]
    );
    assert_eq!(needs(json!({"set_wo_revision": 1}), [none(), none()]), [true; 2]);
}

#[test]
fn of_a_kubectl_body_only_what_the_plan_does_not_print_is_secret() {
    let body =
        |spec| format!("{{kind: App, metadata: {{name: web}}, spec: {{size: 1, login: {spec}}}}}");
    let attributes =
        json!({"yaml_body": body("{word: heron}"), "yaml_body_parsed": body("(sensitive value)")});
    let step = update(
        "kubectl_manifest.m",
        attributes,
        [json!({"yaml_body": true}), json!({"yaml_body": true})],
    );
    assert_eq!(
        provider_for(&step.provider).secrets(&step, Side::After),
        [json!({"word": "heron"})]
    );
}
