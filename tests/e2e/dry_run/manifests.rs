//! Manifests: their field managers, their CRDs' rules, and the results that Terraform rejects.

use serde_json::json;

use super::*;
use crate::support::{hcl, project_with_namespace};

/// Installs a kind whose `size` is at most 9 and whose `owner` is fixed, and returns its version.
fn install_ledgers(project: &Project) -> String {
    let group = format!("{}.test", project.namespace);
    let spec = json!({"type": "object", "properties": {
        "size": {"type": "integer", "x-kubernetes-validations": [{"rule": "self < 10", "message": "too thick"}]},
        "owner": {"type": "string", "x-kubernetes-validations": [{"rule": "self == oldSelf"}]},
    }});
    let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}});
    project.cluster.create("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", json!({
        "metadata": {"name": format!("ledgers.{group}")},
        "spec": {
            "group": group, "scope": "Namespaced", "names": {"kind": "Ledger", "plural": "ledgers"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    }));
    project.cluster.wait_for(&format!("/apis/{group}/v1"), |_| true);
    format!("{group}/v1")
}

fn map(name: &str, colour: &str, extra: &str) -> String {
    manifest(name, "v1", "ConfigMap", json!({"data": {"colour": colour}}), extra)
}

#[test]
fn each_manifest_gets_the_verdict_of_its_apply() {
    let project = project_with_namespace();
    let version = install_ledgers(&project);
    let ledger = |name, spec| manifest(name, &version, "Ledger", json!({"spec": spec}), "");
    let quota = |name, extra| {
        manifest(name, "v1", "ResourceQuota", json!({"spec": {"hard": {"cpu": "1000m"}}}), extra)
    };
    let kept = |owner| {
        hcl![
            map("taken", "blue", ""),
            map("forced", "blue", "field_manager { force_conflicts = true }"),
            map("updated", owner, ""),
            ledger("replaced", json!({"owner": owner})),
            ledger("fixed", json!({"owner": owner})),
        ]
    };
    project.configure(kept("a"));
    project.apply(&[]).exits(0);
    for name in ["taken", "forced"] {
        project.kubectl(&["patch", "configmap", name, "-p", r#"{"data": {"colour": "red"}}"#]);
    }
    let ports = json!({"spec": {"ports": [{"port": "80", "targetPort": "8080"}]}});
    project.write(
        "main.tf",
        hcl![
            kept("b"),
            ledger("thick", json!({"size": 10})),
            ledger("thin", json!({"size": 1})),
            quota("rewritten", ""),
            quota("computed", r#"computed_fields = ["spec.hard"]"#),
            manifest("plain", "v1", "Secret", json!({"stringData": {"a": "hunter2"}}), ""),
            manifest("coerced", "v1", "Service", ports, ""),
        ],
    );
    project.terraform(&["taint", "kubernetes_manifest.replaced"]).exits(0);
    let expected = [
        ("manifest.taken", "field-conflict blocked", "kubectl-patch owns data.colour"),
        ("manifest.fixed", "refused blocked", "spec.owner"),
        ("manifest.thick", "refused blocked", "too thick"),
        (
            "manifest.rewritten",
            "inconsistent-result blocked",
            r#"spec.hard["cpu"] = "1"; or add "spec.hard""#,
        ),
        ("manifest.plain", "inconsistent-result blocked", "drop stringData"),
    ];
    let run = project.report(&["check"]).exits(3).never_says("hunter2");
    assert_findings(&run, &expected);
    assert_eq!(run.json()["checked"], 11);
    assert_apply_fails(&project, &expected);
}

#[test]
fn an_adoption_is_made_only_if_its_apply_would_work() {
    let project = project_with_namespace();
    for name in ["a", "b"] {
        project.create(&format!("configmaps/{name}"), json!({"data": {"colour": "red"}}));
    }
    project.configure(hcl![map("a", "blue", ""), map("b", "red", "")]);
    let spy = project.spy("");
    let repair = ["repair", "--adopt", "*", "--terraform", &spy];
    project
        .report(&repair)
        .exits(3)
        .finding("field-conflict", "blocked")
        .mentions("force_conflicts");
    assert!(!project.entries().contains_key("kubernetes_manifest.a"));

    let force = "field_manager { force_conflicts = true }";
    project.write("main.tf", hcl![map("a", "blue", force), map("b", "red", "")]);
    assert_eq!(project.report(&repair).exits(0).json()["checked"], 2);
    assert_eq!(project.calls("import"), 0);
    project.converges(&[]);
    assert_eq!(project.live("configmaps/a")["data"]["colour"], "blue");
}

#[test]
fn a_500_that_the_server_repeats_for_one_object_is_a_warning() {
    let project = project_with_namespace();
    let version = install_ledgers(&project);
    let crd = format!(
        "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/ledgers.{}.test",
        project.namespace
    );
    let current = project.cluster.get(&crd).unwrap()["spec"]["versions"][0].clone();
    let mut old = current.clone();
    (old["name"], old["storage"]) = (json!("v1beta1"), json!(false));
    let old_version = format!("{version}beta1");
    let ledger = |name, version, size| {
        manifest(name, version, "Ledger", json!({"spec": {"size": size}}), "")
    };
    project.cluster.patch(&crd, json!({"spec": {"versions": [current, old]}}));
    project.cluster.wait_for(&format!("/apis/{old_version}"), |_| true);
    project.configure(hcl![ledger("old", &version, 1), ledger("fine", &version, 1)]);
    project.apply(&[]).exits(0);
    let at = |version| format!("/apis/{version}/namespaces/{}/ledgers/old", project.namespace);
    project.cluster.patch(&at(&old_version), json!({"metadata": {"labels": {"a": "b"}}}));
    project.cluster.patch(&crd, json!({"spec": {"versions": [current]}}));
    eventually("the version's end", || {
        project.cluster.get(&at(&old_version)).is_none().then_some(())
    });

    project.write("main.tf", hcl![ledger("old", &version, 2), ledger("fine", &version, 2)]);
    let expected = [("manifest.old", "refused warning", "invalid group/version")];
    assert_findings(&project.report(&["check"]).exits(0), &expected);
    assert_apply_fails(&project, &expected);
}

#[test]
fn a_custom_resource_is_unchecked_for_one_who_may_not_read_its_api_service() {
    let mut project = project_with_namespace();
    let version = install_ledgers(&project);
    project.configure(hcl![manifest("l", &version, "Ledger", json!({"spec": {"size": 1}}), "")]);
    let user = project.cluster.user(&project.namespace);
    let allow = |project: &Project, name: &str, verbs: &str, resource: &str| {
        let role = format!("{}-{name}", project.namespace);
        project.kubectl(&["create", "clusterrole", &role, "--verb", verbs, "--resource", resource]);
        project.grant(&user, &role);
    };
    let ledgers = format!("ledgers.{}.test", project.namespace);
    allow(&project, "crds", "get,list", "customresourcedefinitions");
    allow(&project, "read", "get", &ledgers);
    project.env.insert("KUBE_CONFIG_PATH", user.kubeconfig.clone().into());
    // An access review needs no dry run.
    project.report(&["repair"]).exits(3).finding("forbidden", "blocked").mentions("patch ledgers");

    allow(&project, "write", "create,patch", &ledgers);
    assert_eq!(project.report(&["repair"]).finds_nothing().json()["checked"], 0);
    allow(&project, "services", "get", "apiservices");
    assert_eq!(project.report(&["repair"]).finds_nothing().json()["checked"], 1);
}
