use super::*;

const WARNING: &str = "left-behind warning";

fn deleting(name: &str) -> Scene {
    let scene = Scene::new().with_dry_run().live(in_team("Service", name), json!({}));
    scene.plan(SERVICE, Action::Delete, named(name))
}

#[test]
fn a_webhook_that_outlives_its_service_is_a_warning() {
    let scene = deleting("guard").live(validator(), guarding(json!({})));
    scene.finds(WARNING, "refuse the writes to configmaps");
    scene.finds(WARNING, "kubectl delete validatingwebhookconfiguration");
}

#[test]
fn a_service_goes_with_its_namespace() {
    let scene = Scene::new().with_dry_run().plan(NAMESPACE, Action::Delete, team_namespace());
    assert_eq!(scene.outcome(), SILENT);
    scene.live(validator(), guarding(json!({}))).finds(WARNING, "deletes Service team/guard");
}

#[test]
fn an_api_service_that_outlives_its_service_is_a_warning() {
    let api = ObjectId::new("apiregistration.k8s.io/v1", "APIService", None, "v1.metrics.test");
    let spec = json!({"group": "metrics.test", "service": {"namespace": "team", "name": "guard"}});
    let registered = |scene: Scene| scene.live(api.clone(), json!({"spec": spec}));
    registered(deleting("guard")).finds(WARNING, "metrics.test will not answer");
    assert_eq!(registered(deleting("other")).outcome(), SILENT);
}

#[test]
fn a_webhook_that_fails_open_goes_too_or_keeps_its_service_is_left_alone() {
    let guarded = |name| deleting(name).live(validator(), guarding(json!({})));
    let owner = json!({"apiVersion": "v1", "kind": "Service", "name": "guard", "uid": "uid-guard"});
    for scene in [
        deleting("guard").live(validator(), guarding(json!({"failurePolicy": "Ignore"}))),
        guarded("guard").plan("kubectl_manifest.w", Action::Delete, kubectl(&validator())),
        guarded("guard").live(validator(), json!({"metadata": {"ownerReferences": [owner]}})),
        guarded("guard").plan(SERVICE, REPLACE, named("guard")),
        guarded("other"),
    ] {
        assert_eq!(scene.outcome(), SILENT);
    }
}
