//! The fields that an upgrade changes, and what `--diff` shows of them.

use super::prelude::*;
use crate::changes::changes;

const APP: &str = "helm_release.app";

fn web() -> ObjectId {
    ObjectId::new("apps/v1", "Deployment", Some("team"), "web")
}

fn upgrade(object: &ObjectId, stored: Value, rendered: Value) -> Scene {
    let rendered = json!({"metadata": {"name": object.name}}).with(rendered);
    let chart = ChartTrial {
        rendering: Some(rendering([(object.clone(), rendered)])),
        ..ChartTrial::default()
    };
    Scene::new()
        .installed(APP, Action::Update, object, stored)
        .tried(APP, Trial { chart: Some(chart), ..Trial::default() })
}

fn fields(scene: &Scene) -> Vec<String> {
    scene.ask(changes).unwrap().0.into_iter().flat_map(|it| it.fields).collect()
}

fn diff(mut scene: Scene) -> String {
    scene.policy.diff = true;
    scene.ask(changes).unwrap().0.remove(0).diff.unwrap()
}

#[test]
fn a_hot_fix_is_reverted_only_where_helm_patches_three_ways() {
    let (spec, custom) =
        (json!({"spec": {"replicas": 1}}), ObjectId::new("a.io/v1", "App", Some("team"), "web"));
    let edited = |object: &ObjectId, key| {
        upgrade(object, spec.clone(), spec.clone()).edited(
            object,
            "kubectl",
            &["spec", key],
            json!(5),
        )
    };
    assert_eq!(fields(&edited(&web(), "replicas")), ["spec.replicas"]);
    assert_eq!(fields(&edited(&web(), "minReadySeconds")), SILENT);
    assert_eq!(fields(&edited(&custom, "replicas")), SILENT);
}

#[test]
fn what_is_live_already_or_only_spelt_otherwise_is_no_change() {
    let cpu = |cpu| json!({"spec": {"cpu": cpu}});
    assert_eq!(fields(&upgrade(&web(), cpu("1"), cpu("1000m"))), SILENT);
    assert_eq!(fields(&upgrade(&web(), cpu("1"), cpu("2")).live(web(), cpu("2"))), SILENT);
    assert_eq!(fields(&upgrade(&web(), cpu("1"), json!({}))), ["spec.cpu"]);
}

#[test]
fn only_a_new_template_restarts_pods() {
    let restarts = |spec: Value| {
        upgrade(&web(), json!({}), json!({"spec": spec})).ask(changes).unwrap().0[0].restarts_pods
    };
    assert!(restarts(json!({"template": {"a": 1}})));
    assert!(
        !restarts(json!({"replicas": 2}))
            && !restarts(json!({"template": {"a": 1}, "paused": true}))
    );
}

#[test]
fn a_diff_has_no_value_of_a_secret_or_of_a_release_with_a_sensitive_input() {
    let changed = |kind| {
        upgrade(&in_team(kind, "a"), json!({"data": {"k": "old"}}), json!({"data": {"k": "new"}}))
    };
    assert_eq!(diff(changed("ConfigMap")), "  data:\n-   k: old\n+   k: new\n");
    let hidden = "  data:\n-   k: (sensitive value)\n+   k: (another sensitive value)\n";
    assert_eq!(diff(changed("Secret")), hidden);
    assert_eq!(
        diff(changed("ConfigMap").change(APP, |it| it.after_sensitive = json!({"values": [true]}))),
        hidden
    );
    assert_eq!(
        diff(changed("ConfigMap").change(APP, |it| it.before["set_wo_revision"] = 1.into())),
        hidden
    );
}

#[test]
fn a_secret_is_not_shown_as_a_key_or_a_name() {
    let scene =
        upgrade(&in_team("ConfigMap", "hunter2"), json!({}), json!({"data": {"HUNTER2.txt": "x"}}));
    let scene = scene.change(APP, |it| {
        (it.after["values"], it.after_sensitive) = (json!(["hunter2"]), json!({"values": true}))
    });
    let said = format!("{:?} {}", scene.ask(changes).unwrap().0, diff(scene.clone()));
    assert!(said.contains("data") && !said.to_lowercase().contains("hunter2"), "{said}");
}

#[test]
fn a_manifests_own_field_manager_is_no_controller() {
    let (at, object) = ("kubectl_manifest.m", in_team("ConfigMap", "c"));
    let written_by = |manager| {
        let scene = Scene::new().with_dry_run().plan(
            at,
            Action::Update,
            kubectl(&object).with(json!({"field_manager": "platform"})),
        );
        scene.edited(&object, manager, &["data", "key"], json!("x"))
    };
    written_by("operator").finds("controller-conflict warning", "data.key");
    assert_eq!(written_by("platform").outcome(), SILENT);
}

#[test]
fn only_an_autoscalers_replicas_are_a_conflict() {
    let spec = json!({"spec": {"replicas": 1}});
    let scaled = |manager| {
        upgrade(&web(), spec.clone(), spec.clone()).with_dry_run().edited(
            &web(),
            manager,
            &["spec", "replicas"],
            json!(5),
        )
    };
    scaled("kube-controller-manager").finds("controller-conflict warning", "Deployment team/web");
    assert_eq!(scaled("kubectl").outcome(), SILENT);
}
