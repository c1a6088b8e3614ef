//! Each kind of refusal is foretold, and the plain apply then fails for just those resources.

use preapply_tests::{Package, Project};
use serde_json::json;

use super::*;
use crate::support::{cluster_wide, hcl, legacy_cluster, project_with_namespace, resource};

const BLOCKED: &str = "refused blocked";
const ADMISSION: &str = "/apis/admissionregistration.k8s.io/v1";

/// A dead webhook for accounts, and a policy against Secrets, in this namespace alone.
fn install_admission(project: &Project) {
    let name = &project.namespace;
    let here = json!({"matchLabels": {"kubernetes.io/metadata.name": name}});
    let rule = |plural| json!([{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": [plural]}]);
    let hook = |hook, plural| {
        json!({
            "name": hook, "sideEffects": "None", "admissionReviewVersions": ["v1"],
            "namespaceSelector": here, "rules": rule(plural),
            "clientConfig": {"service": {"namespace": "gone", "name": "gate"}},
        })
    };
    let create = |plural, mut object: Value| {
        object["metadata"] = json!({"name": name});
        project.cluster.create(&format!("{ADMISSION}/{plural}"), object);
    };
    create(
        "validatingwebhookconfigurations",
        json!({"webhooks": [hook("gate.example.test", "serviceaccounts")]}),
    );
    create(
        "validatingadmissionpolicies",
        json!({"spec": {
            "matchConstraints": {"namespaceSelector": here, "resourceRules": rule("secrets")},
            "validations": [{"expression": "false", "message": "use the vault"}],
        }}),
    );
    create(
        "validatingadmissionpolicybindings",
        json!({"spec": {"policyName": name, "validationActions": ["Deny"]}}),
    );
    await_refusal(project, "secrets", json!({"metadata": {"name": "a"}}), "use the vault");
}

#[test]
fn creates_that_the_server_refuses() {
    let project = project_with_namespace();
    project.kubectl(&["label", "namespace", &project.namespace, &format!("{ENFORCE}=restricted")]);
    fill_quota(&project, "configmaps", "0");
    install_admission(&project);
    let taint = "taint {\n key = \"a\"\n value = \"b\"\n effect = \"NoSchedule\"\n }";
    let env = "api_version = \"apps/v1\"\n kind = \"Deployment\"\n container = \"a\"\n \
               env {\n name = \"A\"\n value = \"b\"\n }";
    let of_map = "api_version = \"v1\"\n kind = \"ConfigMap\"\n";
    project.configure(hcl![
        resource("service_v1.invalid", "a").with(UNNAMED_PORTS),
        resource("service_v1.fine", "b").with("spec {\n port { port = 80 }\n }"),
        resource("pod_v1.root", "a").with(&pod("")),
        resource("pod_v1.nameless", "b").with(&pod("service_account_name = \"robot\"")),
        resource("config_map_v1.over", "a"),
        resource("secret_v1.denied", "a"),
        resource("service_account_v1.hooked", "a"),
        resource("config_map_v1.homeless", "a").namespace("@NS@-gone"),
        resource("default_service_account_v1.homeless", "default")
            .namespace("@NS@-gone")
            .with("timeouts { create = \"1s\" }"),
        resource("pod_disruption_budget.old", "a")
            .with("spec {\n max_unavailable = 1\n selector { match_labels = { a = \"b\" } }\n }"),
        resource("config_map_v1_data.p", "x1").with("data = { a = \"b\" }"),
        resource("secret_v1_data.p", "x2").with("data = { a = \"b\" }"),
        resource("labels.p", "x3").with(of_map).with("labels = { a = \"b\" }"),
        resource("annotations.p", "x4").with(of_map).with("annotations = { a = \"b\" }"),
        resource("env.p", "x5").with(env),
        cluster_wide("node_taint.p", "x6").with(taint),
    ]);
    let expected = [
        ("service_v1.invalid", BLOCKED, "spec.ports[0].name: Required value"),
        ("pod_v1.root", BLOCKED, "violates PodSecurity"),
        ("pod_v1.nameless", BLOCKED, "serviceaccount \"robot\" not found"),
        ("config_map_v1.over", BLOCKED, "exceeded quota: tight"),
        ("secret_v1.denied", BLOCKED, "use the vault"),
        ("service_account_v1.hooked", BLOCKED, "gate.example.test"),
        ("config_map_v1.homeless", "missing-namespace blocked", "-gone"),
        ("default_service_account_v1.homeless", "missing-namespace blocked", "-gone"),
        ("pod_disruption_budget.old", "removed-api blocked", "pod_disruption_budget_v1"),
        ("config_map_v1_data.p", BLOCKED, "x1 does not exist"),
        ("secret_v1_data.p", BLOCKED, "x2 does not exist"),
        ("labels.p", BLOCKED, "x3 does not exist"),
        ("annotations.p", BLOCKED, "x4 does not exist"),
        ("env.p", BLOCKED, "x5 does not exist"),
        ("node_taint.p", BLOCKED, "x6 does not exist"),
    ];
    let run = project.report(&["check"]).exits(3);
    assert_findings(&run, &expected);
    assert_eq!((&run.json()["checked"], unchecked(&run).len()), (&json!(16), 0));

    let off = project.report(&["check", "--no-dry-run"]).finds_nothing();
    assert_eq!((&off.json()["checked"], unchecked(&off).len()), (&json!(0), 16));
    assert_apply_fails(&project, &expected);
}

#[test]
fn updates_and_replacements_are_judged_and_nothing_is_written() {
    let project = project_with_namespace();
    project.create("configmaps/theirs", json!({"data": {"a": "theirs"}}));
    let text = |v: &str| {
        let (data, kind) =
            (format!("data = {{ a = \"{v}\" }}"), format!("type = \"example.test/{v}\""));
        let takes = if v == "1" { "data = { b = \"1\" }" } else { &data };
        hcl![
            resource("config_map_v1.updated", "updated").with(&data),
            resource(&format!("config_map_v1.only{v}"), &format!("only{v}")),
            resource("secret_v1.replaced", "replaced").with(&kind),
            resource("secret_v1.first", "first")
                .with(&kind)
                .with("lifecycle { create_before_destroy = true }"),
            resource("persistent_volume_claim_v1.grown", "grown")
                .with("wait_until_bound = false")
                .with(&claim(&format!("{v}Gi"), "none")),
            resource("config_map_v1_data.taken", "theirs").with(takes),
            resource(&format!("token_request_v1.t{v}"), "default"),
        ]
    };
    project.configure(text("1"));
    project.apply(&[]).exits(0);
    project.write("main.tf", text("2"));
    let expected = [
        ("secret_v1.first", BLOCKED, "create_before_destroy"),
        ("persistent_volume_claim_v1.grown", BLOCKED, "immutable"),
        ("config_map_v1_data.taken", "field-conflict blocked", "force = true"),
    ];

    let earlier = project.cluster.requests().len();

    let run = project.report(&["check"]).exits(3);
    let mut writes = project.cluster.requests().split_off(earlier);
    writes
        .retain(|it| it.uri.contains(&project.namespace) && !["get", "list"].contains(&&*it.verb));
    assert_eq!(writes.len(), 6, "{writes:#?}");
    assert!(writes.iter().all(|it| it.uri.contains("?dryRun=All") && it.verb != "delete"));

    assert_findings(&run, &expected);
    assert_eq!(run.json()["checked"], 7);
    assert!(unchecked(&run)["token_request_v1.t2"].contains("subresource"));
    project.preapply(&["check"]).says("The server checked 7 of 8 planned writes");
    assert_apply_fails(&project, &expected);
}

#[test]
fn the_oldest_versions_and_opentofu_are_asked_too() {
    for (engine, provider) in [
        (Package::terraform("0.12.31"), "1.11.2"),
        (Package::terraform("0.13.7"), "2.3.2"),
        (Package::OPENTOFU, "2.38.0"),
    ] {
        let project = Project::new(legacy_cluster(), engine, provider).unwrap().with_namespace();
        project.configure(hcl![
            resource("service.invalid", "a").with(UNNAMED_PORTS),
            resource("config_map.fine", "a"),
        ]);
        let run = project.report(&["check"]).exits(3);
        assert_findings(&run, &[("service.invalid", BLOCKED, "spec.ports[0].name")]);
        assert_eq!(run.json()["checked"], 2);
    }
}

#[test]
fn a_refusal_quotes_no_sensitive_value() {
    let mut project = project_with_namespace();
    project.env.insert("TF_VAR_secret", "open \"sesame\" now".into());
    let service = json!({"spec": {"type": "ExternalName", "externalName": "${var.secret}"}});
    project.configure(hcl![
        "variable \"secret\" { sensitive = true }",
        resource("service_v1.s", "a")
            .with("spec {\n type = \"ExternalName\"\n external_name = var.secret\n }"),
        manifest("m", "v1", "Service", service, ""),
    ]);
    project.apply(&[]).exits(1).says("sesame");
    let run = project.preapply(&["check", "-vv"]).exits(3);
    run.says("spec.externalName").says("(sensitive value)").never_says("sesame");
}
