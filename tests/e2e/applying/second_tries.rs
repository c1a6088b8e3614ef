//! A webhook that is registered before its pods run.

use super::*;

const WAITING: &str = "waiting to try again";

/// The release `gate` refuses every ConfigMap `app` until the Secret `go` lets its pod start.
fn configure(project: &Project, app: &[Value], more: &str) {
    let source = json!([{"secretRef": {"name": "go"}}]);
    let gate = with(
        workload("Deployment", "gate", 1, "10m"),
        "/spec/template/spec/containers/0/envFrom",
        source,
    );
    let service = object(
        "v1",
        "Service",
        "gate",
        json!({"selector": {"app": "gate"}, "ports": [{"port": 8443}]}),
    );
    let registration = json!({
        "apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration",
        "metadata": {"name": "@NS@"},
        "webhooks": [{
            "name": "gate.lab.test", "admissionReviewVersions": ["v1"], "sideEffects": "None",
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "@NS@"}},
            "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"], "operations": ["CREATE"]}],
            "clientConfig": {"service": {"namespace": "@NS@", "name": "gate", "port": 8443}},
        }],
    });
    let gate = awaited(project, "gate", &[gate, service, registration], PATIENTLY, "")
        .replace("wait = true", "wait = false");
    let app = awaited(project, "app", app, PATIENTLY, "depends_on = [helm_release.gate]");
    project.write("main.tf", hcl![gate, app, more]);
}

/// Runs `args`, and lets the webhook come up once the first try has failed, after `meanwhile`.
fn race(project: &Project, args: &[&str], meanwhile: impl FnOnce()) -> Run {
    let mut running = project.start(args);
    until_it_says(&mut running, WAITING);
    meanwhile();
    project.create("secrets/go", json!({}));
    running.finish()
}

#[test]
fn the_rest_of_the_approved_plan_is_applied_once_the_webhook_answers() {
    let cluster = cluster_with_nodes();
    let project = project_on(&cluster);
    let once = r#"resource "terraform_data" "once" {
      provisioner "local-exec" { command = "echo >> ../runs" }
    }"#;
    project.write("main.tf", once);
    project.apply(&[]).exits(0);
    configure(&project, &[], &hcl![once, hcl::namespace()]);
    // The plan does not know where the failed install will lie.
    let literal = format!("namespace = \"{}\"", project.namespace);
    let by_id = "namespace = kubernetes_namespace_v1.team.id";
    project.write("main.tf", project.read("main.tf").replace(&literal, by_id));
    assert_eq!(project.read("main.tf").matches(by_id).count(), 2);
    project.terraform(&["plan", "-out=approved", "-replace=terraform_data.once"]).exits(0);

    let run = race(&project, &["apply", "--expect", "approved"], || {}).exits(0);
    let (report, totals) = (run.json(), json!({"add": 4, "change": 0, "destroy": 1}));
    assert_eq!(
        (&report["outcome"], &report["attempts"], &report["plan"]),
        (&json!("applied"), &json!(2), &totals)
    );
    assert_eq!((project.read("../runs").lines().count(), project.changes(&[])), (2, Vec::new()));
}

#[test]
fn there_is_no_second_try_after_an_edit_or_for_an_install_with_its_own_hooks() {
    let cluster = cluster_with_nodes();
    let project = project_on(&cluster).with_namespace();
    let edit = r#"resource "terraform_data" "edit" {
      provisioner "local-exec" { command = "cp late.yaml app/templates" }
      depends_on = [terraform_data.held]
    }"#;
    project.write("late.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: late}}");
    configure(&project, &[], &hcl![edit, held_step("")]);
    let mut running = project.start(&GO);
    preapply_tests::eventually("the failed install", || {
        crate::charts::records(&project).contains(&"app.v1 failed".into()).then_some(())
    });
    project.write("../go", "");
    until_it_says(&mut running, WAITING);
    let run = running.finish();
    failure(&run).mentions("a webhook did not answer").mentions("gate.lab.test");
    run.finding("plan-changed", "blocked").mentions("the chart of helm_release.app");
    assert!(cluster.get(&project.path("secrets/late")).is_none());

    let project = project_on(&cluster).with_namespace();
    configure(&project, &[hook("post-install")], "");
    let run = project.preapply(&GO).exits(FAILED);
    run.says("not tried again, because that would upgrade helm_release.app")
        .says("--adopt helm_release.app");
}
