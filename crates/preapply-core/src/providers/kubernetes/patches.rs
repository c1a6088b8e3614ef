//! The types that write some fields of an object that is not their own.

use serde_json::Value;

use crate::model::ObjectId;
use crate::providers::{child, text};

/// The object that a resource patches, if it is of such a type and the name is known.
pub(super) fn target(resource_type: &str, attributes: &Value, unknown: &Value) -> Option<ObjectId> {
    let metadata = |field| text(child(&attributes["metadata"], field));
    let (name, namespace) = (metadata("name")?, metadata("namespace"));
    let in_default = || Some(namespace.unwrap_or("default"));
    let (api_version, kind, namespace) = match resource_type {
        _ if *child(&unknown["metadata"], "namespace") == true => return None,
        "kubernetes_annotations" | "kubernetes_env" | "kubernetes_labels" => {
            (text(&attributes["api_version"])?, text(&attributes["kind"])?, namespace)
        }
        "kubernetes_config_map_v1_data" => ("v1", "ConfigMap", in_default()),
        "kubernetes_secret_v1_data" => ("v1", "Secret", in_default()),
        "kubernetes_node_taint" => ("v1", "Node", None),
        _ => return None,
    };
    Some(ObjectId::new(api_version, kind, namespace, name))
}
