//! Taking edits back, by request and unasked.

use crate::support::hcl::{MANAGED_NAMESPACE, default_account, namespace};
use crate::support::*;

const OTHER: &str = r#"resource "terraform_data" "other" { input = 12345678901234567890.5 }"#;

#[test]
fn undo_takes_back_a_repair_but_not_work_done_since() {
    let project = pending_adoption(OTHER);
    let before = project.entries();
    project.report(&["repair"]).exits(0);
    assert_eq!(project.entries()["terraform_data.other"], before["terraform_data.other"]);
    assert!(project.state_file().contains("12345678901234567890.5"));

    let mut unsaved = project.state();
    unsaved["serial"] = 99.into();
    let errored = project.write("errored.tfstate", unsaved.to_string());
    project.report(&["undo"]).exits(3).finding("errored-state", "blocked");
    std::fs::remove_file(errored).unwrap();

    project.preapply(&["undo"]).exits(0);
    assert_eq!(project.entries(), before);
    let undone = project.state_file();
    project.preapply(&["undo"]).exits(0);
    assert_eq!(project.state_file(), undone);

    project.report(&["repair"]).exits(0);
    project.apply(&[]).exits(0).says("1 changed");
    let applied = project.state_file();
    project.report(&["undo"]).exits(3).finding("state-changed", "blocked");
    assert_eq!(project.state_file(), applied);
}

#[test]
fn undo_keeps_the_entry_of_what_was_created_ahead() {
    let project = project();
    project.configure(hcl![namespace(), default_account().namespace(MANAGED_NAMESPACE)]);
    project.report(&["repair"]).exits(0);
    assert_eq!(project.entries().len(), 2);

    project.preapply(&["undo"]).exits(0);
    assert!(project.entries().keys().eq(["kubernetes_namespace_v1.team"]));
    assert!(project.namespace_exists());
}

#[test]
fn an_adoption_that_breaks_the_plan_is_rolled_back() {
    let project = pending_adoption(OTHER);
    // The uid is unknown while the account is to be created, so this fails only once it is adopted.
    project.write("output.tf", r#"output "number" { value = tonumber(kubernetes_service_account_v1.default.metadata[0].uid) }"#);
    let before = project.entries();
    project
        .report(&["repair", "--out", "tfplan", "--terraform", &project.spy("")])
        .exits(3)
        .reports("already-exists", "blocked", &[DEFAULT_ACCOUNT]);
    assert_eq!(project.calls("state push"), 2, "one to adopt and one to roll back");
    assert_eq!(project.entries(), before);
    assert!(!project.dir.join("tfplan").exists());

    // A run that dies right after its push leaves the rollback to the next one.
    let killer =
        project.spy(r#"case "$*" in *"state push"*) "$real" "$@"; kill -9 $PPID; exit; esac"#);
    assert_eq!(project.preapply(&["repair", "--terraform", &killer]).code, None);
    assert!(project.entries().contains_key(DEFAULT_ACCOUNT));
    project.report(&["repair"]).exits(3).finding("already-exists", "blocked");
    assert_eq!(project.entries(), before);
}

#[test]
fn an_adoption_that_the_provider_cannot_see_is_rolled_back() {
    let project = project();
    project.configure(hcl![default_account()]);
    let elsewhere = legacy_cluster();
    elsewhere.create_namespace(&project.namespace);
    let repair = project
        .report(&["repair", "--kubeconfig", elsewhere.kubeconfig.to_str().unwrap()])
        .exits(3);
    repair.finding("already-exists", "blocked").mentions("does not find it");
    assert!(project.entries().is_empty());
}
