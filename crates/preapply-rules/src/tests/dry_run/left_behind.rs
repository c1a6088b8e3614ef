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

const WEB: &str = "kubernetes_deployment_v1.web";

fn web() -> ObjectId {
    ObjectId::new("apps/v1", "Deployment", Some("team"), "web")
}

fn running(pod: Value) -> Value {
    let pod = json!({"containers": [{"name": "c"}]}).with(pod);
    whole(&web(), json!({"spec": {"replicas": 1, "template": {"spec": pod}}}))
}

fn reading(key: Value) -> Value {
    let from = json!({"secretKeyRef": json!({"name": "login", "key": "word"}).with(key)});
    running(json!({"containers": [{"name": "c", "env": [{"name": "A", "valueFrom": from}]}]}))
}

fn with_login(action: Action) -> Scene {
    let scene = Scene::new().with_dry_run().plan(SECRET, action, named("login"));
    scene
        .live(in_team("Secret", "login"), json!({"data": {"word": ""}}))
        .live(web(), reading(json!({})))
}

#[test]
fn a_workload_that_stays_needs_its_secret_its_key_and_its_account() {
    with_login(Action::Delete)
        .finds(WARNING, "Secret team/login, which the pods of Deployment team/web");
    let keeping =
        |key: &str| with_login(UPDATE).tried(SECRET, storing(json!({"data": {key: "b"}})));
    keeping("phrase").finds(WARNING, "the key word of Secret team/login");
    assert_eq!(keeping("word").outcome(), SILENT);

    let scene = Scene::new().with_dry_run().live(account("app"), json!({}));
    let scene = scene.plan("kubernetes_service_account_v1.a", Action::Delete, named("app"));
    assert_eq!(scene.clone().live(web(), running(json!({}))).outcome(), SILENT);
    scene.live(web(), running(json!({"serviceAccountName": "app"}))).finds(WARNING, "team/app");
}

#[test]
fn a_workload_that_goes_moves_off_or_can_do_without_is_not_left_behind() {
    let deleting = || with_login(Action::Delete);
    let updating = |new| deleting().plan(WEB, UPDATE, named("web")).tried(WEB, storing(new));
    for scene in [
        deleting().plan(WEB, Action::Delete, named("web")),
        updating(running(json!({}))),
        deleting().live(web(), reading(json!({"optional": true}))),
        deleting().live(web(), json!({"spec": {"replicas": 0}})),
        with_login(REPLACE).tried(SECRET, storing(json!({"data": {"word": ""}}))),
    ] {
        assert_eq!(scene.outcome(), SILENT);
    }
    updating(reading(json!({}))).finds(WARNING, "Deployment team/web");
}

#[test]
fn running_pods_fail_a_stricter_pod_security_level() {
    let labelling = |level: &str, warnings: &[&str]| {
        let labels = json!({"pod-security.kubernetes.io/enforce": level});
        let mut answer = reply("patch", "namespaces", 200, json!({"metadata": {"labels": labels}}));
        answer.warnings.extend(warnings.iter().map(|&it| it.into()));
        let scene = Scene::new().with_dry_run().plan(NAMESPACE, UPDATE, team_namespace());
        scene.tried(NAMESPACE, Tried::Replied(answer).into()).live(web(), running(json!({})))
    };
    let violate = "existing pods in namespace \"team\" violate the new PodSecurity enforce level";
    labelling("restricted", &[violate]).finds(WARNING, "runAsNonRoot");
    labelling("baseline", &[violate, "web-1-a: forbidden sysctls"])
        .finds(WARNING, "forbidden sysctls");
    let going = labelling("restricted", &[violate]).plan(WEB, Action::Delete, named("web"));
    // Its old pods stay for now, but the next ones pass.
    let mended = running(json!({"hostname": "new"})).with(json!({"spec": {"paused": true}}));
    let mended = labelling("baseline", &[violate, "web-1-a: forbidden sysctls"])
        .plan(WEB, UPDATE, named("web"))
        .tried(WEB, storing(mended));
    for scene in [labelling("restricted", &[]), labelling("baseline", &[violate]), going, mended] {
        assert_eq!(scene.outcome(), SILENT);
    }
}

#[test]
fn custom_objects_stay_while_their_operator_goes() {
    let rbac = |kind, name| ObjectId::new("rbac.authorization.k8s.io/v1", kind, None, name);
    let ledger = ObjectId::new("a.test/v1", "Ledger", Some("team"), "books");
    let role = |resource: &str| json!({"rules": [{"apiGroups": ["a.test"], "resources": [resource], "verbs": ["update"]}]});
    let subject = json!({"kind": "ServiceAccount", "namespace": "team", "name": "app"});
    let binding = json!({"subjects": [subject], "roleRef": {"kind": "ClusterRole", "name": "r"}});
    let scene = Scene::new()
        .with_dry_run()
        .plan(WEB, Action::Delete, named("web"))
        .live(web(), running(json!({"serviceAccountName": "app"})))
        .live(rbac("ClusterRoleBinding", "b"), binding)
        .live(rbac("ClusterRole", "r"), role("ledgers/status"))
        .live(ledger.clone(), json!({}));
    scene.finds(WARNING, "looks after Ledger team/books");
    for scene in [
        scene.clone().absent(ledger.clone()),
        scene.clone().plan("kubectl_manifest.l", Action::Delete, kubectl(&ledger)),
        scene.clone().live(rbac("ClusterRole", "r"), role("ledgers")),
        scene.clone().live(rbac("ClusterRole", "second"), role("ledgers/status")),
        scene.plan(WEB, REPLACE, named("web")),
    ] {
        assert_eq!(scene.outcome(), SILENT);
    }
}
