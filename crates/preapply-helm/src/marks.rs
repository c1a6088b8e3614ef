//! The labels and annotations by which Helm, and Flux through it, know their objects.

use std::collections::BTreeMap;

use preapply_core::ObjectId;
use preapply_core::unstable::Live;
use serde_json::{Value, json};

const NAME: &str = "meta.helm.sh/release-name";
const NAMESPACE: &str = "meta.helm.sh/release-namespace";
const MANAGER: &str = "app.kubernetes.io/managed-by";
pub(crate) const POLICY: &str = "helm.sh/resource-policy";
pub(crate) const FLUX_NAMESPACE: &str = "helm.toolkit.fluxcd.io/namespace";

/// The release that `live` is marked for. Marks outlast a release, so only its manifest
/// proves that it holds the object.
pub fn marked_release(live: &Live) -> Option<ObjectId> {
    let annotation = |key| live.metadata.annotations.get(key);
    Some(ObjectId::release(annotation(NAMESPACE)?, annotation(NAME)?))
}

/// The release that `live` is a record of.
pub fn recorded_release(live: &Live) -> Option<ObjectId> {
    let label = |key| live.metadata.labels.get(key);
    label("owner").filter(|owner| *owner == "helm")?;
    Some(ObjectId::release(live.metadata.namespace.as_ref()?, label("name")?))
}

/// The labels and annotations by which Helm knows an object of `release`.
pub fn ownership_marks(release: &ObjectId) -> Value {
    json!({
        "labels": {MANAGER: "Helm"},
        "annotations": {NAME: release.name, NAMESPACE: release.namespace},
    })
}

/// Whether `live` is what a chart's hook has left.
pub fn is_hook(live: &Live) -> bool {
    live.metadata.annotations.contains_key("helm.sh/hook")
}

/// Whether these annotations tell Helm to leave their object in the cluster.
pub fn has_keep_policy(annotations: &BTreeMap<String, String>) -> bool {
    annotations.get(POLICY).is_some_and(|policy| policy == "keep")
}

/// The namespace of the Flux HelmRelease that rendered `live`, which is where its records are by default.
pub fn flux_namespace(live: &Live) -> Option<&str> {
    live.metadata.labels.get(FLUX_NAMESPACE).map(String::as_str)
}
