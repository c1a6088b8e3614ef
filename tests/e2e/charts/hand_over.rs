//! "invalid ownership metadata"

use serde_json::json;

use super::*;
use crate::support::resource;

const SECRET: &str = "{apiVersion: v1, kind: Secret, metadata: {name: pin}}";
/// What a template only looks at is not in its way.
const LOOKUP: &str =
    "# {{ lookup \"v1\" \"ServiceAccount\" .Release.Namespace \"default\" | len }}";

#[test]
fn objects_move_into_a_chart_alive_and_only_by_its_exact_address() {
    let project = helm_project(HELM_3, &resource("config_map_v1.app", "app").to_string());
    project.apply(&[]).exits(0);
    project.create("secrets/pin", json!({}));
    chart(&project, "app", &[("templates/pin.yaml", SECRET), ("templates/look.yaml", LOOKUP)]);
    project.write("main.tf", release("app", "app", "values = [\"colour: blue\"]\n atomic = true"));

    let asked = project.report(&["repair", "--adopt", "*"]).exits(3).never_says("ServiceAccount");
    let finding = asked.finding("already-exists", "blocked");
    finding
        .mentions("ConfigMap")
        .mentions("Secret")
        .mentions("would destroy it")
        .mentions("atomic");
    assert!(project.live("secrets/pin")["metadata"]["labels"].is_null());

    let mended = project.report(&["repair", "--adopt", APP]).exits(0);
    mended.reports("already-exists", "repaired", &[APP, "kubernetes_config_map_v1.app"]);
    heals(&project, json!({"colour": "blue"}));
}

#[test]
fn another_release_keeps_an_object_until_it_lets_go() {
    let project = helm_project(HELM_2, &release("app", "app", ""));
    let kept = SECRET.replace("pin", "pin, annotations: {helm.sh/resource-policy: keep}");
    chart(&project, "app", &[("templates/pin.yaml", SECRET)]);
    chart(&project, "other", &[("templates/pin.yaml", &kept)]);
    helm(&project, &["install", "other", "./other"]);
    let holder = || {
        project.live("secrets/pin")["metadata"]["annotations"]["meta.helm.sh/release-name"].clone()
    };

    let refused = project.report(&["repair", "--adopt", APP]).exits(3);
    refused.finding("already-exists", "blocked").mentions("goes on holding it");
    assert_eq!(holder(), "other");

    chart(&project, "other", &[("templates/pin.yaml", "")]);
    helm(&project, &["upgrade", "other", "./other"]);
    project.report(&["repair", "--adopt", APP]).exits(0).finding("already-exists", "repaired");
    assert_eq!(holder(), "app");
    project.converges(&[]);
}
