//! A manifest whose kind is not served.

use super::prelude::*;

const WIDGET: &str = "kubernetes_manifest.w";
const CRD: &str = "kubectl_manifest.crd";
const BLOCKED: &str = "missing-crd blocked";

fn failing() -> Scene {
    let error = format!(
        "Error: API did not recognize GroupVersionKind from manifest (CRD may not be installed)\n\n  \
         with {WIDGET},\n  on main.tf line 1:\n\nno matches for kind \"Widget\" in group \"example.com\""
    );
    let mut scene = Scene::new().block(WIDGET, |_| {}).fails(&error);
    scene.policy.apply_first = true;
    scene
}

fn defining(name: &str) -> Scene {
    failing().create(
        CRD,
        kubectl(&ObjectId::new("apiextensions.k8s.io/v1", "CustomResourceDefinition", None, name)),
    )
}

#[test]
fn the_crd_of_its_group_is_applied_first_with_consent() {
    let mut scene = defining("widgets.example.com");
    assert_eq!(scene.outcome(), [format!("missing-crd repairable: apply {CRD}")]);
    scene.policy.apply_first = false;
    scene.finds(BLOCKED, "--apply-first");
    defining("widgets.other.org")
        .finds(BLOCKED, "Install the CRD that defines Widget in example.com");
}

#[test]
fn a_release_is_applied_first_only_if_the_manifest_waits_for_it() {
    let scene = failing().create("helm_release.app", json!({"name": "app"}));
    scene.finds(BLOCKED, "If one of helm_release.app installs it");
    assert_eq!(
        scene.depends_on(WIDGET, "helm_release.app").outcome(),
        ["missing-crd repairable: apply helm_release.app"]
    );
}

#[test]
fn a_kind_that_is_served_at_another_version_needs_only_that() {
    let served = ObjectId::new("example.com/v2", "Widget", Some("team"), "other");
    failing().live(served, json!({})).finds(BLOCKED, "served: example.com/v2");
}
