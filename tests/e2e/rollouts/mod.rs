//! Steps that add up, rollouts that cannot finish, and deletes that cannot end.

mod lab;
mod pods;
mod samples;
mod sums;
mod teardown;

use std::sync::{Arc, Mutex, Weak};

use preapply_tests::{Cluster, Package, Project};
use serde_json::{Value, json};

use crate::charts::{HELM_3, KUBECTL, chart, connect, release};
use crate::support::*;

/// How long an apply that is bound to hang is left to.
const BRIEFLY: u32 = 3;
/// The timeout of one that is to work, even on a busy machine.
pub(crate) const PATIENTLY: u32 = 120;

/// Shared for as long as any test has it, because its controllers are never idle.
pub(crate) fn cluster_with_nodes() -> Arc<Cluster> {
    static SHARED: Mutex<Weak<Cluster>> = Mutex::new(Weak::new());
    let mut shared = SHARED.lock().unwrap();
    let cluster =
        shared.upgrade().unwrap_or_else(|| Cluster::start_with_nodes(CURRENT).unwrap().into());
    *shared = Arc::downgrade(&cluster);
    cluster
}

/// A project with all three providers. Its namespace does not exist.
pub(crate) fn project_on(cluster: &Cluster) -> Project<'_> {
    let project = Project::new(cluster, Package::TERRAFORM, PROVIDER).unwrap();
    let kubeconfig = cluster.kubeconfig.display().to_string();
    connect(&project, HELM_3, &kubeconfig, "");
    let sources = r#"kubectl = { source = "alekc/kubectl" }
        kubernetes = { source = "hashicorp/kubernetes" }"#;
    project.write("providers.tf", format!("terraform {{\n required_providers {{\n {sources}\n }}\n}}\nprovider \"kubectl\" {{ config_path = {kubeconfig:?} }}\n"));
    project.init_with(&[("hashicorp/helm", HELM_3), KUBECTL]);
    project
}

/// Writes the chart `./name`, and returns the block of a release that waits for it.
pub(crate) fn awaited(
    project: &Project,
    name: &str,
    objects: &[Value],
    timeout: u32,
    more: &str,
) -> String {
    let text: String = objects.iter().map(|it| format!("---\n{it}\n")).collect();
    chart(project, name, &[("templates/all.yaml", &text)]);
    // A new description makes the provider upgrade.
    let body = format!(
        "wait = true\n timeout = {timeout}\n description = \"{}\"\n {more}",
        text.bytes().map(u64::from).sum::<u64>()
    );
    release(name, name, &body)
}

pub(crate) fn object(api_version: &str, kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": "@NS@"}, "spec": spec})
}

/// A workload whose one container requests `cpu`.
pub(crate) fn workload(kind: &str, name: &str, replicas: u32, cpu: &str) -> Value {
    let container =
        json!({"name": name, "image": "web:1", "resources": {"requests": {"cpu": cpu}}});
    let template =
        json!({"metadata": {"labels": {"app": name}}, "spec": {"containers": [container]}});
    object(
        "apps/v1",
        kind,
        name,
        json!({"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template}),
    )
}

pub(crate) fn hook(event: &str) -> Value {
    let pod =
        json!({"restartPolicy": "Never", "containers": [{"name": "chore", "image": "chore:1"}]});
    let mut job = object("batch/v1", "Job", "chore", json!({"template": {"spec": pod}}));
    job["metadata"]["annotations"] = json!({"helm.sh/hook": event});
    job
}

pub(crate) fn with(mut object: Value, pointer: &str, value: Value) -> Value {
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    object.pointer_mut(parent).unwrap()[key] = value;
    object
}

fn add_quota(project: &Project, hard: Value) {
    project.create("resourcequotas/tight", json!({"spec": {"hard": hard}}));
    project
        .cluster
        .wait_for(&project.path("resourcequotas/tight"), |it| it["status"]["used"].is_object());
}

/// Asserts that `check --strict` is silent about `main`, and that its apply works.
#[track_caller]
fn works(project: &Project, main: impl AsRef<str>) {
    project.write("main.tf", main);
    let run = project.report(&["repair", "--strict", "--out", "tfplan"]).exits(0);
    // An upgrade that has failed before needs its own repair.
    assert!(run.findings().iter().all(|it| it.rule == "release-stuck"), "{run}");
    project.apply(&["tfplan"]).exits(0);
}

/// Lets the stored timeout of each release run out soon.
fn shorten_timeouts(project: &Project) {
    let state = project
        .state_file()
        .replace(&format!("\"timeout\": {PATIENTLY}"), &format!("\"timeout\": {BRIEFLY}"));
    project.write("terraform.tfstate", state);
}
