//! Live objects in the way of a chart.

use super::prelude::*;

const APP: &str = "helm_release.app";
const BLOCKED: &str = "already-exists blocked";
const HANDED: &str = "already-exists repairable: hand over ConfigMap team/c";

fn map() -> ObjectId {
    in_team("ConfigMap", "c")
}

fn installed(scene: Scene) -> Scene {
    scene
        .live(map(), json!({}))
        .create(APP, json!({"name": "app", "namespace": "team"}))
        .renders(APP, &[&map()])
}

fn marked_for(name: &str) -> Scene {
    Scene::new().live(map(), json!({"metadata": ownership_marks(&ObjectId::release("team", name))}))
}

#[test]
fn consent_must_name_the_release() {
    installed(Scene::new()).adopt("*").finds(BLOCKED, "no wildcard");
    assert_eq!(installed(Scene::new()).adopt(APP).outcome(), [HANDED]);
}

#[test]
fn the_entry_of_a_holder_that_goes_is_dropped_and_one_that_stays_is_final() {
    for (at, values) in [(CONFIG_MAP, named("c")), ("kubectl_manifest.c", kubectl(&map()))] {
        let held = |action| installed(Scene::new().plan(at, action, values.clone())).adopt(APP);
        assert_eq!(
            held(Action::Delete).outcome(),
            [HANDED, &format!("already-exists repairable: drop {at}")]
        );
        held(Action::Nothing).finds(BLOCKED, &format!("{at} holds ConfigMap team/c"));
    }
}

#[test]
fn a_manifest_that_gives_no_namespace_is_still_the_holder() {
    let object = ObjectId::new("v1", "ConfigMap", Some("default"), "c");
    let scene = Scene::new()
        .live(object.clone(), json!({}))
        .plan("kubectl_manifest.c", Action::Delete, kubectl(&object.in_namespace(None)))
        .create(APP, json!({"name": "app", "namespace": "team"}))
        .renders(APP, &[&object]);
    assert_eq!(scene.adopt(APP).outcome()[1], "already-exists repairable: drop kubectl_manifest.c");
}

#[test]
fn another_releases_marks_count_only_while_its_records_list_the_object() {
    let other = |history| {
        installed(marked_for("other"))
            .history(ObjectId::release("team", "other"), history)
            .adopt(APP)
    };
    other(deployed(&[&map()])).finds(BLOCKED, "goes on holding it");
    other(History::Elsewhere).finds(BLOCKED, "goes on holding it");
    assert_eq!(other(deployed(&[])).outcome(), [HANDED]);
    assert_eq!(other(History::Absent).outcome(), [HANDED]);
}

#[test]
fn flux_keeps_its_records_elsewhere_so_their_absence_proves_nothing() {
    let flux = json!({"metadata": {"labels": {"helm.toolkit.fluxcd.io/namespace": "flux-system"}}});
    let scene = installed(marked_for("other").live(map(), flux)).adopt(APP);
    scene.finds(BLOCKED, "goes on holding it");
    let records = ObjectId::release("flux-system", "other");
    scene
        .clone()
        .history(records.clone(), deployed(&[&map()]))
        .finds(BLOCKED, "goes on holding it");
    assert_eq!(scene.history(records, deployed(&[])).outcome(), [HANDED]);
}

#[test]
fn stale_marks_do_not_cancel_a_deletion() {
    let removed = |listed: &[&ObjectId]| {
        marked_for("app").release(APP, Action::Nothing, listed).plan(
            CONFIG_MAP,
            Action::Delete,
            named("c"),
        )
    };
    assert_eq!(removed(&[]).outcome(), SILENT);
    assert_eq!(
        removed(&[&map()]).outcome(),
        [format!("declared-twice repairable: drop {CONFIG_MAP}")]
    );
}
