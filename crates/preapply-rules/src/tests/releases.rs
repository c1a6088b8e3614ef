//! Helm releases that are there already, or stuck.

use std::time::Duration;

use super::prelude::*;

const APP: &str = "helm_release.app";
const ADOPTED: &str = "already-exists repairable: adopt team/app";
const IN_USE: &str = "already-exists blocked";
const STUCK: &str = "release-stuck blocked";

fn release() -> ObjectId {
    ObjectId::release("team", "app")
}

fn block() -> ProviderRef {
    ProviderRef::default_of(HELM)
}

fn values(patch: Value) -> Value {
    json!({"name": "app", "namespace": "team", "timeout": 60}).with(patch)
}

/// The release has been `status` for 100 seconds.
fn scene(action: Action, patch: Value, status: &str) -> Scene {
    let age = Duration::from_secs(100);
    let mut latest = Revision { number: 2, status: status.into(), age, ..Revision::default() };
    latest.record.metadata.name = "v2".into();
    Scene::new()
        .via(block(), Ok("https://main"))
        .plan(APP, action, values(patch))
        .history(release(), History::Latest(latest.into()))
}

#[test]
fn a_name_in_use_is_adopted_unless_the_install_goes_over_it() {
    for (patch, status, expected) in [
        (json!({}), "deployed", &[ADOPTED][..]),
        (json!({}), "failed", &[ADOPTED]),
        (json!({}), "uninstalled", &[IN_USE]),
        (json!({"replace": true}), "deployed", &[ADOPTED]),
        (json!({"replace": true}), "failed", &[]),
        (json!({"replace": true}), "uninstalled", &[]),
        (json!({"upgrade_install": true}), "deployed", &[]),
    ] {
        let outcome = scene(Action::Create, patch.clone(), status).adopt("*").outcome();
        assert_eq!(outcome, expected, "{patch} over {status}");
    }
    scene(Action::Create, json!({}), "deployed").finds(IN_USE, "--adopt helm_release.app");
}

#[test]
fn a_release_that_another_address_holds_is_never_adopted() {
    let taken = scene(Action::Create, json!({}), "deployed").adopt(APP);
    let shared = taken.plan("helm_release.other", Action::Nothing, values(json!({})));
    shared.finds(IN_USE, "helm_release.other already holds it");
}

#[test]
fn a_revision_is_unstuck_only_past_the_flag_and_both_timeouts() {
    let unstuck = "release-stuck repairable: unstick v2";
    for (flag, stored, planned, expected) in [
        (None, 60, 60, STUCK),
        (Some(1), 60, 60, unstuck),
        (Some(101), 60, 60, STUCK),
        (Some(1), 101, 60, STUCK),
        (Some(1), 60, 101, STUCK),
    ] {
        let mut scene = scene(Action::Update, json!({"timeout": planned}), "pending-rollback")
            .change(APP, |change| change.before["timeout"] = stored.into());
        scene.policy.unstick_after = flag.map(Duration::from_secs);
        scene.finds(expected, "for 1m 40s");
    }
}

#[test]
fn a_pending_release_that_is_not_upgraded_is_no_finding() {
    for action in [Action::Nothing, Action::Delete] {
        assert_eq!(scene(action, json!({}), "pending-upgrade").outcome(), SILENT, "{action:?}");
    }
}

#[test]
fn records_that_cannot_be_read_block_nothing() {
    let upgrade = || scene(Action::Update, json!({}), "pending-upgrade");
    assert_eq!(upgrade().forbid(Query::Release(release())).outcome(), [""; 0]);
    let dead = |scene: Scene| scene.via(block(), Err(Unknown::Unreachable)).run();
    assert!(dead(scene(Action::Nothing, json!({}), "deployed")).unwrap().0.is_empty());
    assert_eq!(dead(upgrade()).unwrap_err().0, "the cluster does not answer");
    let damaged = History::Unreadable(release().sibling("Secret", "v2"), "it is cut".into());
    upgrade().history(release(), damaged).finds("release-stuck warning", "Secret team/v2");
}
