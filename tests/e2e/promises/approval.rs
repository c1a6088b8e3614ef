//! With `--expect`, the apply does what was approved and no more.

use std::fs;

use crate::support::hcl::default_account;
use crate::support::*;

const GATED: [&str; 5] = ["repair", "--expect", "approved", "--out", "final"];

#[test]
fn the_approved_variables_replacements_and_timestamps_survive_a_repair() {
    let settings = resource("config_map_v1.settings", "settings")
        .metadata(r#"annotations = { at = plantimestamp(), second = local.second }"#)
        .with("data = { colour = var.colour }");
    let project = project_with_namespace();
    project.configure(hcl![
        r#"variable "colour" { default = "green" }"#,
        r#"locals { second = formatdate("hh:mm:ss", plantimestamp()) }"#,
        settings,
        resource("secret_v1.login", "login"),
    ]);
    project.apply(&[]).exits(0);
    let approve = |colour| {
        let variable = format!("-var=colour={colour}");
        project
            .terraform(&["plan", &variable, "-replace=kubernetes_secret_v1.login", "-out=approved"])
            .exits(0);
        std::thread::sleep(std::time::Duration::from_secs(1));
    };

    approve("red");
    project.report(&GATED).finds_nothing();
    assert_eq!(
        fs::read(project.dir.join("final")).unwrap(),
        fs::read(project.dir.join("approved")).unwrap()
    );

    project.write("account.tf", hcl![default_account()]);
    approve("blue");
    project
        .report(&[&GATED[..], &["--", "-var=colour=red"]].concat())
        .exits(3)
        .says("The variables differ from the approved plan's in colour.")
        .about("kubernetes_config_map_v1.settings")
        .mentions("data.colour");
    project.report(&GATED).exits(0).finding("already-exists", "repaired");
    project
        .terraform(&["apply", "-no-color", "final"])
        .exits(0)
        .says("1 added, 2 changed, 1 destroyed");
    assert_eq!(project.live("configmaps/settings")["data"]["colour"], "blue");
}

#[test]
fn an_action_that_a_repair_would_set_off_needs_approval() {
    let project = project_with_namespace();
    let with_events = |events: &str| {
        let trigger = format!(
            "lifecycle {{\n action_trigger {{\n events = [{events}]\n actions = [action.local_command.tell]\n }}\n }}"
        );
        project.write(
            "main.tf",
            hcl![
                "action \"local_command\" \"tell\" {\n config {\n command = \"true\"\n }\n}",
                default_account().with(&trigger)
            ],
        );
    };
    with_events("after_update");
    project.init_with(&[("hashicorp/local", "2.9.0")]);
    project.terraform(&["plan", "-out=approved"]).exits(0);
    project
        .report(&GATED)
        .exits(3)
        .finding("plan-changed", "blocked")
        .mentions("action.local_command.tell");
    assert_eq!(project.state_file(), "");

    with_events("after_create, after_update");
    project.terraform(&["plan", "-out=approved"]).exits(0);
    project.report(&GATED).exits(0).finding("already-exists", "repaired");
}
