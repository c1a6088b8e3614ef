use preapply_core::ObjectId;

use super::*;

#[test]
fn a_request_comes_from_the_limit_and_then_from_the_range() {
    let rule = json!({"type": "Container", "max": {"cpu": "1"}, "defaultRequest": {"cpu": "100m"}});
    let range: LimitRange = read(&json!({"spec": {"limits": [rule]}})).unwrap();
    let admitted =
        |container: Value| with_defaults(pod(json!({"containers": [container]})), [&range]);
    let used =
        |name, container| limits_of(&quota(name, "1"))[0].of_pod(&admitted(container)).to_string();
    assert_eq!(used("requests.cpu", json!({})), "100m");
    assert_eq!(used("limits.cpu", json!({})), "1");
    assert_eq!(used("requests.cpu", json!({"resources": {"limits": {"cpu": "500m"}}})), "500m");
    assert_eq!(pod_violation(&range, &admitted(asking("1"))), None);
    assert_eq!(
        pod_violation(&range, &admitted(asking("2"))).unwrap(),
        "the maximum cpu per Container is 1, but the request is 2"
    );
}

#[test]
fn a_stand_in_has_its_controllers_owner_and_claims_and_no_absent_account() {
    let mut set = object(
        "StatefulSet",
        1,
        "1",
        json!({"volumeClaimTemplates": [{"metadata": {"name": "data"}}]}),
    );
    set["spec"]["template"]["spec"]["serviceAccountName"] = json!("later");
    let id = ObjectId::new("apps/v1", "StatefulSet", Some("team"), "db");
    let stand_in = stand_in_pod(&id, &set, &["ServiceAccount"]).unwrap();
    assert_eq!(stand_in["metadata"]["ownerReferences"][0]["kind"], "StatefulSet");
    assert_eq!(stand_in["metadata"]["labels"]["statefulset.kubernetes.io/pod-name"], "db-0");
    assert_eq!(stand_in["spec"]["volumes"][0]["persistentVolumeClaim"]["claimName"], "data-db-0");
    assert_eq!(stand_in["spec"].get("serviceAccountName"), None);
}

#[test]
fn a_webhook_is_read_whatever_its_bundle_and_asked_by_its_selectors() {
    let webhook = json!({
        "clientConfig": {"caBundle": "to be injected", "service": {"namespace": "team", "name": "gate"}},
        "rules": [{"operations": ["*"], "apiGroups": [""], "resources": ["pods"]}],
        "namespaceSelector": {"matchExpressions": [{"key": "mesh", "operator": "Exists"}]},
    });
    let webhook = &webhooks_of(&json!({"webhooks": [webhook]}))[0];
    let is_asked = |plural, label: &str| {
        let (labels, home) = (&Labels::new(), Labels::from([(label.into(), String::new())]));
        intercepts(
            webhook,
            Intercepted {
                operation: "CREATE",
                group: "",
                plural,
                labels,
                namespace_labels: Some(&home),
            },
        )
    };
    assert_eq!(
        [is_asked("pods", "mesh"), is_asked("pods", "other"), is_asked("secrets", "mesh")],
        [true, false, false]
    );
    assert_eq!(service_of(webhook).unwrap().to_string(), "Service team/gate");
}

#[test]
fn a_pod_needs_only_the_volumes_that_it_mounts() {
    let mut web = object("Deployment", 1, "1", json!({}));
    let spec = &mut web["spec"]["template"]["spec"];
    spec["volumes"] = json!([{"name": "a", "secret": {"secretName": "used"}}, {"name": "b", "secret": {"secretName": "unused"}}]);
    spec["containers"][0]["volumeMounts"] = json!([{"name": "a"}]);
    spec["containers"][0]["envFrom"] =
        json!([{"configMapRef": {"name": "extra", "optional": true}}]);
    let found = needs("team", &Workload::read(&web).unwrap());
    let found = Vec::from_iter(found.iter().map(|it| (&*it.object.name, it.is_optional)));
    assert_eq!(found, [("extra", true), ("used", false)]);
}
