//! Real applies that fail, and what preapply makes of each.

mod applying;

use std::env;
use std::io::{IsTerminal, stdout};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use preapply_tests::{Cluster, KUBERNETES, PROVIDER, Package, Project};

const CONFIGURATION: &str = r#"resource "kubernetes_service_account_v1" "default" {
  metadata {
    name      = "default"
    namespace = "shop"
  }
  image_pull_secret {
    name = "registry"
  }
}
"#;

const REFUSED: &str = r#"resource "kubernetes_service_v1" "shop" {
  metadata {
    name      = "shop"
    namespace = "shop"
  }
  spec {
    port { port = 80 }
    port { port = 81 }
  }
}
"#;

const CUSTOM: &str = r#"resource "kubernetes_manifest" "crd" {
  manifest = {
    apiVersion = "apiextensions.k8s.io/v1"
    kind       = "CustomResourceDefinition"
    metadata   = { name = "ledgers.shop.example" }
    spec = {
      group = "shop.example"
      scope = "Namespaced"
      names = { kind = "Ledger", plural = "ledgers" }
      versions = [{
        name   = "v1", served = true, storage = true
        schema = { openAPIV3Schema = { type = "object", properties = { size = { type = "string" } } } }
      }]
    }
  }
}

resource "kubernetes_manifest" "books" {
  manifest = {
    apiVersion = "shop.example/v1"
    kind       = "Ledger"
    metadata   = { name = "books", namespace = "shop" }
    size       = "small"
  }
}
"#;

const RELEASE: &str = r#"provider "helm" {
  kubernetes = { config_path = "KUBECONFIG" }
}

resource "helm_release" "web" {
  name      = "web"
  namespace = "shop"
  chart     = "./web"
  values    = ["VALUES"]
  wait      = false
}
"#;

const TEMPLATES: &str = r#"apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: "nginx:{{ .Values.tag }}"}]}
{{- if .Values.banner }}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: banner}, data: {text: Sale}}
{{- end }}
"#;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Show this `preapply`, such as an installed one, and not the checkout's
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let preapply = crate::shell::preapply(arguments.binary.as_deref())?;
    println!("Starting Kubernetes {KUBERNETES} on loopback. Your own kubeconfig is not used.");
    let cluster = Cluster::start(KUBERNETES)?;
    cluster.create_namespace("shop");
    let project = with_colours(Project::new(&cluster, Package::TERRAFORM, PROVIDER)?);
    project.write("main.tf", CONFIGURATION);
    project.write("variables.tf", validated_variables());
    project.init();
    let mut apply = vec!["apply", "-auto-approve"];
    if !stdout().is_terminal() || env::var_os("NO_COLOR").is_some() {
        apply.push("-no-color");
    }

    println!("\n1. We want an image pull secret on a namespace's default account.\n");
    print!("{CONFIGURATION}");
    println!("\n2. The apply fails, because Kubernetes has made that account already.");
    show(&project, "terraform", &project.engine, &apply, 1)?;
    println!("\n3. preapply finds the collision, and adopts the account into the state.");
    show(&project, "preapply", &preapply, &["repair"], 0)?;
    println!("\n4. The same apply passes.");
    show(&project, "terraform", &project.engine, &apply, 0)?;

    let account = cluster.get("/api/v1/namespaces/shop/serviceaccounts/default");
    let secrets = &account.unwrap_or_default()["imagePullSecrets"];
    ensure!(secrets[0]["name"] == "registry", "the apply did not reach the cluster");
    println!("\nThe live account now has imagePullSecrets: {secrets}");

    println!(
        "\n5. This Service plans cleanly, and the server will refuse it. preapply asks first.\n"
    );
    print!("{REFUSED}");
    project.write("next.tf", REFUSED);
    show(&project, "preapply", &preapply, &["check"], 3)?;

    println!("\n6. A CRD and a resource of its kind cannot even be planned together.\n");
    print!("{CUSTOM}");
    project.write("next.tf", CUSTOM);
    show(&project, "terraform", &project.engine, &apply, 1)?;
    println!("\n7. preapply applies the CRD first, and the same apply passes.");
    show(&project, "preapply", &preapply, &["repair", "--apply-first"], 0)?;
    show(&project, "terraform", &project.engine, &apply, 0)?;
    let ledger = cluster.get("/apis/shop.example/v1/namespaces/shop/ledgers/books");
    ensure!(ledger.is_some(), "the apply did not create the ledger");
    release(&project, &preapply)?;
    drop(project);
    drop(cluster);
    applying::run(&preapply)
}

fn with_colours(mut project: Project<'_>) -> Project<'_> {
    for name in ["TERM", "NO_COLOR"] {
        project.env.extend(env::var_os(name).map(|value| (name, value)));
    }
    project
}

/// As most modules have. Terraform lists their checks in another order at each `state pull`.
fn validated_variables() -> String {
    let variable = |n| {
        format!(
            "variable \"size_{n}\" {{\n  default = 1\n  validation {{\n    condition     = \
             var.size_{n} > 0\n    error_message = \"Too small.\"\n  }}\n}}\n"
        )
    };
    (0..8).map(variable).collect()
}

fn release(project: &Project, preapply: &Path) -> Result<()> {
    let configure = |values: &str| {
        let kubeconfig = project.cluster.kubeconfig.display().to_string();
        project.write(
            "release.tf",
            RELEASE.replace("KUBECONFIG", &kubeconfig).replace("VALUES", values),
        )
    };
    project.write("web/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}");
    project.write("web/templates/all.yaml", TEMPLATES);
    configure("{tag: '1.27', banner: true}");
    project.init_with(&[("hashicorp/helm", "3.1.2")]);
    project.apply(&[]).exits(0);

    println!("\n8. For an upgrade, a plan shows only new values. preapply shows the objects.");
    configure("{tag: '1.28', banner: false}");
    show(project, "preapply", preapply, &["check", "--diff"], 0)?;
    project.apply(&[]).exits(0);

    println!("\n9. After that apply, someone deletes the Deployment. The plan does not notice.");
    let web = "/apis/apps/v1/namespaces/shop/deployments/web";
    project.cluster.delete(web);
    show(project, "preapply", preapply, &["check"], 0)?;
    println!("\n10. preapply has the next apply send the release again.");
    show(project, "preapply", preapply, &["repair", "--reconcile", "helm_release.web"], 0)?;
    project.apply(&[]).exits(0);
    ensure!(project.cluster.get(web).is_some(), "the apply did not bring the Deployment back");
    println!("\nAfter the apply, the Deployment is back.");
    Ok(())
}

fn show(project: &Project, name: &str, program: &Path, args: &[&str], code: i32) -> Result<()> {
    println!("\n$ {name} {}", args.join(" "));
    let status = project.command(program).args(args).status()?;
    ensure!(status.code() == Some(code), "{name} was to exit with {code}, but gave {status}");
    Ok(())
}
