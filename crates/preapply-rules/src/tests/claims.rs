//! What other providers hold, delete or patch.

use preapply_providers::unstable::sensitive_names;

use super::prelude::*;

const BLOCKED: &str = "already-exists blocked";
const ADOPTED: &str = "already-exists repairable: adopt team/app";
const KUBECTL: &str = "kubectl_manifest.app";
const RELEASE: &str = "helm_release.shop";

fn adopting(live: Value) -> Scene {
    Scene::new()
        .live(in_team("ConfigMap", "app"), live)
        .create(CONFIG_MAP, named("app"))
        .adopt(CONFIG_MAP)
}

fn manifest(patch: Value) -> Value {
    json!({"api_version": "v1", "kind": "ConfigMap", "name": "app", "namespace": "team", "live_uid": "uid-app"}).with(patch)
}

#[test]
fn what_a_kubectl_manifest_holds_or_deletes_is_never_adopted() {
    let beside = |action, patch| adopting(json!({})).plan(KUBECTL, action, manifest(patch));
    beside(Action::Delete, json!({}))
        .finds("renamed blocked", "terraform state rm kubectl_manifest.app");
    beside(Action::Nothing, json!({})).finds(BLOCKED, "kubectl_manifest.app already holds it");
    beside(Action::Create, json!({"live_uid": null})).finds(BLOCKED, "declares it too");
    for (action, patch) in [
        (Action::Forget, json!({})),
        (Action::Delete, json!({"apply_only": true})),
        (Action::Delete, json!({"namespace": null})),
    ] {
        assert_eq!(beside(action, patch.clone()).outcome(), [ADOPTED], "{patch}");
    }
}

#[test]
fn what_a_release_holds_or_uninstalls_is_never_adopted() {
    let marks =
        json!({"meta.helm.sh/release-name": "shop", "meta.helm.sh/release-namespace": "charts"});
    let records = deployed(&[&in_team("ConfigMap", "app")]);
    let scene = adopting(json!({"metadata": {"annotations": marks}}))
        .history(ObjectId::release("charts", "shop"), records);
    let beside = |action, name| {
        scene.clone().plan(RELEASE, action, json!({"name": name, "namespace": "charts"}))
    };
    beside(Action::Delete, "shop")
        .finds("declared-twice blocked", "leaves the whole release installed");
    beside(Action::Update, "shop").finds(BLOCKED, "take it out of the chart");
    assert_eq!(beside(Action::Forget, "shop").outcome(), [ADOPTED]);
    assert_eq!(beside(Action::Delete, "other").outcome(), [ADOPTED]);

    let entry = json!({"attributes": {"name": "shop", "namespace": "charts"}});
    let left_out = scene.stored(RELEASE, "shop", entry).targeted();
    left_out.finds(BLOCKED, "helm_release.shop holds it");
    left_out.block(RELEASE, |_| {}).finds(BLOCKED, "already holds it");
}

#[test]
fn a_patch_is_no_hold() {
    let patched =
        adopting(json!({})).plan("kubernetes_config_map_v1_data.d", Action::Delete, named("app"));
    assert_eq!(patched.outcome(), [ADOPTED]);
}

#[test]
fn aws_auth_needs_its_exact_address() {
    let object = ObjectId::new("v1", "ConfigMap", Some("kube-system"), "aws-auth");
    let planned = named("aws-auth").meta(json!({"namespace": "kube-system"}));
    let scene = Scene::new().live(object, json!({})).create(CONFIG_MAP, planned);
    scene.clone().adopt("*").finds(BLOCKED, "no wildcard");
    scene
        .adopt(CONFIG_MAP)
        .finds("already-exists repairable: adopt kube-system/aws-auth", "locked out");
}

#[test]
fn two_urls_are_one_cluster_unless_something_tells_them_apart() {
    let system = ObjectId::namespace("kube-system");
    let twice = |uid: &str| {
        let scene = Scene::new_namespace().live(system.clone(), json!({}));
        let scene =
            scene.create(ACCOUNT, named("default")).via(alias("b"), Ok("https://other-name"));
        let scene = scene.live(system.clone(), json!({"metadata": {"uid": uid}}));
        scene.create("kubernetes_namespace.again", team_namespace()).skip(Rule::DeclaredTwice)
    };
    twice("uid-kube-system").finds("default-account-race blocked", "declares the same object");
    twice("another")
        .forbid(Query::Object(system.clone()))
        .finds("default-account-race blocked", "declares the same object");
    assert_eq!(
        twice("another").outcome(),
        ["default-account-race repairable: create team, await team/default"]
    );
}

#[test]
fn a_name_is_sensitive_where_the_plan_or_the_state_marks_it() {
    let shown =
        |scene: Scene| sensitive_names(&scene.to_plan(), &scene.to_state()).hide("team app");
    let marked = |marks: Value| {
        Scene::new()
            .create(SECRET, named("app"))
            .change(SECRET, |change| change.after_sensitive = marks)
    };
    assert_eq!(shown(marked(json!({"data": true, "metadata": [{}]}))), "team app");
    assert_eq!(shown(marked(json!({"metadata": [{"name": true}]}))), "team (sensitive value)");
    for whole in [json!({"metadata": true}), json!({"metadata": [true]})] {
        assert_eq!(shown(marked(whole)), "(sensitive value) (sensitive value)");
    }
    let stored = |attribute: &str| {
        let path = json!([{"type": "get_attr", "value": "metadata"}, {"type": "index", "value": {"value": 0, "type": "number"}}, {"type": "get_attr", "value": attribute}]);
        Scene::new()
            .stored(SECRET, "team/app", json!({"sensitive_attributes": [path]}))
            .fails("no plan")
    };
    assert_eq!(shown(stored("labels")), "team app");
    assert!(!shown(stored("name")).contains("app"));
}
