//! Entries are whole and true.

use super::prelude::*;

#[test]
fn an_account_is_mapped_from_the_live_object() {
    let live = json!({
        "metadata": {
            "labels": {"tier": "live"},
            "annotations": {"kubernetes.io/hidden": "x", "kubernetes.io/configured": "live"},
        },
        "secrets": names(&["pull", "app-token-aaaaa"]),
        "imagePullSecrets": names(&["registry"]),
    });
    let planned = named("app")
        .meta(json!({"annotations": {"kubernetes.io/configured": "planned"}}))
        .with(json!({"automount_service_account_token": true, "timeouts": null}));
    let scene = Scene::new()
        .kubernetes("1.22.4")
        .live(account("app"), live)
        .live(in_team("Secret", "pull"), json!({"type": "Opaque"}))
        .live(in_team("Secret", "app-token-aaaaa"), token_of("app"));
    let entry = scene.create(ACCOUNT, planned).adopt("*").entry();

    assert_eq!(entry.origin, Origin::Mapped);
    let expected = json!({
        "id": "team/app",
        "automount_service_account_token": false,
        "default_secret_name": "app-token-aaaaa",
        "secret": [{"name": "pull"}],
        "image_pull_secret": [{"name": "registry"}],
        "timeouts": null,
        "metadata": [{
            "name": "app", "namespace": "team", "generate_name": "",
            "uid": "uid-app", "resource_version": "7", "generation": 0,
            "labels": {"tier": "live"},
            "annotations": {"kubernetes.io/configured": "live"},
        }],
    });
    assert_eq!(entry.attributes, expected);
}

#[test]
fn a_namespace_keeps_the_servers_own_label_out_of_state_and_removals() {
    let labels = json!({"metadata": {"labels": {"kubernetes.io/metadata.name": "team"}}});
    let planned = team_namespace().meta(json!({"labels": {"tier": "a"}}));
    let scene = Scene::new().live(team(), labels).create(NAMESPACE, planned).adopt("*");
    assert!(!scene.only().finding.message.contains("remove"));
    let attributes = scene.entry().attributes;
    assert_eq!(attributes["id"], "team");
    assert_eq!(attributes["metadata"][0]["labels"], json!({}));
}

#[test]
fn other_kinds_are_seeded_with_the_plan_and_another_write_only_revision() {
    let planned = named("s").with(json!({"data_wo_revision": 3, "binary_data_wo_revision": null}));
    let scene =
        Scene::new().live(in_team("Secret", "s"), json!({})).create(SECRET, planned.clone());
    let entry = scene.change(SECRET, |change| change.schema_version = 1).adopt("*").entry();
    assert_eq!((entry.origin, entry.schema_version), (Origin::Refresh, 1));
    assert_eq!(entry.attributes, planned.with(json!({"id": "team/s", "data_wo_revision": 4})));
}

#[test]
fn dependencies_are_transitive_and_leave_out_data_sources() {
    let scene = Scene::new()
        .create(ACCOUNT, named("default"))
        .refers(ACCOUNT, "data.aws_eks_cluster.c")
        .depends_on("data.aws_eks_cluster.c", "aws_eks_cluster.c");
    assert_eq!(scene.entry().dependencies, [address("aws_eks_cluster.c")]);
}

#[test]
fn a_created_token_has_a_stable_valid_name_and_belongs_to_its_account() {
    let metadata = json!({"name": "a".repeat(253), "namespace": "team", "uid": "0123456789"});
    let account: Live = serde_json::from_value(json!({"metadata": metadata})).unwrap();
    let token: Live = serde_json::from_value(token_secret(&account)).unwrap();
    assert!(token.is_token_of(&account));
    assert_eq!(token.metadata.name, format!("{}-token-01234", "a".repeat(241)));
}

#[test]
fn a_provider_that_has_self_link_gets_it() {
    let scene = Scene::new().live(account("default"), json!({"metadata": {"selfLink": "/api"}}));
    let entry = scene.create(ACCOUNT, named("default")).unknown(ACCOUNT, "self_link").entry();
    assert_eq!(entry.attributes["metadata"][0]["self_link"], "/api");
}

#[test]
fn a_seed_has_no_planned_value_that_a_refresh_could_leave_standing() {
    let kept = named("s").with(json!({"spec": [{"a": 1}], "wait_for_it": true, "off": false}));
    let planned = kept.clone().with(json!({"grows": true, "rule": [{"a": 1}], "data": {"a": "b"}}));
    let scene = Scene::new().live(in_team("Secret", "s"), json!({})).create(SECRET, planned);
    let seed = kept.with(json!({"id": "team/s", "grows": null, "rule": [], "data": null}));
    assert_eq!(scene.adopt("*").entry().attributes, seed);
}
