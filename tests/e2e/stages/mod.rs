//! Applies that need a first stage, plans that cannot run, and plans that destroy too much.

mod first;
mod harm;
mod holders;
mod unreadable;
mod variables;

use preapply_tests::Project;
use serde_json::{Value, json};

use crate::support::Scenario;

const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

pub(crate) fn manifest(label: &str, body: &Value, more: &str) -> String {
    format!("resource \"kubernetes_manifest\" \"{label}\" {{\n  manifest = {body}\n  {more}\n}}\n")
}

/// A CRD of the project's own, with each version and whether it is served. The last is stored.
pub(crate) fn crd(p: &Project<'_>, versions: &[(&str, bool)]) -> Value {
    let spec = json!({"type": "object", "properties": {"size": {"type": "string"}}});
    let version = |&(name, served): &(&str, bool)| {
        json!({
            "name": name,
            "served": served,
            "storage": name == versions.last().unwrap().0,
            "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}},
        })
    };
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("ledgers.{}.test", p.namespace)},
        "spec": {
            "group": format!("{}.test", p.namespace),
            "scope": "Namespaced",
            "names": {"kind": "Ledger", "plural": "ledgers"},
            "versions": versions.iter().map(version).collect::<Vec<_>>(),
        },
    })
}

pub(crate) fn crd_path(p: &Project<'_>) -> String {
    format!("{CRDS}/ledgers.{}.test", p.namespace)
}

/// Waits until discovery lists just these versions of the project's group.
fn await_versions(p: &Project<'_>, count: usize) {
    let name = format!("{}.test", p.namespace);
    p.cluster.wait_for("/apis", |list| {
        let group = list["groups"].as_array().unwrap().iter().find(|group| group["name"] == name);
        group.map_or(0, |group| group["versions"].as_array().unwrap().len()) == count
    });
}

pub(crate) fn ledger(version: &str, more: &str) -> String {
    let body = json!({
        "apiVersion": format!("@NS@.test/{version}"),
        "kind": "Ledger",
        "metadata": {"name": "books", "namespace": "@NS@"},
        "spec": {"size": "small"},
    });
    manifest("books", &body, more)
}

fn ledger_uid(p: &Project<'_>) -> Value {
    let path = format!("/apis/{0}.test/v1/namespaces/{0}/ledgers/books", p.namespace);
    p.cluster.get(&path).unwrap()["metadata"]["uid"].take()
}

fn addresses(p: &Project<'_>) -> Vec<String> {
    p.entries().into_keys().collect()
}
