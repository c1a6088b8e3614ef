//! `undo` takes back the right runs, in the right workspace.

use super::after_first_push;
use crate::support::hcl::{MANAGED_NAMESPACE, default_account, namespace};
use crate::support::*;

#[test]
fn a_stopped_run_goes_with_the_one_that_finished_it_and_an_earlier_one_by_its_number() {
    let project = project();
    let old =
        |kind: &str, name: &str| cluster_wide(&format!("{kind}.{name}"), &format!("@NS@-{name}"));
    project.configure(hcl![old("namespace", "first"), old("namespace", "second")]);
    project.apply(&[]).exits(0);
    project.write("main.tf", hcl![old("namespace_v1", "first"), old("namespace", "second")]);
    project.report(&["repair"]).exits(0);

    project.write(
        "main.tf",
        hcl![
            old("namespace_v1", "first"),
            old("namespace_v1", "second"),
            namespace(),
            default_account().namespace(MANAGED_NAMESPACE)
        ],
    );
    let stopper = after_first_push(&project, "kill -TERM $PPID; exec sleep 600");
    project
        .report(&["repair", "--terraform", &stopper])
        .exits(1)
        .says("interrupted")
        .says("May have changed the state");
    project.report(&["repair"]).exits(0);

    let held = || {
        project
            .entries()
            .into_keys()
            .map(|address| address.replace("kubernetes_", ""))
            .collect::<Vec<_>>()
    };
    project.preapply(&["undo"]).exits(0).says("--run 1").never_says("--run 2");
    assert_eq!(held(), ["namespace.second", "namespace_v1.first", "namespace_v1.team"]);
    project.preapply(&["undo", "--run", "9"]).exits(1).says("no record of run 9");
    project.preapply(&["undo", "--run", "1"]).exits(0).never_says("still stands");
    assert_eq!(held(), ["namespace.first", "namespace.second", "namespace_v1.team"]);
}

#[test]
fn a_workspace_that_shares_the_lineage_and_an_entry_that_has_moved_are_left_alone() {
    let project = pending_adoption(r#"resource "terraform_data" "other" {}"#);
    project.report(&["repair"]).exits(0);
    project.terraform(&["workspace", "new", "-state=terraform.tfstate", "copy"]).exits(0);
    project.preapply(&["undo"]).exits(1).says("in workspace copy");
    project.terraform(&["workspace", "select", "default"]).exits(0);

    let elsewhere = "kubernetes_service_account_v1.elsewhere";
    project.terraform(&["state", "mv", DEFAULT_ACCOUNT, elsewhere]).exits(0);
    project.report(&["undo"]).exits(3).finding("state-changed", "blocked").mentions(elsewhere);
    project.terraform(&["state", "mv", elsewhere, DEFAULT_ACCOUNT]).exits(0);
    project.preapply(&["undo"]).exits(0).says(DEFAULT_ACCOUNT);
    assert!(project.entries().keys().eq(["terraform_data.other"]));
}
