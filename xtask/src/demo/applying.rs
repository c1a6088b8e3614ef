//! Failures that only the apply can show: a crash under `atomic`, and a race with a webhook.

use std::path::Path;

use anyhow::{Result, ensure};
use preapply_tests::{Cluster, KUBERNETES, PROVIDER, Package, Project};

use super::{show, with_colours};

const GO: [&str; 2] = ["apply", "--auto-approve"];

const CRASHING: &str = r#"resource "helm_release" "shop" {
  name      = "shop"
  namespace = "shop"
  chart     = "./shop"
  atomic    = true
  timeout   = 10
}
"#;

const RACING: &str = r#"resource "helm_release" "gate" {
  name      = "gate"
  namespace = "shop"
  chart     = "./gate"
  wait      = false
}

resource "kubernetes_config_map_v1" "settings" {
  metadata {
    name      = "settings"
    namespace = "shop"
  }
  depends_on = [helm_release.gate]
}
"#;

const DEPLOYMENT: &str = r#"apiVersion: apps/v1
kind: Deployment
metadata: {name: "{{ .Release.Name }}"}
spec:
  selector: {matchLabels: {app: "{{ .Release.Name }}"}}
  template:
    metadata: {labels: {app: "{{ .Release.Name }}"}}
    spec: {containers: [{name: main, image: "IMAGE"}]}
"#;

const WEBHOOK: &str = r#"{apiVersion: v1, kind: Service, metadata: {name: gate}, spec: {selector: {app: gate}, ports: [{port: 8443}]}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: gate}
webhooks:
  - name: gate.shop.example
    admissionReviewVersions: [v1]
    sideEffects: None
    rules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE]}]
    clientConfig: {service: {namespace: shop, name: gate, port: 8443}}
"#;

pub(super) fn run(preapply: &Path) -> Result<()> {
    println!("\nStarting a cluster with simulated nodes.");
    let cluster = Cluster::start_with_nodes(KUBERNETES)?;
    cluster.create_namespace("shop");
    let project = with_colours(Project::new(&cluster, Package::TERRAFORM, PROVIDER)?);
    let connection = format!("kubernetes = {{ config_path = {:?} }}", cluster.kubeconfig);
    project.write("helm.tf", format!("provider \"helm\" {{\n  {connection}\n}}\n"));
    for (chart, image) in [("shop", "crash:1"), ("gate", "slow:1")] {
        project.write(
            &format!("{chart}/Chart.yaml"),
            format!("{{apiVersion: v2, name: {chart}, version: 1.0.0}}"),
        );
        project.write(
            &format!("{chart}/templates/deployment.yaml"),
            DEPLOYMENT.replace("IMAGE", image),
        );
    }
    project.write("gate/templates/webhook.yaml", WEBHOOK);
    project.write("main.tf", [CRASHING, RACING].concat());
    project.init_with(&[("hashicorp/helm", "3.1.2")]);

    println!(
        "\n11. This release crashes, and `atomic` removes its pods. Terraform reports only a timeout.\n"
    );
    print!("{CRASHING}");
    project.write("main.tf", CRASHING);
    show(&project, "preapply", preapply, &[&GO[..], &["--logs"]].concat(), 4)?;

    println!(
        "\n12. This webhook is registered before its pod runs. preapply waits for it, and goes on.\n"
    );
    print!("{RACING}");
    project.write("main.tf", RACING);
    show(&project, "preapply", preapply, &GO, 0)?;
    let settings = cluster.get("/api/v1/namespaces/shop/configmaps/settings");
    ensure!(settings.is_some(), "the second try did not create the ConfigMap");
    Ok(())
}
