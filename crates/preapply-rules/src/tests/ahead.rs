//! Creating ahead, by way of `token-wait`.

use super::prelude::*;

const BLOCKED: &str = "token-wait blocked";
const BOTH: &str = "token-wait repairable: create team, create team/app";

fn in_new_namespace() -> Scene {
    Scene::new_namespace()
        .provider("2.11.0")
        .create(ACCOUNT, named("app"))
        .refers(ACCOUNT, NAMESPACE)
}

#[test]
fn the_object_is_created_as_planned_and_its_entry_is_unfinished() {
    let planned =
        named("app").meta(json!({"labels": {"a": "b"}, "annotations": {"c": "d"}})).with(json!({
            "automount_service_account_token": true,
            "secret": names(&["s"]),
            "image_pull_secret": names(&["r"]),
        }));
    let repairs = in_new_namespace().create(ACCOUNT, planned.clone()).only().repairs;
    let [_, Repair::Cluster(_, ClusterWrite::CreateAhead { entry, body, .. })] = &repairs[..]
    else {
        panic!("{repairs:?}")
    };
    let expected = json!({
        "apiVersion": "v1",
        "kind": "ServiceAccount",
        "metadata": planned["metadata"][0],
        "automountServiceAccountToken": true,
        "secrets": [{"name": "s"}],
        "imagePullSecrets": [{"name": "r"}],
    });
    assert_eq!(*body, expected);
    let unfinished =
        json!({"id": "team/app", "default_secret_name": "", "metadata": [{"uid": ""}]});
    assert_eq!(entry.attributes, planned.with(unfinished));
    assert_eq!(entry.dependencies, [address(NAMESPACE)]);
}

#[test]
fn never_past_a_provisioner_or_a_condition() {
    for at in [NAMESPACE, ACCOUNT] {
        let scene = in_new_namespace().block(at, |block| block.has_provisioner = true);
        scene.finds(BLOCKED, &format!("{at} cannot be created ahead: it has a provisioner"));
        let scene = in_new_namespace().block(at, |block| block.has_condition = true);
        scene.finds(BLOCKED, &format!("{at} cannot be created ahead: it has a condition"));
    }
}

#[test]
fn never_past_a_depends_on_that_is_pending() {
    for at in [NAMESPACE, ACCOUNT] {
        let scene = in_new_namespace().depends_on(at, "aws_iam_role.r");
        let pending = scene.clone().plan("aws_iam_role.r[1]", Action::Update, json!({}));
        pending.finds(BLOCKED, "waits for aws_iam_role.r");
        assert_eq!(scene.plan("aws_iam_role.r[1]", Action::Nothing, json!({})).outcome(), [BOTH]);
    }
}

#[test]
fn depending_on_its_own_namespace_is_no_obstacle() {
    assert_eq!(in_new_namespace().depends_on(ACCOUNT, NAMESPACE).outcome(), [BOTH]);
}

#[test]
fn never_with_unknown_values() {
    let scene = Scene::new().provider("2.11.0").create(ACCOUNT, named("app"));
    for attribute in ["name", "labels", "annotations"] {
        scene.clone().unknown(ACCOUNT, attribute).finds(BLOCKED, &format!("know its {attribute}"));
    }
    for (attribute, unknown) in [
        ("secret", json!([{"name": true}])),
        ("image_pull_secret", json!(true)),
        ("automount_service_account_token", json!(true)),
    ] {
        let scene = scene.clone().change(ACCOUNT, |change| change.unknown[attribute] = unknown);
        scene.finds(BLOCKED, &format!("know its {attribute}"));
    }
    scene.unknown(ACCOUNT, "namespace").finds(BLOCKED, "missing or not known yet");
    in_new_namespace().unknown(NAMESPACE, "labels").finds(BLOCKED, "know its labels");
}

#[test]
fn values_that_only_the_server_gives_are_no_obstacle() {
    let scene = in_new_namespace().unknown(ACCOUNT, "uid").unknown(NAMESPACE, "generation");
    assert_eq!(scene.outcome(), [BOTH]);
}

#[test]
fn a_name_taken_from_the_namespaces_id_waits_for_the_next_plan() {
    let scene = in_new_namespace().unknown(ACCOUNT, "namespace");
    assert_eq!(scene.outcome(), ["token-wait repairable: create team"]);
    scene.block(ACCOUNT, |block| block.has_provisioner = true).finds(BLOCKED, "provisioner");
}

#[test]
fn an_instance_takes_the_namespace_with_its_own_key() {
    let keyed = format!(r#"{ACCOUNT}["b"]"#);
    let namespace = |scene: Scene, name: &str| {
        let planned = team_namespace().meta(json!({"name": name}));
        scene.create(&format!(r#"{NAMESPACE}["{name}"]"#), planned)
    };
    let scene = ["a", "b", "c"].into_iter().fold(Scene::empty().provider("2.11.0"), namespace);
    let scene = scene.create(&keyed, named("app")).unknown(&keyed, "namespace");
    assert_eq!(scene.refers(ACCOUNT, NAMESPACE).outcome(), ["token-wait repairable: create b"]);
}

#[test]
fn never_an_object_that_two_resources_declare() {
    let scene = in_new_namespace().create("kubernetes_namespace.twin", team_namespace());
    assert_eq!(scene.outcome(), [BLOCKED, "declared-twice blocked"]);
    scene.skip(Rule::DeclaredTwice).finds(BLOCKED, "another resource declares the same object");
}

#[test]
fn never_a_namespace_that_a_manifest_declares() {
    let manifest = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "team"}});
    let scene = Scene::empty().provider("2.11.0").create(ACCOUNT, named("app"));
    scene
        .refers(ACCOUNT, "kubernetes_manifest.n")
        .create("kubernetes_manifest.n", json!({"manifest": manifest}))
        .finds(BLOCKED, "manifest");
}

#[test]
fn never_without_having_seen_the_block() {
    let mut scene = in_new_namespace();
    scene.config.resources.remove(&address(NAMESPACE));
    scene.finds(BLOCKED, "its block was not found");
}

#[test]
fn never_in_a_namespace_that_may_not_be_adopted() {
    let scene = in_new_namespace().live(team(), json!({}));
    assert_eq!(scene.outcome(), ["already-exists blocked"]);
    assert_eq!(
        scene.adopt(NAMESPACE).outcome(),
        ["already-exists repairable: adopt team", "token-wait repairable: create team/app"]
    );
}

#[test]
fn never_in_a_namespace_that_is_missing() {
    let scene = Scene::empty().provider("2.11.0").create(ACCOUNT, named("app"));
    scene.finds(BLOCKED, "its namespace is missing");
}

#[test]
fn values_that_may_come_from_the_new_namespace_wait_for_the_next_plan() {
    let scene = in_new_namespace().unknown(ACCOUNT, "labels");
    assert_eq!(scene.outcome(), ["token-wait repairable: create team"]);
}

#[test]
fn no_token_is_made_for_a_rule_that_is_skipped() {
    let scene = in_new_namespace().reads_secret_name(ACCOUNT).create_tokens();
    assert_eq!(scene.skip(Rule::DefaultSecretName).outcome(), [BOTH]);
}

#[test]
fn a_rival_under_another_alias_counts_only_on_the_same_cluster() {
    let rival_via = |server, uid: &str| {
        let scene = Scene::new().provider("2.11.0").create(ACCOUNT, named("app"));
        let scene =
            scene.via(alias("b"), Ok(server)).live(team(), json!({"metadata": {"uid": uid}}));
        scene.create("kubernetes_service_account.other", named("app")).outcome()
    };
    assert_eq!(rival_via("https://main", "uid-team"), [BLOCKED, BLOCKED, "declared-twice blocked"]);
    assert_eq!(
        rival_via("https://proxy-to-main", "uid-team"),
        [BLOCKED, BLOCKED, "declared-twice blocked"]
    );
    assert_eq!(
        rival_via("https://elsewhere", "another"),
        ["token-wait repairable: create team/app"; 2]
    );
}

#[test]
fn never_where_another_entry_would_then_destroy_it() {
    let scene = in_new_namespace().stored("kubernetes_namespace.former", "team", json!({}));
    scene.finds(BLOCKED, "kubernetes_namespace.former still names it in state");
}
