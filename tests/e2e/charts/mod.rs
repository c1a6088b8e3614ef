//! Helm releases and kubectl manifests.

mod adoption;
mod approval;
mod changes;
mod connections;
mod drift;
mod dry_run;
mod hand_over;
mod kubectl;
mod leftovers;
mod operators;
mod provider_faults;
mod secrecy;
mod since_the_plan;
mod stages;
mod unplanned;

use preapply_tests::{Package, Project, Run};
use serde_json::Value;

use crate::support::{Scenario, project_with_namespace};

const HELM_2: &str = "2.17.0";
pub(crate) const HELM_3: &str = "3.1.2";
pub(crate) const KUBECTL: (&str, &str) = ("alekc/kubectl", "2.1.3");
const APP: &str = "helm_release.app";

const CONFIG: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ .Release.Name }} }\n\
                      data: {{ toJson .Values }}\n";
/// It never becomes ready, because the lab has no nodes.
const WEB: &str = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: {{ .Release.Name }} }\n\
                   spec:\n  selector: {matchLabels: {app: web}}\n  template:\n    \
                   metadata: {labels: {app: web}}\n    spec: {containers: [{name: web, image: web}]}\n";
const CRD: &str = r#"apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.@NS@.example.com}
spec:
  group: @NS@.example.com
  names: {kind: Gadget, plural: gadgets}
  scope: Namespaced
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
"#;
const GADGET: &str = "{apiVersion: @NS@.example.com/v1, kind: Gadget, metadata: {name: one}}";
const NEW_HOME: &str = " namespace = \"@NS@-new\"\n create_namespace = true";

/// A project with one helm block, in which `./app` is a chart of one ConfigMap that holds its values.
fn helm_project(version: &'static str, main: &str) -> Project<'static> {
    let project = project_with_namespace();
    chart(&project, "app", &[]);
    project.write("main.tf", main);
    connect(&project, version, &project.cluster.kubeconfig.display().to_string(), "");
    project.init_with(&[("hashicorp/helm", version)]);
    project
}

pub(crate) fn connect(project: &Project, version: &str, kubeconfig: &str, more: &str) {
    let sign = if version.starts_with('2') { "" } else { "=" };
    let connection = format!("kubernetes {sign} {{ config_path = {kubeconfig:?} }}");
    project.write("helm.tf", format!("provider \"helm\" {{\n {connection}\n {more}\n}}\n"));
}

/// Writes the chart `./name`, with `files` beside the ConfigMap.
pub(crate) fn chart(project: &Project, name: &str, files: &[(&str, &str)]) {
    let own = [
        ("Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}"),
        ("templates/config.yaml", CONFIG),
    ];
    for (file, text) in own.iter().chain(files) {
        project.write(&format!("{name}/{file}"), text);
    }
}

/// A release named as its block is. It does not wait, and is in the project's namespace, unless
/// `body` says otherwise.
pub(crate) fn release(name: &str, chart: &str, body: &str) -> String {
    let unless_set = |name: &str, value| match body.contains(&format!("{name} = ")) {
        true => String::new(),
        false => format!("{name} = {value}"),
    };
    format!(
        "resource \"helm_release\" \"{name}\" {{\n name = \"{name}\"\n chart = \"./{chart}\"\n {}\n {}\n {body}\n}}\n",
        unless_set(" namespace", "\"@NS@\""),
        unless_set("wait", "false"),
    )
}

#[track_caller]
pub(crate) fn helm(project: &Project, args: &[&str]) {
    let mut helm = project.command(Package::HELM.program().unwrap());
    Run::of(helm.args(["--namespace", &project.namespace]).args(args)).exits(0);
}

/// Each record in the namespace, as its name's end and its status: `app.v1 deployed`.
pub(crate) fn records(project: &Project) -> Vec<String> {
    let listed = project.live("secrets?labelSelector=owner%3Dhelm");
    let describe = |record: &Value| {
        let label = |name: &str| record["metadata"]["labels"][name].as_str().unwrap().to_owned();
        format!("{}.v{} {}", label("name"), label("version"), label("status"))
    };
    listed["items"].as_array().unwrap().iter().map(describe).collect()
}

/// Asserts that one apply keeps the ConfigMap `app`, gives it `data`, and leaves an empty plan.
#[track_caller]
fn heals(project: &Project, data: Value) {
    let before = project.live("configmaps/app");
    project.converges(&[]);
    let after = project.live("configmaps/app");
    assert_eq!((&after["metadata"]["uid"], &after["data"]), (&before["metadata"]["uid"], &data));
}

fn unchecked_reason(run: &Run, address: &str) -> String {
    let listed = run.json()["unchecked"].as_array().unwrap().clone();
    let found = listed.iter().find(|it| it["address"] == address);
    found.unwrap_or_else(|| panic!("{address} is checked in {run}"))["reason"].to_string()
}
