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

#[test]
fn an_object_that_needs_no_marks_is_not_destroyed_under_its_release() {
    let marks = r#"labels = { "app.kubernetes.io/managed-by" = "Helm" }
        annotations = { "meta.helm.sh/release-name" = "app", "meta.helm.sh/release-namespace" = "@NS@" }"#;
    let cases = [(marks, "", "declared-twice"), ("", "take_ownership = true", "already-exists")];
    for (metadata, body, rule) in cases {
        let held = resource("config_map_v1.app", "app").metadata(metadata);
        let project = helm_project(HELM_3, &held.to_string());
        project.apply(&[]).exits(0);
        project.write("main.tf", release("app", "app", &format!("values = [\"a: b\"]\n{body}")));
        let mended = project.report(&["repair", "--adopt", APP]).exits(0);
        assert_eq!(mended.about("kubernetes_config_map_v1.app").rule, rule);
        heals(&project, json!({"a": "b"}));
    }
}

#[test]
fn a_custom_resource_would_not_get_the_charts_content() {
    let project = helm_project(HELM_2, &release("app", "app", ""));
    chart(&project, "app", &[("templates/one.yaml", GADGET)]);
    project.write("crd.yaml", CRD);
    project.kubectl(&["create", "-f", "crd.yaml"]);
    project.kubectl(&["wait", "--for=condition=Established", "-f", "crd.yaml"]);
    project.kubectl(&["create", "-f", "app/templates/one.yaml"]);
    let asked = project.report(&["check"]).exits(3).finding("already-exists", "blocked");
    asked.mentions("the chart's content would not reach Gadget");
    project.report(&["repair", "--adopt", APP]).exits(0);
    project.converges(&[]);
}
