//! The rows of the table of known faults, and providers that are newer than any in it.

use super::*;

const APP: &str = "helm_release.app";
const RAW: &str = "kubectl_manifest.raw";

fn release(action: Action, more: Value) -> Scene {
    let values = json!({"name": "app", "namespace": "team", "chart": "app"}).with(more);
    Scene::new().with_dry_run().plan(APP, action, values)
}

fn remote() -> Scene {
    release(Action::Create, json!({"repository": "https://charts.test"}))
}

fn failed(error: &str) -> Trial {
    let failure = Some(Reply::of_helm(&ObjectId::release("team", "app"), error));
    Trial { chart: Some(ChartTrial { failure, ..ChartTrial::default() }), ..Trial::default() }
}

#[test]
fn an_error_of_helm_is_laid_at_the_door_of_the_folder_or_the_provider() {
    let missing = "could not download chart: Chart.yaml file is missing";
    remote().foretells(APP, failed(missing), "refused blocked", "That folder is ./app.");
    let local = release(Action::Create, json!({}));
    local.foretells(APP, failed(missing), "refused blocked", "Correct the chart");
    let schema =
        "values don't meet the specifications:\nfailing loading \"https://a\": invalid file url";
    local.foretells(APP, failed(schema), "refused blocked", "provider hashicorp/helm 3.1.2");
}

#[test]
fn a_folder_that_fails_the_plan_is_named_as_the_cause() {
    let error = format!(
        "Error: Error loading chart\n\n  with {APP},\n\nUnable to load chart /a/app: Chart.yaml file is missing"
    );
    let scene = Scene::new().block(APP, |_| {}).fails(&error);
    assert_eq!(scene.outcome(), SILENT);
    scene
        .block(APP, |it| it.arguments.extend(["repository".into()]))
        .finds("refused blocked", "Rename that folder");
}

#[test]
fn a_chart_in_a_folder_of_that_name_wins_in_silence() {
    assert_eq!(remote().outcome(), SILENT);
    remote()
        .folder("./app", &["Chart.yaml"])
        .finds("ignored-input warning", "ignores `repository`");
}

#[test]
fn a_fault_that_the_plan_shows_is_blocked_only_in_the_versions_that_have_it() {
    let bumped = release(UPDATE, json!({"version": "2.0.0", "metadata": {"version": "1.0.0"}}));
    let nested = release(Action::Create, json!({"set_sensitive": [{"name": "db.word"}]}));
    bumped.clone().version_of(HELM, "3.1.0").finds("inconsistent-result blocked", "3.1.1");
    nested.clone().version_of(HELM, "3.0.1").finds("ignored-input blocked", "3.0.2");
    let flat = release(Action::Create, json!({"set_sensitive": [{"name": r"a\.b"}]}));
    for scene in [bumped, nested, flat.version_of(HELM, "3.0.1")] {
        assert_eq!(scene.outcome(), SILENT);
    }
}

#[test]
fn no_entry_is_edited_by_an_attribute_that_a_newer_provider_lacks() {
    let map = in_team("ConfigMap", "c");
    let body = |colour| whole(&map, json!({"data": {"colour": colour}}));
    let live = body("old")
        .with(json!({"metadata": {"annotations": {LAST_APPLIED: body("old").to_string()}}}));
    let stored = kubectl(&map).with(json!({"yaml_body": body("new").to_string(), "drift": ""}));
    let mut scene = Scene::new().live(map.clone(), live).plan(RAW, Action::Nothing, stored);
    scene.policy.reconcile.push("*".parse().unwrap());
    assert_eq!(scene.outcome(), [r#"drifted repairable: yaml_incluster="(drifted)""#]);
    let newer = scene.version_of(KUBECTL, "3.0.0-beta3");
    newer.finds("drifted warning", "`yaml_incluster`");
}
