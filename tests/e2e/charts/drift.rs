//! The cluster differs from the configuration, and the plan is silent.

use super::{APP, HELM_2, HELM_3, KUBECTL, WEB, chart, helm, helm_project, release};
use crate::support::{Scenario, project_with_namespace};

#[test]
fn each_kind_of_drift_of_a_release_is_told_and_reconciled() {
    tells_and_reconciles_drift(HELM_3);
}

#[test]
#[ignore = "`cargo xtask pre-release` runs it"]
fn drift_is_told_and_reconciled_on_provider_2() {
    tells_and_reconciles_drift(HELM_2);
}

fn tells_and_reconciles_drift(version: &'static str) {
    let project = helm_project(version, &release("app", "app", "values = [\"colour: blue\"]"));
    chart(&project, "app", &[("templates/web.yaml", WEB)]);
    project.apply(&[]).exits(0);
    project.kubectl(&["scale", "deployment", "app", "--replicas=3"]).exits(0);
    project.report(&["check", "--strict"]).finds_nothing();

    helm(&project, &["upgrade", "app", "./app", "--set", "colour=red"]);
    project.kubectl(&["delete", "deployment", "app"]).exits(0);
    project
        .kubectl(&["patch", "configmap", "app", "-p", r#"{"data": {"colour": "grey"}}"#])
        .exits(0);
    assert_eq!(project.changes(&[]), [""; 0]);
    let warned = project.report(&["repair"]).exits(0).says("other values for colour");
    warned.says("is gone").says("edited by hand, at data.colour").matching("drifted", "warning");

    project.report(&["repair", "--reconcile", APP]).exits(0).matching("drifted", "repaired");
    project.converges(&[]);
    assert_eq!(project.live("configmaps/app")["data"]["colour"], "blue");
    project.kubectl(&["get", "deployment", "app"]).exits(0);

    chart(&project, "app", &[("templates/web.yaml", &WEB.replace("image: web", "image: newer"))]);
    project.report(&["check"]).exits(0).says("templates/web.yaml").matching("drifted", "warning");
}

#[test]
fn a_kubectl_update_that_failed_is_told_and_planned_again() {
    let manifest = |data: &str| {
        let body = format!(
            "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: app, namespace: @NS@}}, {data}}}"
        );
        format!("resource \"kubectl_manifest\" \"app\" {{ yaml_body = {body:?} }}")
    };
    let project = project_with_namespace();
    let block =
        format!("provider \"kubectl\" {{ config_path = {:?} }}", project.cluster.kubeconfig);
    let required =
        "terraform {\n required_providers {\n kubectl = { source = \"alekc/kubectl\" }\n }\n}\n";
    project.write("providers.tf", required.to_owned() + &block);
    project.write("main.tf", manifest("data: {colour: blue}"));
    project.init_with(&[KUBECTL]);
    project.apply(&[]).exits(0);
    project.report(&["check", "--strict"]).finds_nothing();

    // The server refuses to change it while it is immutable.
    project.kubectl(&["patch", "configmap", "app", "-p", r#"{"immutable": true}"#]).exits(0);
    project.write("main.tf", manifest("data: {colour: green}"));
    project.apply(&[]).exits(1);
    assert_eq!(project.changes(&[]), [""; 0]);
    project
        .report(&["check"])
        .exits(0)
        .says("data.colour never reached")
        .matching("drifted", "warning");
    project
        .report(&["check", "--reconcile", "*"])
        .exits(3)
        .says("immutable")
        .matching("drifted", "repairable");
}

#[test]
fn reconciling_leaves_what_ignore_changes_leaves_to_others() {
    let body = "values = [\"colour: blue\"]\n lifecycle { ignore_changes = [values] }";
    let project = helm_project(HELM_3, &release("app", "app", body));
    project.apply(&[]).exits(0);
    helm(&project, &["upgrade", "app", "./app", "--reuse-values", "--set", "word=by-hand"]);
    project.report(&["check", "--strict"]).finds_nothing();

    project.kubectl(&["delete", "configmap", "app"]).exits(0);
    let run = project.report(&["repair", "--reconcile", APP]).exits(0);
    run.says("leaves to others").finding("drifted", "warning");
    assert_eq!(project.changes(&[]), [""; 0]);
}
