//! An entry never claims what this state did not create, and a restored state is not overwritten.

use serde_json::json;

use super::after_first_push;
use crate::support::hcl::{MANAGED_NAMESPACE, default_account, namespace};
use crate::support::*;

#[test]
fn a_stopped_runs_entry_does_not_take_another_states_namespace() {
    let project = project();
    project.configure(hcl![namespace(), default_account().namespace(MANAGED_NAMESPACE)]);
    let killer = after_first_push(&project, "kill -9 $PPID");
    assert_eq!(project.preapply(&["repair", "--terraform", &killer]).code, None);
    assert!(
        project.entries().contains_key("kubernetes_namespace_v1.team")
            && !project.namespace_exists()
    );

    project.cluster.create_namespace(&project.namespace);
    std::fs::remove_dir_all(project.dir.join(".preapply")).unwrap();
    let repair = project.report(&["repair"]).exits(3);
    repair.finding("failed-create", "repaired").mentions("Someone else has created it");
    repair.finding("already-exists", "blocked").mentions("--adopt kubernetes_namespace_v1.team");
    assert!(project.entries().is_empty());

    project.report(&["repair", "--adopt", "*"]).exits(0);
    project.converges(&[]);
}

#[test]
fn a_create_that_the_server_fails_leaves_no_entry() {
    let project = project();
    project.configure(hcl![namespace(), default_account().namespace(MANAGED_NAMESPACE)]);
    let server = Stub::start(|exchange| match exchange.method.as_str() {
        "GET" => exchange.forward(current_cluster()),
        _ => exchange.fail(500, "failed calling webhook"),
    });
    let kubeconfig = project.kubeconfig(json!({"server": server.url()}), json!({}));
    project
        .report(&["repair", "--no-dry-run", "--timeout=1s", "--kubeconfig", &kubeconfig])
        .exits(1)
        .says("failed calling webhook");
    assert!(project.entries().is_empty());
    project.report(&["repair"]).exits(0).matching("default-account-race", "repaired");
}

#[test]
fn a_state_that_is_restored_during_the_plan_is_kept() {
    let project = pending_adoption(r#"resource "terraform_data" "kept" {}"#);
    project.write("../older.tfstate", project.state_file());
    for command in ["taint", "untaint", "taint"] {
        project.terraform(&[command, "terraform_data.kept"]).exits(0);
    }
    let restorer = project.spy(r#"case "$*" in show*) mkdir "$lab/once" 2> /dev/null && cp "$lab/older.tfstate" terraform.tfstate; esac"#);
    project
        .report(&["repair", "--terraform", &restorer])
        .exits(0)
        .finding("already-exists", "repaired");
    assert_eq!(project.entries()["terraform_data.kept"].get("status"), None);
}
