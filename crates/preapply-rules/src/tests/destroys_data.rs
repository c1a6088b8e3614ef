//! What goes with a deletion, and whether the user asked for that.

use super::prelude::*;

const CLAIM: &str = "kubernetes_persistent_volume_claim_v1.data";
const APP: &str = "helm_release.app";
const BLOCKED: &str = "destroys-data blocked";
const WARNING: &str = "destroys-data warning";

fn claim() -> ObjectId {
    in_team("PersistentVolumeClaim", "data")
}

fn bound(policy: &str) -> Scene {
    let volume = ObjectId::new("v1", "PersistentVolume", None, "disk");
    Scene::new()
        .with_dry_run()
        .live(claim(), json!({"spec": {"volumeName": "disk"}, "status": {"phase": "Bound"}}))
        .live(volume, json!({"spec": {"persistentVolumeReclaimPolicy": policy}}))
}

#[test]
fn a_loss_blocks_unless_it_was_asked_for_or_the_disk_stays() {
    let plan = |policy, action| bound(policy).plan(CLAIM, action, named("data"));
    plan("Delete", REPLACE).finds(BLOCKED, &format!("--skip destroys-data={CLAIM}"));
    plan("Delete", Action::Delete).finds(WARNING, "data and all");
    plan("Retain", REPLACE).finds(WARNING, "The disk is retained");
    plan("Delete", REPLACE)
        .change(CLAIM, |it| it.is_replace_requested = true)
        .finds(WARNING, "replace");
    assert_eq!(plan("Delete", Action::Forget).outcome(), SILENT);
    let pending = json!({"status": {"phase": "Pending"}});
    assert_eq!(plan("Delete", REPLACE).live(claim(), pending).outcome(), SILENT);
}

#[test]
fn a_claim_is_seen_through_every_provider() {
    bound("Delete")
        .plan("kubectl_manifest.c", REPLACE, kubectl(&claim()))
        .finds(BLOCKED, "data and all");
    let release = |action| bound("Delete").release(APP, action, &[&claim()]);
    release(Action::Delete).finds(WARNING, "would delete PersistentVolumeClaim team/data");
    release(Action::Update).renders(APP, &[]).finds(BLOCKED, "The upgrade would delete");
    assert_eq!(release(Action::Update).renders(APP, &[&claim()]).outcome(), SILENT);
    let kept = json!({"metadata": {"annotations": {"helm.sh/resource-policy": "keep"}}});
    assert_eq!(release(Action::Update).live(claim(), kept).renders(APP, &[]).outcome(), SILENT);
}

#[test]
fn a_namespace_takes_along_only_what_the_plan_does_not_delete_itself() {
    let scene = Scene::new().with_dry_run().plan(NAMESPACE, Action::Delete, team_namespace());
    assert_eq!(scene.outcome(), SILENT);
    let (scene, map) =
        (scene.live(in_team("ConfigMap", "c"), json!({})), in_team("ConfigMap", "c"));
    scene.finds(WARNING, "With it would go ConfigMap team/c.");
    assert_eq!(scene.clone().plan(CONFIG_MAP, Action::Delete, named("c")).outcome(), SILENT);
    assert_eq!(scene.clone().release(APP, Action::Delete, &[&map]).outcome(), SILENT);

    let (found, coverage) =
        scene.forbid(Query::Inventory(Scope::Namespace("team".into()))).foreseen();
    assert!(found.is_empty() && coverage.unchecked[0].reason.contains("secrets cannot be listed"));
}

#[test]
fn an_adoption_that_was_never_applied_is_not_destroyed() {
    let with = |dependencies: Value| {
        let scene = Scene::new().with_dry_run().live(in_team("ConfigMap", "c"), json!({}));
        scene.stored(CONFIG_MAP, "team/c", json!({"dependencies": dependencies})).plan(
            CONFIG_MAP,
            Action::Delete,
            named("c"),
        )
    };
    with(json!(["preapply_adoption_v1.unapplied"])).finds(BLOCKED, "preapply undo");
    assert_eq!(with(json!([])).outcome(), SILENT);
}

#[test]
fn the_patch_that_fills_aws_auth_is_not_destroyed_without_a_word() {
    let patch = |name| {
        let values = named(name).meta(json!({"namespace": "kube-system"}));
        Scene::new().with_dry_run().plan(
            "kubernetes_config_map_v1_data.auth",
            Action::Delete,
            values,
        )
    };
    patch("aws-auth").finds(WARNING, "locked out");
    assert_eq!(patch("other").outcome(), SILENT);
}
