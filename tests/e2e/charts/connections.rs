//! Each provider's own way to its cluster.

use std::fmt::Write;

use preapply_tests::Postgres;
use serde_json::json;

use super::*;
use crate::support::{PROVIDER, current_cluster};

#[test]
fn computed_blocks_are_followed_with_no_kubernetes_provider() {
    for (version, sign) in [(HELM_2, ""), (HELM_3, "=")] {
        let mut project = project_with_namespace();
        chart(&project, "app", &[]);
        helm(&project, &["install", "app", "./app"]);
        project.env.retain(|name, _| !name.starts_with("KUBE"));
        let path = format!("trimspace({:?})", project.cluster.kubeconfig);
        let mut text = release("app", "app", "provider = helm.far");
        write!(
            text,
            r#"terraform {{
                 required_providers {{ kubectl = {{ source = "alekc/kubectl" }} }}
               }}
               provider "helm" {{
                 alias = "far"
                 kubernetes {sign} {{ config_path = {path} }}
               }}
               provider "kubectl" {{ config_path = {path} }}
               resource "kubectl_manifest" "app" {{
                 yaml_body = "{{apiVersion: v1, kind: Namespace, metadata: {{name: @NS@}}}}"
               }}
            "#
        )
        .unwrap();
        project.write("main.tf", text);
        project.init_with(&[("hashicorp/helm", version), KUBECTL]);
        let run = project.report(&["check", "--no-dry-run"]).exits(3);
        let run = run.reports("already-exists", "blocked", &[APP]);
        run.reports("already-exists", "warning", &["kubectl_manifest.app"]);
    }
}

#[test]
fn a_connection_that_fails_is_an_error_and_loses_no_entry() {
    let project = helm_project(HELM_3, &release("app", "app", ""));
    let good = project.cluster.kubeconfig.display().to_string();
    let expired = project.kubeconfig(json!({}), json!({"token": "expired"}));
    for (kubeconfig, cause) in [(&*expired, "401"), ("no-such-file", "no-such-file")] {
        connect(&project, HELM_3, kubeconfig, "");
        project.preapply(&["repair"]).exits(1).says(cause);
    }
    connect(&project, HELM_3, &good, "helm_driver = \"memory\"");
    let run = project.report(&["repair"]).finds_nothing();
    assert!(unchecked_reason(&run, APP).contains("storage driver"), "{run}");

    connect(&project, HELM_3, &good, "");
    project.apply(&[]).exits(0);
    connect(&project, HELM_3, &expired, "");
    assert_eq!(project.changes(&[]), ["create helm_release.app"]);
    project.preapply(&["repair", "--out", "tfplan"]).exits(1).says("401");
    assert!(project.entries().contains_key(APP) && !project.dir.join("tfplan").exists());
}

#[test]
fn opentofu_is_followed_and_the_sql_driver_is_not() {
    let postgres = Postgres::start().unwrap();
    let mut project = Project::new(current_cluster(), Package::OPENTOFU, PROVIDER).unwrap();
    project.env.insert("HELM_DRIVER_SQL_CONNECTION_STRING", postgres.url.clone().into());
    let (kubeconfig, project) = (project.cluster.kubeconfig.display(), project.with_namespace());
    chart(&project, "app", &[]);
    helm(&project, &["install", "app", "./app"]);
    project.write("main.tf", release("app", "app", "values = [\"a: b\"]"));
    connect(&project, HELM_2, &kubeconfig.to_string(), "helm_driver = \"sql\"");
    project.init_with(&[("hashicorp/helm", HELM_2)]);
    let run = project.report(&["check"]).finds_nothing();
    assert!(unchecked_reason(&run, APP).contains("storage driver"), "{run}");

    connect(&project, HELM_2, &kubeconfig.to_string(), "");
    let run = project.report(&["repair", "--adopt", APP]).exits(0);
    assert_eq!(run.json()["checked"], 1, "{run}");
    heals(&project, json!({"a": "b"}));
}
