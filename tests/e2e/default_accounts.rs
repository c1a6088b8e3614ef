//! The `default` account, which Kubernetes creates a moment after its namespace.

use preapply_tests::{Cluster, Package, Project};
use serde_json::json;

use crate::support::hcl::{MANAGED_NAMESPACE, default_account, namespace};
use crate::support::*;

#[test]
fn an_image_pull_secret_is_added_in_one_apply() {
    let project = pending_adoption("");
    project.apply(&[]).exits(1).says(r#"serviceaccounts "default" already exists"#);
    let (state, account) = (project.state_file(), project.live("serviceaccounts/default"));

    let finding = project.report(&["check"]).exits(2).finding("already-exists", "repairable");
    assert_eq!(finding.address.unwrap(), DEFAULT_ACCOUNT);
    assert_eq!(
        finding.object,
        json!({"kind": "ServiceAccount", "namespace": project.namespace, "name": "default"})
    );
    assert_eq!(finding.location, json!({"file": "account.tf", "line": 1}));
    assert_eq!(project.state_file(), state);
    assert_eq!(project.live("serviceaccounts/default"), account);
    assert!(!project.dir.join(".preapply").exists());

    project
        .preapply(&["repair", "--out", "tfplan"])
        .exits(0)
        .says("already-exists")
        .says("account.tf:1")
        .says(r#"resource "kubernetes_service_account_v1" "default""#)
        .never_says("\u{1b}[");
    project
        .terraform(&["apply", "-no-color", "tfplan"])
        .exits(0)
        .says("0 added, 1 changed, 0 destroyed");
    assert_eq!(
        project.live("serviceaccounts/default")["imagePullSecrets"],
        json!([{"name": "registry"}])
    );

    let state = project.state_file();
    project.report(&["repair"]).finds_nothing();
    assert_eq!(project.state_file(), state);
    project.assert_no_temporary_files();
}

#[test]
fn the_apply_is_held_until_the_account_of_a_new_namespace_exists() {
    let cluster = Cluster::start(CURRENT).unwrap();
    let racing = || {
        let project = Project::new(&cluster, Package::terraform("1.5.7"), "2.20.0").unwrap();
        project.configure(hcl![
            namespace().metadata(r#"labels = { owner = "shop" }"#),
            data("service_account_v1.default", "default").namespace(MANAGED_NAMESPACE),
        ]);
        project
    };
    cluster.pause_controllers();
    let unaided = racing();
    unaided.apply(&[]).exits(1).says(r#"serviceaccounts "default" not found"#);

    let project = racing();
    project.report(&["check"]).exits(2).matching("default-account-race", "repairable");
    assert!(!project.namespace_exists());
    project
        .report(&["repair", "--timeout", "1s"])
        .exits(3)
        .finding("not-ready", "blocked")
        .mentions(&project.namespace);
    assert_eq!(project.live("")["metadata"]["labels"]["owner"], "shop");
    assert!(
        project.entries().contains_key("kubernetes_namespace_v1.team"),
        "what was created is in the state"
    );

    cluster.resume_controllers();
    project.report(&["repair"]).exits(0);
    project.converges(&[]);
}

#[test]
fn a_namespace_is_created_ahead_for_one_workspace_and_never_past_a_provisioner() {
    let project = project();
    let account = || default_account().namespace(MANAGED_NAMESPACE);
    project.configure(hcl![
        namespace().with(r#"provisioner "local-exec" { command = "true" }"#),
        account()
    ]);
    project
        .report(&["repair"])
        .exits(3)
        .finding("default-account-race", "blocked")
        .mentions("provisioner");
    assert!(!project.namespace_exists());

    project.write("main.tf", hcl![namespace(), account()]);
    project.report(&["repair"]).exits(0).matching("default-account-race", "repaired");
    assert_eq!(project.changes(&["-refresh=false"]), [format!("update {DEFAULT_ACCOUNT}")]);

    project.terraform(&["workspace", "new", "other"]).exits(0);
    project.report(&["check"]).exits(3).reports(
        "already-exists",
        "blocked",
        &["kubernetes_namespace_v1.team"],
    );
}

#[test]
fn a_healthy_project_costs_one_plan_and_no_write() {
    let project = project();
    project.configure(hcl![
        namespace(),
        resource("default_service_account_v1.default", "default").namespace(MANAGED_NAMESPACE),
        resource("service_account_v1.ci", "ci").namespace(MANAGED_NAMESPACE),
    ]);
    project.report(&["repair", "--out", "tfplan", "--terraform", &project.spy("")]).finds_nothing();
    assert_eq!((project.calls("plan"), project.calls("state push")), (1, 0));
    assert!(!project.namespace_exists());
    project.terraform(&["apply", "-no-color", "tfplan"]).exits(0).says("3 added");
}

#[test]
fn a_namespace_that_someone_else_creates_first_is_not_claimed() {
    let project = project();
    project.configure(hcl![namespace(), default_account().namespace(MANAGED_NAMESPACE)]);
    let kubectl = Package::KUBECTL.program().unwrap();
    // It appears between the push that records it and the create.
    let rival = project.spy(&format!(
        r#"case "$*" in *"state push"*) {kubectl:?} create namespace {} < /dev/null; esac"#,
        project.namespace
    ));
    let repair = project.report(&["repair", "--terraform", &rival]).exits(3);
    repair.reports("already-exists", "blocked", &["kubernetes_namespace_v1.team"]);
    assert!(project.entries().is_empty());
}
