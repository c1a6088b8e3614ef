//! The identity that a failed create leaves in the state.

use preapply_tests::{Package, Project};

use crate::support::hcl::workload_spec;
use crate::support::*;

#[test]
fn a_null_identity_is_dropped_while_no_plan_works() {
    let project =
        Project::new(current_cluster(), Package::TERRAFORM, "2.38.0").unwrap().with_namespace();
    let address = "kubernetes_deployment_v1.shop";
    // With no nodes, no rollout ever finishes.
    project.configure(hcl![
        resource("deployment_v1.shop", "shop")
            .with(r#"timeouts { create = "1s" }"#)
            .with(&workload_spec(""))
    ]);
    project.apply(&[]).exits(1).says("rollout");
    project.terraform(&["plan", "-no-color"]).exits(1).says("Unexpected Identity Change");

    let state = project.state_file();
    project.report(&["check"]).exits(2).reports("null-identity", "repairable", &[address]);
    assert_eq!(project.state_file(), state);
    project.report(&["repair"]).exits(0).reports("null-identity", "repaired", &[address]);
    assert_eq!(project.changes(&[]), [format!("delete,create {address}")], "it stays tainted");
}
