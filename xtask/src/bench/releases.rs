//! Healthy releases, and one large upgrade.

use std::process::Command;

use anyhow::Result;
use preapply_tests::{PROVIDER, Package, Project};

use super::report::Comparison;
use super::site::{Round, Site, namespace};

/// Each of its rounds makes three objects.
pub(super) const TEMPLATES: &str = r#"{{- range until (int .Values.rounds) }}
{{- $name := printf "%s-%d" $.Release.Name . }}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ $name }} }, data: {tag: "{{ $.Values.tag }}"}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: {{ $name }} }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ $name }} }
spec:
  replicas: 0
  selector: {matchLabels: {app: {{ $name }} }}
  template:
    metadata: {labels: {app: {{ $name }} }}
    spec: {containers: [{name: web, image: "web:{{ $.Values.tag }}"}]}
{{- end }}
"#;

pub(super) fn healthy(site: &Site) -> Result<Comparison> {
    let count = (site.size / 25).max(1);
    let project = installed(site, "small", count, 10)?;
    let ours = |round| {
        site.measure(round, site.preapply(&["check", "-v", "--strict", "-C"]).arg(&project.dir))
    };
    let samples = site.compare(site.long_runs(), ours, |round| {
        let plan = site.measure(
            round,
            &mut terraform(&project, &["plan", "-out=tfplan", "-detailed-exitcode"]),
        )?;
        Ok(plan.then(site.measure(round, &mut terraform(&project, &["show", "-json", "tfplan"]))?))
    })?;
    let work = format!("`check` of {count} healthy releases of 30 objects");
    Ok(Comparison::new(work, "`terraform plan` and `show`", samples).slower_by_at_most(1.2))
}

pub(super) fn upgrade(site: &Site) -> Result<Comparison> {
    let rounds = (site.size / 5).max(1);
    let project = installed(site, "large", 1, rounds)?;
    configure(&project, "large", 1, rounds, 2);
    let (home, values) = (namespace(0), format!("rounds={rounds},tag=2"));
    let helm = |args: &[&str]| {
        let mut helm = project.command(Package::HELM.program()?);
        helm.args(args).args(["large-0", "./chart", "--namespace", &home, "--set", &values]);
        anyhow::Ok(helm)
    };
    let rendered = project
        .write("../rendered.yaml", String::from_utf8(helm(&["template"])?.output()?.stdout)?);
    let ours = |round| {
        site.measure(round, site.preapply(&["check", "-v", "--diff", "-C"]).arg(&project.dir))
    };
    let peer = |round: Round| {
        let plan = site.measure(round, &mut terraform(&project, &["plan"]))?;
        let dry_run = site.measure(round, &mut helm(&["upgrade", "--dry-run=server"])?)?;
        // It exits with 1 where there are differences.
        let mut diff = site.kubectl(&["diff", "--namespace", &home, "-f"])?;
        Ok(plan.then(dry_run).then(site.measure_with(round, diff.arg(&rendered), 1, || None)?))
    };
    let samples = site.compare(site.long_runs(), ours, peer)?;
    let work = format!("`check --diff` of an upgrade of {} objects", rounds * 3);
    Ok(Comparison::new(work, "A plan, Helm's dry run and `kubectl diff`", samples)
        .slower_by_at_most(1.0))
}

fn installed<'a>(site: &Site<'a>, name: &str, count: usize, rounds: usize) -> Result<Project<'a>> {
    let project = Project::new(site.project.cluster, Package::TERRAFORM, PROVIDER)?.untuned();
    project.write("chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}");
    project.write("chart/templates/all.yaml", TEMPLATES);
    configure(&project, name, count, rounds, 1);
    project.init_with(&[("hashicorp/helm", "3.1.2")]);
    project.apply(&[]).exits(0);
    Ok(project)
}

fn configure(project: &Project, name: &str, count: usize, rounds: usize, tag: u8) {
    let (kubeconfig, homes) =
        (&project.cluster.kubeconfig, Vec::from_iter((0..count).map(namespace)));
    let main = format!(
        r#"
        provider "helm" {{ kubernetes = {{ config_path = {kubeconfig:?} }} }}
        resource "helm_release" "all" {{
          count     = {count}
          name      = "{name}-${{count.index}}"
          namespace = {homes:?}[count.index]
          chart     = "./chart"
          values    = ["{{rounds: {rounds}, tag: {tag}}}"]
          wait      = false
        }}"#
    );
    project.write("main.tf", main);
}

pub(super) fn terraform(project: &Project, args: &[&str]) -> Command {
    let mut command = project.command(&project.engine);
    command.args(args);
    command
}
