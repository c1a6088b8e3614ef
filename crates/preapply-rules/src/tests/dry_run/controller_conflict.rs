use super::*;

const WEB: &str = "kubernetes_deployment_v1.web";
const WARNING: &str = "controller-conflict warning";

/// A new Deployment, which the server would store with `added`.
fn created(added: Value) -> Scene {
    let template = json!({"metadata": [{"labels": {"app": "web"}}], "spec": [{"container": [{"name": "web"}]}]});
    let pod =
        json!({"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "web"}]}});
    let planned = named("web").with(json!({"spec": [{"template": [template]}]}));
    let stored = json!({"spec": {"template": pod}}).with(added);
    Scene::new().with_dry_run().create(WEB, planned).tried(WEB, storing(stored))
}

#[test]
fn what_admission_adds_at_the_create_is_told_with_its_ignore_changes() {
    let stamped = created(json!({"metadata": {"annotations": {"a.test/by": "ci"}}}));
    stamped.finds(WARNING, r#"ignore_changes = [metadata[0].annotations["a.test/by"]]"#);
    let containers = json!({"containers": [{"name": "web"}, {"name": "proxy"}]});
    let injected = created(json!({"spec": {"template": {"spec": containers}}}));
    injected.finds(WARNING, "spec.template.spec.containers[proxy]");
    for scene in [
        created(json!({"metadata": {"annotations": {"deployment.kubernetes.io/revision": "1"}}})),
        stamped.clone().ignore_changes(WEB, &["metadata", "annotations", "a.test/by"]),
        stamped.clone().unknown(WEB, "annotations"),
        stamped.provider_ignores("^a.test/", "none"),
        injected.ignore_changes(WEB, &["spec", "template", "spec", "container"]),
    ] {
        assert_eq!(scene.outcome(), SILENT);
    }
}

#[test]
fn a_first_annotation_may_replace_those_that_kubernetes_keeps() {
    let web = ObjectId::new("apps/v1", "Deployment", Some("team"), "web");
    let replaced = |manager, key| {
        let stored = whole(&web, json!({"metadata": {"annotations": {"a.test/own": "x"}}}));
        Scene::new()
            .with_dry_run()
            .plan(WEB, UPDATE, named("web"))
            .edited(&web, manager, &["metadata", "annotations", key], json!("1"))
            .tried(WEB, storing(stored))
    };
    let revision = replaced("k3s", "deployment.kubernetes.io/revision");
    assert_eq!(revision.outcome(), SILENT);
    let key = "pv.kubernetes.io/bind-completed";
    assert_eq!(replaced("kube-controller-manager", key).outcome(), SILENT);
    replaced("operator", "a.test/by").finds(WARNING, "a.test/by");
}
