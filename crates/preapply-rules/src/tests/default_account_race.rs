use super::prelude::*;

const AHEAD: &str = "default-account-race repairable: create team, await team/default";
const WAIT: &str = "default-account-race repairable: await team/default";
const WARNING: &str = "default-account-race warning";
const POD: &str = "kubernetes_pod.p";
const DATA: &str = "data.kubernetes_service_account.d";

fn pod_manifest(spec: Value) -> Value {
    let metadata = json!({"name": "p", "namespace": "team"});
    json!({"manifest": {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}})
}

fn needs() -> [(&'static str, Action, Value); 6] {
    [
        (ACCOUNT, Action::Create, named("default")),
        (DATA, Action::Read, named("default")),
        (DATA, Action::Nothing, named("default").meta(json!({"uid": ""}))),
        (SECRET, Action::Create, token_for("default")),
        (POD, Action::Create, named("p").with(json!({"spec": [{}]}))),
        ("kubernetes_manifest.p", Action::Create, pod_manifest(json!({}))),
    ]
}

fn pod() -> Scene {
    Scene::new_namespace().create(POD, named("p").with(json!({"spec": [{}]})))
}

#[test]
fn a_new_namespace_is_created_ahead_and_a_live_one_is_waited_on() {
    for (at, action, values) in needs() {
        let new = Scene::new_namespace().plan(at, action, values.clone());
        assert_eq!(new.outcome(), [AHEAD], "{at}");
        let live = Scene::new().absent(account("default")).plan(at, action, values);
        assert_eq!(live.outcome(), [WAIT], "{at}");
    }
}

#[test]
fn an_account_that_is_there_is_no_race() {
    for (at, action, values) in needs().into_iter().filter(|(at, ..)| *at != ACCOUNT) {
        assert_eq!(Scene::new().plan(at, action, values).outcome(), SILENT, "{at}");
    }
}

#[test]
fn below_1_24_the_token_is_awaited_too() {
    assert_eq!(pod().kubernetes("1.22.4").outcome(), [format!("{AHEAD} and its token")]);
}

#[test]
fn a_pod_with_another_account_does_not_need_it() {
    let named_pod = named("p").with(json!({"spec": [{"service_account_name": "app"}]}));
    let pod = || pod().refers(POD, NAMESPACE);
    assert_eq!(pod().create(POD, named_pod).outcome(), SILENT);
    assert_eq!(pod().block(POD, |block| block.names_account = true).outcome(), SILENT);

    let at = "kubernetes_manifest.p";
    let unknown = json!({"manifest": {"spec": {"serviceAccountName": true}}});
    let scene = Scene::new_namespace().create(at, pod_manifest(json!({}))).refers(at, NAMESPACE);
    assert_eq!(scene.change(at, |change| change.unknown = unknown).outcome(), SILENT);
}

#[test]
fn the_providers_own_wait_counts_only_for_what_comes_after_it() {
    let waiting = team_namespace().with(json!({"wait_for_default_service_account": true}));
    let flagged = pod().create(NAMESPACE, waiting);
    assert_eq!(flagged.outcome(), [AHEAD]);
    assert_eq!(flagged.refers(POD, NAMESPACE).outcome(), SILENT);

    let managed =
        pod().create(DEFAULT_ACCOUNT, named("default")).refers(DEFAULT_ACCOUNT, NAMESPACE);
    assert_eq!(managed.outcome(), [AHEAD]);
    assert_eq!(managed.depends_on(POD, DEFAULT_ACCOUNT).outcome(), SILENT);
}

#[test]
fn a_wait_in_another_namespace_does_not_count() {
    let elsewhere = named("default").meta(json!({"namespace": "other"}));
    let scene = pod().create(DEFAULT_ACCOUNT, elsewhere).depends_on(POD, DEFAULT_ACCOUNT);
    assert_eq!(scene.outcome(), [AHEAD]);
}

#[test]
fn the_providers_wait_does_not_help_a_resource_that_creates_the_account() {
    let waiting = team_namespace().with(json!({"wait_for_default_service_account": true}));
    let scene = Scene::empty().create(NAMESPACE, waiting).create(ACCOUNT, named("default"));
    assert_eq!(scene.refers(ACCOUNT, NAMESPACE).outcome(), [AHEAD]);
}

#[test]
fn an_obstacle_gives_a_warning_that_names_the_fix() {
    let scene = pod().block(NAMESPACE, |block| block.has_provisioner = true);
    scene.finds(WARNING, "wait_for_default_service_account = true");
    assert!(scene.only().repairs.is_empty());
}

#[test]
fn a_namespace_that_this_apply_may_create_is_not_waited_for() {
    let scene = Scene::empty().create(SECRET, token_for("default"));
    assert_eq!(scene.outcome(), [WAIT]);
    let helm = scene.create("helm_release.r", json!({})).depends_on(SECRET, "helm_release.r");
    helm.finds(WARNING, "this apply may be what creates it");
}

#[test]
fn a_read_that_fails_the_plan_is_found_in_the_configuration() {
    let error =
        "Unable to fetch service account from Kubernetes: serviceaccounts\n\"default\" not found";
    let scene = Scene::new_namespace().provider("2.20.0").fails(error);
    let literal = scene.clone().block(DATA, |block| block.object = Some(account("default")));
    assert_eq!(literal.outcome(), [AHEAD]);
    assert_eq!(scene.clone().refers(DATA, NAMESPACE).outcome(), [AHEAD]);
    assert_eq!(scene.block(DATA, |block| block.object = Some(account("app"))).outcome(), SILENT);
}

#[test]
fn another_namespaces_wait_flag_does_not_count() {
    let other = "kubernetes_namespace.other";
    let waiting =
        json!({"metadata": [{"name": "other"}], "wait_for_default_service_account": true});
    assert_eq!(pod().create(other, waiting).refers(POD, other).outcome(), [AHEAD]);
}
