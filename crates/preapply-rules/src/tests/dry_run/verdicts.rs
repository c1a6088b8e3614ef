use preapply_core::unstable::{Action, Operation, Trial, Tried};
use preapply_core::{ObjectId, Rule};

use super::*;

const INVALID: &str = r#"Service "s" is invalid: spec.ports[0].name: Required value"#;
const RBAC: &str = r#"services is forbidden: User "ci" cannot create resource "services""#;

fn service() -> Scene {
    Scene::new().create(SERVICE, named("s"))
}

#[test]
fn each_refusal_has_the_way_out_that_fits_it() {
    let mut scene = service();
    scene.policy.is_check = true;
    for (code, message, outcome, words) in [
        (422, INVALID, "refused blocked", "Correct the fields"),
        (
            422,
            "nodePort: Invalid value: 1: provided port is already allocated",
            "refused blocked",
            "another port",
        ),
        (403, "is forbidden: violates PodSecurity", "refused blocked", "security_context"),
        (403, "is forbidden: exceeded quota: tight", "refused blocked", "Raise that quota"),
        (
            403,
            "is forbidden: maximum cpu usage per Container is 1",
            "refused blocked",
            "LimitRange",
        ),
        (
            422,
            "is forbidden: ValidatingAdmissionPolicy 'p' denied",
            "refused blocked",
            "that policy",
        ),
        (
            400,
            r#"admission webhook "w" denied the request"#,
            "refused blocked",
            "that webhook asks",
        ),
        (500, r#"failed calling webhook "w""#, "refused blocked", "service back"),
        (403, "pod is forbidden: the moon is full", "refused warning", "this identity"),
        (400, r#"admission webhook "w" does not support dry run"#, "unchecked", "dry run"),
        (403, "is forbidden: status unknown for quota: tight", "unchecked", "quota"),
        (403, RBAC, "unchecked", "may not"),
        (403, "blocked by the firewall", "unchecked", "403"),
        (409, "the object has been modified", "unchecked", "409"),
        (409, r#"services "s" already exists"#, "unchecked", "there now"),
        (500, "etcdserver: leader changed", "unchecked", "500"),
        (
            500,
            "request to convert CR to an invalid group/version",
            "refused warning",
            "managedFields",
        ),
        (429, "too many requests", "unchecked", "429"),
    ] {
        scene.foretells(SERVICE, refusal("services", code, message), outcome, words);
    }
}

#[test]
fn an_immutable_field_can_be_replaced() {
    let scene = Scene::new().plan(SERVICE, UPDATE, named("s"));
    let immutable = refusal("services", 422, "spec.clusterIP: field is immutable");
    scene.foretells(SERVICE, immutable, "refused blocked", "-replace=kubernetes_service_v1.s");
}

#[test]
fn a_replacement_meets_its_own_name_only_if_it_creates_first() {
    let taken = || refusal("services", 409, r#"services "s" already exists"#);
    Scene::new().plan(SERVICE, REPLACE, named("s")).foretells(SERVICE, taken(), "checked", "");
    let scene = Scene::new().plan(SERVICE, Action::Replace { create_first: true }, named("s"));
    scene
        .live(in_team("Service", "s"), json!({}))
        .tried(SERVICE, taken())
        .with_dry_run()
        .finds("refused blocked", "generate_name");
}

#[test]
fn missing_permissions_are_reported_only_where_they_are_the_applys() {
    let delete = Operation { verb: "delete", ..status("secrets", 403, "").operation };
    let trial = Trial { withheld: vec![delete], ..refusal("services", 403, RBAC) };
    let words =
        r#"User "ci" lacks the right to delete secrets in namespace team and create services in"#;
    let mut scene = service();
    scene.foretells(SERVICE, trial.clone(), "forbidden blocked", words);
    let mut overridden = service();
    overridden.is_overridden = true;
    overridden.foretells(SERVICE, trial.clone(), "forbidden warning", "provider's own identity");
    let unordered = service().create("kubernetes_role_binding_v1.b", named("b"));
    unordered.foretells(SERVICE, trial.clone(), "forbidden warning", "may grant");
    let review = Trial { result: Tried::Reviewed, ..trial.clone() };
    unordered.foretells(SERVICE, review.clone(), "forbidden warning", "may grant");
    scene.foretells(SERVICE, review, "forbidden blocked", "delete secrets");
    scene.policy.is_check = true;
    scene.foretells(SERVICE, trial.clone(), "unchecked", "may not");
    scene.policy.deny.push(Rule::Forbidden.into());
    scene.foretells(SERVICE, trial, "forbidden warning", words);
}

#[test]
fn an_unserved_api_names_the_type_to_use() {
    let gone = || Tried::Replied(reply("create", "things", 404, Value::Null)).into();
    for (at, words) in [
        ("kubernetes_cron_job.c", "Use kubernetes_cron_job_v1 "),
        ("kubernetes_horizontal_pod_autoscaler_v2beta2.h", "autoscaler_v2 instead"),
        ("kubernetes_pod_security_policy.p", "No other type"),
    ] {
        Scene::new().create(at, named("x")).foretells(at, gone(), "removed-api blocked", words);
    }
}

#[test]
fn only_validation_counts_in_another_namespace() {
    let scene = Scene::new_namespace().create(SERVICE, named("s")).refers(SERVICE, NAMESPACE);
    for (code, message, outcome) in [
        (201, "", "checked"),
        (409, r#"services "s" already exists"#, "checked"),
        (422, INVALID, "refused blocked"),
        (422, "ValidatingAdmissionPolicy 'p' denied request", "unchecked"),
        (403, "is forbidden: exceeded quota", "unchecked"),
        (403, RBAC, "unchecked"),
    ] {
        scene.foretells(SERVICE, no_namespace(status("services", code, message)), outcome, "");
    }
}

#[test]
fn an_attribute_that_was_left_out_is_never_blamed() {
    let doubting =
        |path: &str| Trial { doubts: vec![path.into()], ..refusal("services", 422, INVALID) };
    service().foretells(SERVICE, doubting("spec.port"), "unchecked", "spec.port");
    service().foretells(SERVICE, doubting("spec.cluster_ip"), "refused blocked", "");
    let waiting = service().create("random_id.r", json!({})).refers(SERVICE, "random_id.r");
    waiting.foretells(SERVICE, doubting("spec.cluster_ip"), "refused blocked", "");
    let fed = ["spec", "data"].map(|path| (path.into(), [address("random_id.r")].into()));
    let waiting = waiting.block(SERVICE, |block| block.sources.extend(fed));
    waiting.foretells(SERVICE, doubting("spec.cluster_ip"), "refused warning", "spec.cluster_ip");
    let accepted = Trial { doubts: vec!["data".into()], ..refusal("services", 201, "") };
    waiting.foretells(SERVICE, accepted, "unchecked", "data");
}

#[test]
fn no_message_carries_a_sensitive_value() {
    let marked = service().change(SERVICE, |change| {
        change.after["spec"] = json!([{"external_name": "swordfish"}]);
        change.after_sensitive = json!({"spec": [{"external_name": true}]});
    });
    let manifest = json!({"manifest": {
        "apiVersion": "v1", "kind": "Secret", "data": {"a": "c3dvcmRmaXNo"},
        "metadata": {"name": "s", "namespace": "team"},
    }});
    let unmarked = Scene::new().create("kubernetes_manifest.m", manifest);
    for (scene, at) in [(marked, SERVICE), (unmarked, "kubernetes_manifest.m")] {
        let failed = Tried::ProviderFailed("bad swordfish".into()).into();
        for trial in [refusal("services", 422, "bad swordfish"), failed] {
            let said = scene.foretold(at, trial);
            assert!(said.contains("bad (sensitive value)") && !said.contains("sword"), "{said}");
        }
    }
}

#[test]
fn a_type_that_cannot_be_adopted_still_knows_its_own_name() {
    let at = "kubernetes_endpoint_slice_v1.e";
    let taken = || refusal("endpointslices", 409, "already exists");
    Scene::new().plan(at, REPLACE, named("e")).foretells(at, taken(), "checked", "");
    let scene = Scene::new().create(at, named("e"));
    let scene = scene
        .live(ObjectId::new("discovery.k8s.io/v1", "EndpointSlice", Some("team"), "e"), json!({}));
    scene.finds("already-exists blocked", "another name");
    scene
        .plan("kubernetes_endpoint_slice_v1.old", Action::Delete, named("e"))
        .finds("renamed blocked", "moved {");
}
