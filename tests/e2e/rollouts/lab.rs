//! What the lab plays in place of real nodes.

use preapply_tests::eventually;

use super::*;

#[test]
fn a_webhook_answers_on_loopback_for_as_long_as_its_pods_run() {
    let cluster = cluster_with_nodes();
    let project = Project::new(&cluster, Package::TERRAFORM, PROVIDER).unwrap().with_namespace();
    let home = &project.namespace;
    let spec = json!({"selector": {"app": "gate"}, "ports": [{"port": 8443}]});
    let service = project.create("services/gate", json!({"spec": spec}));
    assert!(service["spec"]["clusterIP"].as_str().unwrap().starts_with("127."));
    let webhook = json!({
        "name": "gate.lab.test", "admissionReviewVersions": ["v1"], "sideEffects": "None",
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": home}},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"], "operations": ["CREATE"]}],
        "clientConfig": {"service": {"namespace": home, "name": "gate", "port": 8443}},
    });
    let registrations = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";
    cluster.create(registrations, json!({"metadata": {"name": home}, "webhooks": [webhook]}));
    let write = || {
        let path = format!("{}?dryRun=All", project.path("configmaps"));
        cluster.request("POST", &path, Some(json!({"metadata": {"name": "a"}})))
    };
    let is_refused = || write().err().filter(|it| format!("{it:#}").contains("connection refused"));

    eventually("a refusal", is_refused);
    project
        .create("pods/gate", workload("Deployment", "gate", 1, "10m")["spec"]["template"].take());
    eventually("an answer", || write().ok());
    cluster.delete(&project.path("pods/gate"));
    eventually("another refusal", is_refused);
    cluster.delete(&format!("{registrations}/{home}"));
}
