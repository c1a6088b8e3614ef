//! What an apply is listed as doing to each object.

use super::prelude::*;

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
    scene.listed_changes().into_iter().flat_map(|it| it.fields).collect()
}

#[test]
fn an_upgrade_takes_back_what_a_patch_resource_has_set() {
    const APP: &str = "helm_release.app";
    let (map, blue) = (in_team("ConfigMap", "c"), json!({"data": {"colour": "blue"}}));
    let chart = ChartTrial {
        rendering: Some(rendering([(map.clone(), blue.clone())])),
        ..ChartTrial::default()
    };
    let scene = Scene::new()
        .installed(APP, Action::Update, &map, blue)
        .edited(&map, "Terraform", &["data", "colour"], json!("red"))
        .live(map, json!({"metadata": {"managedFields": [{"operation": "Apply"}]}}))
        .tried(APP, Trial { chart: Some(chart), ..Trial::default() });
    assert!(scene.listed_changes()[0].fields.contains(&"data.colour".into()));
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
fn a_live_object_at_another_version_is_not_compared() {
    let cpu = |cpu| json!({"spec": {"cpu": cpu}});
    let converted = || json!({"apiVersion": "apps/v2", "spec": {"cpu": {"cores": 1}}});
    assert_eq!(fields(&upgrade(&web(), cpu("1"), cpu("1")).live(web(), converted())), SILENT);
    assert_eq!(fields(&upgrade(&web(), cpu("1"), cpu("2")).live(web(), converted())), ["spec.cpu"]);
}

#[test]
fn only_a_new_template_restarts_pods() {
    let restarts = |spec: Value| {
        upgrade(&web(), json!({}), json!({"spec": spec})).listed_changes()[0].restarts_pods
    };
    assert!(restarts(json!({"template": {"a": 1}})));
    assert!(
        !restarts(json!({"replicas": 2}))
            && !restarts(json!({"template": {"a": 1}, "paused": true}))
    );
}

#[test]
fn a_partition_above_every_pod_that_stays_restarts_none() {
    let set = ObjectId::new("apps/v1", "StatefulSet", Some("team"), "db");
    let restarts = |old: u32, new: u32| {
        let spec = |replicas, image| json!({"spec": {"replicas": replicas, "template": {"image": image}, "updateStrategy": {"rollingUpdate": {"partition": 5}}}});
        upgrade(&set, spec(old, "db:1"), spec(new, "db:2")).listed_changes()[0].restarts_pods
    };
    assert_eq!([restarts(5, 6), restarts(6, 5), restarts(6, 6)], [false, false, true]);
}

#[test]
fn a_rollback_to_pods_that_are_still_there_restarts_none() {
    let spec = |image| json!({"spec": {"template": {"metadata": {"labels": {"app": "web"}}, "spec": {"image": image}}}});
    let restarts = |image, kept: u32| {
        let hash =
            json!({"spec": {"template": {"metadata": {"labels": {"pod-template-hash": "h"}}}}});
        let owner =
            json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web", "uid": "uid-web"});
        let set = json!({"metadata": {"ownerReferences": [owner]}, "status": {"replicas": kept}});
        let scene = upgrade(&web(), spec("absent"), spec(image))
            .live(web(), json!({"status": {"replicas": 2, "updatedReplicas": 1}}))
            .live(
                ObjectId::new("apps/v1", "ReplicaSet", Some("team"), "web-h"),
                spec("web:1").with(hash).with(set),
            );
        scene.listed_changes()[0].restarts_pods
    };
    assert!(!restarts("web:1", 1));
    assert!(restarts("web:2", 1) && restarts("web:1", 0));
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

#[test]
fn a_field_that_is_newly_false_or_zero_is_a_change() {
    let pod = |spec| json!({"spec": {"template": {"spec": spec}}});
    let as_root =
        pod(json!({"automountServiceAccountToken": false, "securityContext": {"runAsUser": 0}}));
    assert_eq!(
        fields(&upgrade(&web(), pod(json!({})), as_root)),
        [
            "spec.template.spec.automountServiceAccountToken",
            "spec.template.spec.securityContext.runAsUser"
        ]
    );
}

#[test]
fn a_replacement_is_one_change_and_a_create_that_meets_its_object_is_an_update() {
    let action = |scene: Scene| Vec::from_iter(scene.listed_changes().iter().map(|it| it.action));
    let (at, map) = ("kubectl_manifest.m", in_team("ConfigMap", "c"));
    let there = || Scene::new().live(map.clone(), json!({}));
    assert_eq!(action(Scene::new().create(at, kubectl(&map))), [ChangeAction::Create]);
    assert_eq!(action(there().create(at, kubectl(&map))), [ChangeAction::Update]);
    assert_eq!(action(there().plan(at, REPLACE, kubectl(&map))), [ChangeAction::Replace]);
}
