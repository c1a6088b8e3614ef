//! Two pulls of one state can differ as text, which is nobody's write.

use preapply_tests::{Package, Project};

use crate::support::*;

/// A rename, whose push, verification and undo each compare two pulls.
fn assert_no_race_is_seen(project: &Project<'_>, rest: &str) {
    let configure = |address| project.configure(hcl![rest, resource(address, "app")]);
    configure("config_map.app");
    project.apply(&[]).exits(0);
    let pull = || project.terraform(&["state", "pull"]).exits(0).json();
    let first = pull();
    assert!((0..20).any(|_| pull() != first), "every pull is the same");

    configure("config_map_v1.app");
    let spy = project.spy("");
    for command in ["repair", "undo"] {
        project.preapply(&[command, "--terraform", &spy]).exits(0).never_says("someone else");
    }
    assert_eq!(project.calls("state push"), 2);
    assert!(project.entries().contains_key("kubernetes_config_map.app"));
}

#[test]
fn the_order_of_check_results_is_no_race() {
    let variable = |n| {
        format!(
            "variable \"v{n}\" {{\n default = 1\n validation {{\n condition = var.v{n} > 0\n \
             error_message = \"Too small.\"\n }}\n}}\n"
        )
    };
    assert_no_race_is_seen(&project_with_namespace(), &String::from_iter((0..12).map(variable)));
}

#[test]
fn the_order_of_modules_in_terraform_0_12_is_no_race() {
    let project = Project::new(current_cluster(), Package::terraform("0.12.31"), "2.38.0");
    let project = project.unwrap().with_namespace();
    let part = resource("config_map.part", "part-${var.n}");
    project.write("part/main.tf", hcl!["variable \"n\" {}", part]);
    let call = |n| format!("module \"m{n}\" {{\n source = \"./part\"\n n = {n}\n}}\n");
    assert_no_race_is_seen(&project, &String::from_iter((0..12).map(call)));
}
