//! Pipelines with an approval gate, and without the right to write state.

use serde_json::json;

use crate::support::*;

#[test]
fn a_repair_may_do_only_what_the_approved_plan_allows() {
    let settings = |address, colour| {
        resource(address, "settings").with(&format!("data = {{ colour = {colour:?} }}"))
    };
    let project = pending_adoption(&hcl![
        settings("config_map.settings", "green"),
        resource("secret_v1.kept", "kept")
    ]);
    let configure = |colour, secret: &str| {
        project.write("main.tf", hcl![settings("config_map_v1.settings", colour), secret])
    };
    let secret = resource("secret_v1.kept", "kept").to_string();
    configure("blue", &secret);
    project.terraform(&["plan", "-out=approved"]).exits(0);
    let gated = ["repair", "--expect", "approved", "--out", "final"];

    let state = project.state_file();
    configure("red", "");
    project.write("extra.tf", hcl![resource("config_map_v1.extra", "extra")]);
    let refused = project.report(&gated).exits(3);
    let changed = format!("{:?}", refused.matching("plan-changed", "blocked"));
    for address in ["config_map_v1.extra", "secret_v1.kept", "config_map_v1.settings"] {
        assert!(changed.contains(address), "{address} is not in {refused}");
    }
    assert_eq!(project.state_file(), state);
    assert!(!project.dir.join("final").exists());

    configure("blue", &secret);
    project.write("extra.tf", "");
    project.report(&gated).exits(0);
    project
        .terraform(&["apply", "-no-color", "final"])
        .exits(0)
        .says("0 added, 2 changed, 0 destroyed");
}

#[test]
fn import_blocks_do_the_repair_for_those_who_cannot_write_state() {
    let project = project_with_namespace();
    project.configure(hcl![resource("secret.login", "login")]);
    project.apply(&[]).exits(0);
    let names = json!({"${not_a_variable} %{if}": "template", "\"quoted\"\\\n": "quoted", "absent": "absent"});
    project.create("configmaps/template", json!({}));
    project.create("configmaps/quoted", json!({}));
    project.write("terraform.tfvars.json", json!({"names": names}).to_string());
    project.write(
        "main.tf",
        hcl![
            r#"variable "names" {}"#,
            resource("config_map_v1.each", "${each.value}").with("for_each = var.names"),
            resource("secret_v1.login", "login"),
        ],
    );
    let (state, secret) = (project.state_file(), project.live("secrets/login"));

    project.report(&["check", "--adopt", "*", "--import-blocks", "imports.tf"]).exits(2);
    assert_eq!(project.state_file(), state);
    project.apply(&[]).exits(0).says("3 imported, 1 added").says("0 destroyed");
    assert_eq!(project.live("secrets/login")["metadata"]["uid"], secret["metadata"]["uid"]);
    assert_eq!(project.entries().len(), 4);
}
