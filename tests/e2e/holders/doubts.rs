//! What else the apply does may soften a refusal, and must not hide it.

use preapply_tests::eventually;
use serde_json::{Value, json};

use super::blocks::{KUBERNETES, after, release};
use super::mixed_project;
use crate::charts::{HELM_3, KUBECTL};
use crate::support::{Scenario, hcl, resource};

const UPSTREAM: &str = r#"
resource "archive_file" "chart" {
  type        = "zip"
  source_dir  = "list"
  output_path = "list.zip"
}
resource "terraform_data" "script" {
  provisioner "local-exec" { command = "true" }
}
resource "terraform_data" "late" { input = { key = "value" } }
"#;

fn pod(name: &str, more: &str) -> String {
    let spec = "spec {\n container {\n name = \"shop\"\n image = \"shop:1\"\n }\n }";
    let block = resource(&format!("pod_v1.{name}"), name).with("target_state = [\"Pending\"]");
    block.with(spec).with(more).to_string()
}

/// Its annotations are above the server's limit, whatever its data is.
fn bulky_secret(data: &str) -> String {
    let annotations = r#"annotations = { padding = format("%270000s", "") }"#;
    resource("secret_v1.bulky", "bulky").metadata(annotations).with(data).to_string()
}

fn service(node_port: &Value) -> String {
    let port = format!("port {{\n port = 80\n node_port = {node_port}\n }}");
    resource("service_v1.heir", "heir")
        .with(&format!("spec {{\n type = \"NodePort\"\n {port}\n }}"))
        .to_string()
}

#[test]
fn a_refusal_is_a_warning_behind_a_doubt() {
    let entrance = json!({
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"name": "entrance"},
        "spec": {"type": "NodePort", "ports": [{"port": 80}]},
    });
    let owner = release("owner", &[entrance], "");
    let p = mixed_project(&hcl![KUBERNETES, owner]);
    p.apply(&[]).exits(0);
    let heir = service(&p.live("services/entrance")["spec"]["ports"][0]["nodePort"]);
    let enforce = json!({"pod-security.kubernetes.io/enforce": "restricted"});
    p.cluster.patch(&p.path(""), json!({"metadata": {"labels": enforce}}));
    let containers = json!([{"name": "probe", "image": "probe:1"}]);
    let probe = json!({"metadata": {"name": "probe"}, "spec": {"containers": containers}});
    eventually("admission to learn of the label", || {
        p.cluster.request("POST", &p.path("pods?dryRun=All"), Some(probe.clone())).err()
    });
    let refused = ["kubernetes_pod_v1.a", "kubernetes_pod_v1.b", "kubernetes_secret_v1.bulky"];

    p.write("main.tf", hcl![owner, heir, pod("a", ""), pod("b", ""), bulky_secret("")]);
    let certain = [&refused[..], &["kubernetes_service_v1.heir"]].concat();
    p.report(&["check"]).exits(3).reports("refused", "blocked", &certain);

    let doubtful = hcl![
        UPSTREAM,
        heir,
        pod("a", &after("archive_file.chart")),
        pod("b", &after("terraform_data.script")),
        bulky_secret("data = terraform_data.late.output"),
    ];
    p.write("main.tf", doubtful);
    p.init_with(&[("hashicorp/helm", HELM_3), KUBECTL, ("hashicorp/archive", "2.8.0")]);
    // No value of its data makes the Secret's annotations shorter.
    let warned = p.report(&["check"]).exits(3).reports("refused", "blocked", &refused[2..]);
    // Nothing orders the uninstall before the Service that wants its port.
    warned.reports("refused", "warning", &[refused[0], refused[1], "kubernetes_service_v1.heir"]);
    let failed = p.apply(&[]).exits(1).says("metadata.annotations: Too long");
    assert_eq!(failed.stderr.matches("violates PodSecurity").count(), 2, "{failed}");
}
