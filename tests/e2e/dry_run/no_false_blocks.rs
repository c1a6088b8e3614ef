//! What cannot be known, or what the same apply lifts, is no refusal. Each apply here succeeds.

use serde_json::json;

use super::*;
use crate::support::hcl::{MANAGED_NAMESPACE, namespace};
use crate::support::{Stub, hcl, project, project_with_namespace, resource};

#[test]
fn what_cannot_be_made_up_is_unchecked() {
    let project = project_with_namespace();
    let tls = "type = \"kubernetes.io/tls\"";
    let pair = r#"{ "tls.crt" = "a", "tls.key" = "b" }"#;
    let ports = "spec {\n dynamic \"port\" {\n for_each = terraform_data.ports.output\n \
                 content { port = port.value }\n }\n }";
    project.configure(hcl![
        "resource \"terraform_data\" \"ports\" { input = [80] }",
        format!("resource \"terraform_data\" \"pair\" {{ input = {pair} }}"),
        resource("service_v1.port", "a")
            .with("spec {\n port { port = terraform_data.ports.output[0] }\n }"),
        resource("service_v1.block", "b").with(ports),
        resource("secret_v1.computed", "a").with(tls).with("data = terraform_data.pair.output"),
        resource("secret_v1.unwritten", "b")
            .with(tls)
            .with(&format!("data_wo = {pair}\n data_wo_revision = 1")),
        resource("config_map_v1.random", "c-${uuid()}"),
        manifest(
            "later",
            "v1",
            "ConfigMap",
            json!({"data": {"a": "${terraform_data.pair.id}"}}),
            ""
        ),
        resource("config_map_v1.known", "known"),
    ]);
    let run = project.report(&["check", "--strict"]).finds_nothing();
    let reasons = unchecked(&run);
    for (address, words) in
        [("secret_v1.unwritten", "write-only data_wo"), ("config_map_v1.random", "metadata.name")]
    {
        assert!(reasons[address].contains(words), "{reasons:#?}");
    }
    assert_eq!(run.json()["checked"], 5, "{reasons:#?}");
    project.apply(&[]).exits(0);
}

#[test]
fn what_an_earlier_step_lifts_is_unchecked() {
    let project = project();
    let level =
        |level| namespace().metadata(&format!("labels = {{ \"{ENFORCE}\" = \"{level}\" }}"));
    let here = |address, name| resource(address, name).namespace(MANAGED_NAMESPACE);
    // The cluster is shared, and no other test asks for a node port.
    let port = "spec {\n type = \"NodePort\"\n port {\n port = 80\n node_port = 30011\n }\n }";
    project.configure(hcl![level("restricted"), here("service_v1.s", "old").with(port)]);
    project.apply(&[]).exits(0);
    let script = "kubectl create namespace @NS@-scripted";
    let kubectl = preapply_tests::Package::KUBECTL.program().unwrap();
    project.sandbox.script("bin/kubectl", &format!("exec '{}' \"$@\"", kubectl.display()));
    project.write("main.tf", hcl![
        level("privileged"),
        here("service_v1.s", "new").with(port),
        here("pod_v1.root", "a").with(&pod("")),
        here("service_account_v1.robot", "robot"),
        here("pod_v1.robot", "b").with(&pod("service_account_name = kubernetes_service_account_v1.robot.metadata[0].name")),
        here("config_map_v1.c", "c").with("lifecycle { ignore_changes = [data] }"),
        here("config_map_v1_data.d", "${kubernetes_config_map_v1.c.metadata[0].name}").with("data = { a = \"b\" }"),
        format!("resource \"terraform_data\" \"script\" {{\n provisioner \"local-exec\" {{ command = \"{script}\" }}\n}}"),
        resource("config_map_v1.scripted", "a").namespace("@NS@-scripted").with("depends_on = [terraform_data.script]"),
    ]);
    let run = project.report(&["check", "--strict"]).finds_nothing();
    let lifted = ["config_map_v1_data.d", "pod_v1.robot", "pod_v1.root", "service_v1.s"];
    assert_eq!(unchecked(&run).into_keys().collect::<Vec<_>>(), lifted);
    project.apply(&[]).exits(0);
}

#[test]
fn an_object_in_a_new_namespace_is_still_validated() {
    let project = project();
    let here = |address, name| resource(address, name).namespace(MANAGED_NAMESPACE);
    let inside = |mut fields: Value| {
        fields["metadata"]["namespace"] = json!(MANAGED_NAMESPACE);
        fields
    };
    let by_id = "${kubernetes_namespace_v1.team.id}";
    let fine = hcl![
        namespace(),
        // As in most modules: an attribute that the provider can compute, left to a variable.
        "variable \"data\" { default = null }",
        here("secret_v1.fine", "fine").with("data = var.data"),
        resource("config_map_v1.by_id", "b").namespace(by_id),
        manifest("m", "v1", "ConfigMap", inside(json!({"data": {"a": "b"}})), ""),
    ];
    let ports = inside(json!({"spec": {"ports": [{"port": 80}, {"port": 81}]}}));
    project.configure(hcl![
        fine,
        here("service_v1.s", "a").with(UNNAMED_PORTS),
        resource("service_v1.by_id", "b").namespace(by_id).with(UNNAMED_PORTS),
        manifest("s", "v1", "Service", ports, ""),
    ]);
    let invalid = ["service_v1.s", "service_v1.by_id", "manifest.s"]
        .map(|at| (at, "refused blocked", "spec.ports[0].name"));
    assert_findings(&project.report(&["check"]).exits(3), &invalid);
    assert!(!project.namespace_exists());

    project.write("main.tf", fine);
    assert_eq!(project.report(&["check"]).finds_nothing().json()["checked"], 4);
    project.apply(&[]).exits(0);
}

#[test]
fn a_server_that_will_not_do_a_dry_run_leaves_the_write_unchecked() {
    // Since 1.22 no API takes a new webhook with side effects, so a proxy plays one.
    let project = project_with_namespace();
    let cluster = project.cluster;
    let proxy = Stub::start(move |exchange| {
        if exchange.method == "GET" {
            exchange.forward(cluster)
        } else {
            exchange.fail(400, "admission webhook \"old.test\" does not support dry run")
        }
    });
    project.configure(hcl![resource("config_map_v1.c", "c")]);
    let kubeconfig = project.kubeconfig(json!({"server": proxy.url()}), json!({}));
    let run = project.report(&["check", "--strict", "--kubeconfig", &kubeconfig]).finds_nothing();
    assert!(unchecked(&run)["config_map_v1.c"].contains("dry run"), "{run}");
    project.converges(&[]);
}
