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

fn set() -> ObjectId {
    ObjectId::new("apps/v1", "StatefulSet", Some("team"), "db")
}

fn owned_by(owners: &[&ObjectId]) -> Value {
    let reference = |it: &&ObjectId| json!({"apiVersion": it.api_version, "kind": it.kind, "name": it.name, "uid": format!("uid-{}", it.name)});
    json!({"metadata": {"ownerReferences": Value::from_iter(owners.iter().map(reference))}})
}

/// A set of two pods, whose second has a bound claim.
fn database(occasion: &str, policy: &str) -> Scene {
    let spec = json!({
        "replicas": 2, "persistentVolumeClaimRetentionPolicy": {occasion: policy},
        "volumeClaimTemplates": [{"metadata": {"name": "data"}}],
    });
    let claim = in_team("PersistentVolumeClaim", "data-db-1");
    let scene = Scene::new().with_dry_run().live(set(), json!({"spec": spec}));
    scene.live(claim, json!({"status": {"phase": "Bound"}}))
}

#[test]
fn a_stateful_set_takes_along_the_claims_that_its_policy_gives_up() {
    const SET: &str = "kubernetes_stateful_set_v1.db";
    let deleted = |policy, action| database("whenDeleted", policy).plan(SET, action, named("db"));
    deleted("Delete", REPLACE)
        .finds(BLOCKED, "With it would go PersistentVolumeClaim team/data-db-1");
    deleted("Delete", Action::Delete).finds(WARNING, "data-db-1");
    assert_eq!(deleted("Retain", REPLACE).outcome(), SILENT);

    let scaled = |policy, replicas: &str| {
        let values = named("db").with(json!({"spec": [{"replicas": replicas}]}));
        database("whenScaled", policy)
            .plan(SET, Action::Update, values)
            .tried(SET, Trial::not("off"))
    };
    scaled("Delete", "1").finds(BLOCKED, "would scale down StatefulSet team/db");
    assert_eq!([scaled("Delete", "2").outcome(), scaled("Retain", "1").outcome()], [SILENT; 2]);
}

#[test]
fn an_object_takes_along_the_claims_that_only_it_owns() {
    let [cluster, other] =
        ["one", "two"].map(|it| ObjectId::new("db.io/v1", "Cluster", Some("team"), it));
    let replaced = |owners: &[&ObjectId]| {
        let scene = bound("Delete").live(cluster.clone(), json!({})).live(other.clone(), json!({}));
        let scene = scene.live(set(), owned_by(&[&cluster])).live(claim(), owned_by(owners));
        scene.plan("kubectl_manifest.db", REPLACE, kubectl(&cluster))
    };
    replaced(&[&cluster]).finds(BLOCKED, "PersistentVolumeClaim team/data, data and all");
    replaced(&[&set()]).finds(BLOCKED, "PersistentVolumeClaim team/data");
    for owners in [&[][..], &[&other], &[&cluster, &other], &[&in_team("Pod", "scratch")]] {
        assert_eq!(replaced(owners).outcome(), SILENT, "{owners:?}");
    }
}

#[test]
fn a_hook_that_is_made_anew_takes_its_data_along() {
    let upgraded = |object: ObjectId, event: &str| {
        let hook = Hook {
            object,
            content: json!({}),
            events: vec![event.into()],
            replaces_leftover: true,
        };
        let rendering = Some(Rendering { hooks: vec![hook], ..Rendering::default() });
        let chart = Some(ChartTrial { rendering, ..ChartTrial::default() });
        bound("Delete")
            .release(APP, Action::Update, &[])
            .tried(APP, Trial { chart, ..Trial::default() })
    };
    upgraded(claim(), "pre-upgrade").finds(BLOCKED, "runs the hook again, Helm would delete");
    upgraded(team(), "post-upgrade").finds(BLOCKED, "With it would go PersistentVolumeClaim");
    assert_eq!(upgraded(claim(), "pre-install").outcome(), SILENT);
}

#[test]
fn a_guard_that_may_not_see_blocks_a_repair_and_leaves_a_check_unchecked() {
    let hidden = |action| {
        let namespace = Scene::new().plan(NAMESPACE, action, team_namespace());
        [
            namespace.forbid(Query::Inventory(Scope::Namespace("team".into()))),
            bound("Delete").plan(CLAIM, action, named("data")).forbid(Query::Object(claim())),
        ]
    };
    for (mut replaced, removed) in hidden(REPLACE).into_iter().zip(hidden(Action::Delete)) {
        let found = replaced.foreseen().0;
        assert!(
            found[0].is_blocked() && found[0].finding.message.contains("is not known"),
            "{found:?}"
        );
        replaced.policy.is_check = true;
        for (found, coverage) in [replaced.foreseen(), removed.foreseen()] {
            assert!(found.is_empty(), "{found:?}");
            let reason = &coverage.unchecked[0].reason;
            assert!(reason.contains("would go with it"), "{reason}");
        }
    }
}

#[test]
fn an_adoption_is_guarded_against_a_replacement_and_a_destroy_too() {
    let adopted = |mark: &str, action| {
        let scene = Scene::new().with_dry_run().live(in_team("ConfigMap", "c"), json!({}));
        scene.stored(CONFIG_MAP, "team/c", json!({"dependencies": [mark]})).plan(
            CONFIG_MAP,
            action,
            named("c"),
        )
    };
    adopted(Stored::ADOPTION_MARK, REPLACE)
        .finds(BLOCKED, "would replace ConfigMap team/c, which was adopted");
    adopted(Stored::IDLE_ADOPTION_MARK, Action::Delete).finds(WARNING, "was adopted");
    let mut destroy = adopted(Stored::ADOPTION_MARK, Action::Delete);
    destroy.is_destroy = true;
    destroy.finds(WARNING, "was adopted");
}

#[test]
fn what_a_charts_hooks_have_left_is_no_data() {
    let scene = Scene::new().with_dry_run().plan(NAMESPACE, Action::Delete, team_namespace());
    let made_by = |manager| json!({"metadata": {"managedFields": [{"manager": manager, "apiVersion": "v1"}]}});
    let hook = json!({"metadata": {"annotations": {"helm.sh/hook": "pre-install"}}});
    let left = scene
        .live(account("chore"), hook.clone())
        .live(in_team("Secret", "tls"), made_by("kube-webhook-certgen"));
    assert_eq!(left.outcome(), SILENT);
    left.clone()
        .live(in_team("Secret", "mine"), made_by("kubectl-create"))
        .finds(WARNING, "go Secret team/mine.");
    left.live(claim(), hook).finds(WARNING, "go PersistentVolumeClaim team/data");
}
