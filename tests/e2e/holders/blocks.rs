//! The same ConfigMap, as each provider declares it.

use serde_json::{Value, json};

use crate::support::hcl::Block;
use crate::support::resource;
use crate::{charts, stages};

/// For a configuration with no resource of that provider, so that `init` still installs it.
pub(super) const KUBERNETES: &str = "provider \"kubernetes\" {}\n";

pub(super) fn map(name: &str) -> Value {
    let metadata = json!({"name": name, "namespace": "@NS@"});
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"tier": "gold"}})
}

/// `kubernetes_config_map_v1.NAME`
pub(super) fn typed(name: &str) -> Block {
    resource(&format!("config_map_v1.{name}"), name).with(r#"data = { tier = "gold" }"#)
}

/// `kubernetes_manifest.NAME`
pub(super) fn manifest(name: &str) -> String {
    stages::manifest(name, &map(name), "")
}

/// `kubectl_manifest.NAME`
pub(super) fn kubectl(name: &str, more: &str) -> String {
    document(name, &map(name), more)
}

/// A `kubectl_manifest` of any object.
pub(super) fn document(label: &str, object: &Value, more: &str) -> String {
    format!(
        "resource \"kubectl_manifest\" \"{label}\" {{\n yaml_body = yamlencode({object})\n {more}\n}}\n"
    )
}

/// `helm_release.NAME`, a release of just these objects.
pub(super) fn release(name: &str, objects: &[Value], more: &str) -> String {
    let values = json!({"objects": objects});
    charts::release(name, "list", &format!("values = [yamlencode({values})]\n {more}"))
}

/// A release's block under another label.
pub(super) fn relabelled(release: &str, label: &str) -> String {
    let (_, body) = release.split_once('\n').unwrap();
    format!("resource \"helm_release\" \"{label}\" {{\n{body}")
}

/// An `import` block for the ConfigMap or release `name`.
pub(super) fn import(address: &str, name: &str) -> String {
    let id = match address.split_once('.').unwrap().0 {
        "kubectl_manifest" => format!("v1//ConfigMap//{name}//@NS@"),
        "kubernetes_manifest" => format!("apiVersion=v1,kind=ConfigMap,namespace=@NS@,name={name}"),
        _ => format!("@NS@/{name}"),
    };
    format!("import {{\n to = {address}\n id = \"{id}\"\n}}\n")
}

pub(super) fn after(address: &str) -> String {
    format!("depends_on = [{address}]")
}
