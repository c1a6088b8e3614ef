//! Entries that the provider cannot read.

use super::prelude::*;

const WIDGET: &str = "kubernetes_manifest.w";
const APP: &str = "helm_release.app";

fn widget(version: &str, name: &str) -> ObjectId {
    ObjectId::new(&format!("example.com/{version}"), "Widget", Some("team"), name)
}

fn unserved() -> Scene {
    let manifest = json!({"apiVersion": "example.com/v1beta1", "kind": "Widget", "metadata": {"name": "w", "namespace": "team"}});
    let attributes = json!({"manifest": {"value": manifest}, "object": {"value": manifest}});
    Scene::new()
        .stored(WIDGET, "w", json!({"attributes": attributes}))
        .block(WIDGET, |_| {})
        .fails("Error: Failed to determine GroupVersionResource for manifest")
}

#[test]
fn an_entry_is_dropped_only_if_its_object_is_certainly_gone() {
    let dropped = format!("unreadable-entry repairable: drop {WIDGET}");
    unserved().finds(&dropped, "Nothing defines Widget");
    unserved()
        .live(widget("v1", "other"), json!({}))
        .finds(&dropped, "absent as example.com/v1 too");

    let crd = ObjectId::new(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        None,
        "widgets.example.com",
    );
    unserved().live(crd, json!({})).finds("unreadable-entry blocked", "may still be stored");
    let definitions = Query::Inventory(Scope::Kind(Served::definitions(), None));
    unserved().forbid(definitions).finds("unreadable-entry blocked", "may still be stored");
}

#[test]
fn an_object_that_lives_on_under_another_version_is_read_anew() {
    let entry = unserved().live(widget("v1", "w"), json!({})).entry();
    assert_eq!((&*entry.object.api_version, &*entry.uid), ("example.com/v1", "uid-w"));
    assert_eq!(unserved().live(widget("v1beta1", "w"), json!({})).outcome(), SILENT);
}

#[test]
fn a_release_that_the_refresh_dropped_must_really_be_gone() {
    let release = ObjectId::release("team", "app");
    let scene = Scene::new().stored(
        APP,
        "app",
        json!({"schema_version": 1, "attributes": {"name": "app", "namespace": "team"}}),
    );
    assert_eq!(scene.outcome(), SILENT);
    let error = |scene: Scene| scene.run().unwrap_err().0;
    assert!(
        error(scene.clone().history(release.clone(), deployed(&[])))
            .contains("would lose the entry")
    );
    assert!(error(scene.clone().forbid(Query::Release(release))).contains("cannot be read"));
    assert_eq!(
        error(scene.via(ProviderRef::default_of(HELM), Err(Unknown::Unreachable))),
        "the cluster does not answer"
    );
}

#[test]
fn only_the_entry_that_an_error_names_is_too_new() {
    let error = format!(
        "Error: Resource instance managed by newer provider version\n\nThe current state of {SECRET} was created by a newer provider version."
    );
    let scene = Scene::new().stored(SECRET, "team/s", json!({"identity": {"name": "s"}})).stored(
        CONFIG_MAP,
        "team/c",
        json!({}),
    );
    scene.fails(&error).finds("unreadable-entry blocked", "version 2.38.0 or later");
}
