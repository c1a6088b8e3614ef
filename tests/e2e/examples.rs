//! The examples of the library crates.

use preapply_tests::{Project, Run, Running, binary};
use serde_json::json;

use crate::support::*;

#[test]
fn check_and_repair_prints_typed_findings() {
    let project = pending_adoption("");
    run(&project, "check_and_repair", &["."])
        .says(&format!("repaired already-exists {DEFAULT_ACCOUNT}"));
    assert!(project.entries().contains_key(DEFAULT_ACCOUNT));
}

#[test]
fn own_xtask_repairs_and_applies() {
    let project = pending_adoption("");
    run(&project, "own_xtask", &["deploy", "."]);
    assert_eq!(
        project.live("serviceaccounts/default")["imagePullSecrets"],
        json!([{"name": "registry"}])
    );
}

#[test]
fn wait_for_namespaces_uses_the_callers_client() {
    let project = project();
    let waiting = Running::start(
        project.command(binary("wait_for_namespaces")).args(["default", &project.namespace]),
    );
    project.cluster.create("/api/v1/namespaces", json!({"metadata": {"name": project.namespace}}));
    waiting.finish().exits(0).says("ready");
    assert_eq!(project.live("serviceaccounts/default")["kind"], "ServiceAccount");
}

#[test]
fn edit_state_moves_an_entry_that_terraform_then_accepts() {
    let project = project();
    project.configure(r#"resource "terraform_data" "old" { input = "kept" }"#);
    project.apply(&[]).exits(0);
    let edited = run(
        &project,
        "edit_state",
        &["terraform.tfstate", "terraform_data.old", "terraform_data.new"],
    );
    project.write("terraform.tfstate", edited.stdout);
    project.write("main.tf", r#"resource "terraform_data" "new" { input = "kept" }"#);
    assert_eq!(project.changes(&[]), NOTHING);
}

#[track_caller]
fn run(project: &Project, example: &str, args: &[&str]) -> Run {
    Run::of(project.command(binary(example)).args(args)).exits(0)
}
