//! "cannot re-use a name that is still in use"

use serde_json::json;

use super::*;

const VARIABLE: &str = "variable \"pin\" {\n default = \"new-pin-4711\"\n sensitive = true\n}\n";

#[test]
fn an_adopted_release_gets_every_value_and_its_plan_shows_none() {
    let values = "values = [\"colour: blue\"]\n set_sensitive = [{ name = \"pin\", value = var.pin }]\n \
                  set_wo = [{ name = \"key\", value = \"new-key\" }]\n set_wo_revision = 1";
    let project = helm_project(HELM_3, &(release("app", "app", values) + VARIABLE));
    helm(&project, &["install", "app", "./app", "--set", "colour=red,old=old-secret"]);
    project.apply(&[]).exits(1).says("cannot re-use a name");

    let asked = project.report(&["check"]).exits(3).never_says("old-secret");
    asked.finding("already-exists", "blocked").mentions("colour and old").mentions("--adopt");
    project.report(&["repair", "--adopt", "*"]).exits(0).finding("already-exists", "repaired");
    project.preapply(&["undo"]).exits(0);
    assert!(project.entries().is_empty());
    project.preapply(&["adopt", APP, &format!("{}/app", project.namespace)]).exits(0);

    let plan = project.terraform(&["plan", "-no-color"]).exits(0).says("1 to change");
    plan.never_says("old-secret").never_says("new-pin");
    heals(&project, json!({"colour": "blue", "key": "new-key", "pin": "new-pin-4711"}));
    assert_eq!(records(&project), ["app.v1 superseded", "app.v2 deployed"]);
}

#[test]
fn provider_2_adopts_from_config_maps_though_values_are_ignored() {
    let body = "values = [\"colour: blue\"]\n lifecycle { ignore_changes = [values] }";
    let mut project = helm_project(HELM_2, &release("app", "app", body));
    project.env.insert("HELM_DRIVER", "configmap".into());
    helm(&project, &["install", "app", "./app", "--set", "colour=red"]);

    project.report(&["check", "--adopt", APP, "--import-blocks", "../imports.tf"]).exits(2);
    assert!(project.read("../imports.tf").contains(&format!("id = \"{}/app\"", project.namespace)));
    project.report(&["repair", "--adopt", APP]).exits(0).finding("already-exists", "repaired");
    heals(&project, json!({"colour": "blue"}));

    project.write("main.tf", release("app", "app", "").replacen("\"app\"", "\"shop\"", 1));
    project
        .report(&["check"])
        .exits(3)
        .finding("renamed", "blocked")
        .mentions("from = helm_release.app");
}
