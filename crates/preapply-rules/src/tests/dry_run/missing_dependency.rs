use super::*;

const WARNING: &str = "missing-dependency warning";
const SERVER: &str = "kubernetes_deployment_v1.guard";
const WEBHOOK: &str = "kubectl_manifest.webhook";
const WIDGET: &str = "kubectl_manifest.widget";

fn guard() -> ObjectId {
    ObjectId::new("apps/v1", "Deployment", Some("team"), "guard")
}

fn workload() -> Value {
    let (labels, pod) = (json!({"app": "guard"}), json!({"containers": [{"name": "guard"}]}));
    let template = json!({"metadata": {"labels": labels}, "spec": pod});
    whole(&guard(), json!({"spec": {"selector": {"matchLabels": labels}, "template": template}}))
}

/// A webhook, its server and a ConfigMap that it is asked about, all new and in no order.
fn installing(webhook: Value) -> Scene {
    let service = in_team("Service", "guard");
    Scene::new()
        .with_dry_run()
        .live(service.clone(), whole(&service, json!({"spec": {"selector": {"app": "guard"}}})))
        .create(SERVER, named("guard").with(json!({"wait_for_rollout": true})))
        .tried(SERVER, storing(workload()))
        .create(WEBHOOK, kubectl(&validator()))
        .tried(WEBHOOK, storing(whole(&validator(), guarding(webhook))))
        .create(CONFIG_MAP, named("c"))
}

/// An object whose finalizer `manager` has set, and the Deployment `guard`, both going in no order.
fn removing(manager: &str) -> Scene {
    let widget = ObjectId::new("example.com/v1", "Widget", Some("team"), "w");
    let fields = json!({"f:metadata": {"f:finalizers": {"v:\"example.com/clean-up\"": {}}}});
    let metadata = json!({
        "finalizers": ["example.com/clean-up"],
        "managedFields": [{"manager": manager, "operation": "Update", "fieldsV1": fields}],
    });
    Scene::new()
        .with_dry_run()
        .live(guard(), workload())
        .plan(SERVER, Action::Delete, named("guard"))
        .live(widget.clone(), json!({"metadata": metadata}))
        .plan(WIDGET, Action::Delete, kubectl(&widget).with(json!({"wait": true})))
}

#[test]
fn a_write_may_meet_a_webhook_whose_pods_are_not_up() {
    installing(json!({})).finds(WARNING, &format!("depends_on = [{SERVER}]"));
    let hasty = installing(json!({})).depends_on(CONFIG_MAP, SERVER);
    let hasty = hasty.change(SERVER, |it| it.after["wait_for_rollout"] = false.into());
    hasty.finds(WARNING, "A depends_on alone does not");
}

#[test]
fn one_webhook_is_one_finding_with_each_dependency_that_is_missing() {
    let [second, third] = ["kubernetes_config_map.d", "kubernetes_config_map.e"];
    let scene = installing(json!({})).create(second, named("d")).create(third, named("e"));
    scene.finds(WARNING, &format!("The same goes for {second} and {third}."));
    let hasty = scene.depends_on(second, SERVER);
    let help =
        hasty.change(SERVER, |it| it.after["wait_for_rollout"] = false.into()).only().finding.help;
    assert!(help.contains(CONFIG_MAP) && help.contains(third) && !help.contains(second), "{help}");
}

#[test]
fn any_order_that_closes_the_gap_will_do() {
    for (later, earlier) in [(CONFIG_MAP, SERVER), (WEBHOOK, SERVER), (WEBHOOK, CONFIG_MAP)] {
        let scene = installing(json!({})).depends_on(later, earlier);
        assert_eq!(scene.outcome(), SILENT, "{later} after {earlier}");
    }
}

#[test]
fn a_webhook_that_fails_open_is_not_asked_or_answers_already_needs_no_order() {
    let status = json!({"conditions": [{"type": "Ready", "status": "True"}]});
    let ready = json!({"metadata": {"labels": {"app": "guard"}}, "spec": {"containers": [{}]}, "status": status});
    for scene in [
        installing(json!({"failurePolicy": "Ignore"})),
        installing(json!({"rules": [{"resources": ["secrets"]}]})),
        installing(json!({"namespaceSelector": {"matchLabels": {"guarded": "yes"}}})),
        installing(json!({})).live(in_team("Pod", "old"), ready),
    ] {
        assert_eq!(scene.outcome(), SILENT);
    }
}

#[test]
fn a_controller_must_outlast_the_objects_that_it_finalizes() {
    removing("guard").finds(WARNING, "apply of its own");
    let declared = removing("guard").block(SERVER, |_| {}).block(WIDGET, |_| {});
    declared.finds(WARNING, &format!("depends_on = [{SERVER}]"));
    assert_eq!(declared.depends_on(WIDGET, SERVER).outcome(), SILENT);
    assert_eq!(removing("another-operator").outcome(), SILENT);
}
