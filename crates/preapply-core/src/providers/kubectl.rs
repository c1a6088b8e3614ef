//! alekc/kubectl and gavinbunney/kubectl, whose attributes are the same.

use serde_json::Value;

use super::{Subject, is_built_in, text};
use crate::model::ObjectId;

pub(super) const MANIFEST: &str = "kubectl_manifest";
/// The built-in kinds that others depend on. A namespace that is given for one is ignored.
const CLUSTER_WIDE: [&str; 14] = [
    "APIService",
    "ClusterRole",
    "ClusterRoleBinding",
    "CustomResourceDefinition",
    "MutatingAdmissionPolicy",
    "MutatingAdmissionPolicyBinding",
    "MutatingWebhookConfiguration",
    "Namespace",
    "PriorityClass",
    "RuntimeClass",
    "StorageClass",
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding",
    "ValidatingWebhookConfiguration",
];

/// With no namespace given, the object is cluster-scoped or in `default`. Only the server knows
/// which, and only one of the two can exist, so both are claimed.
pub(super) fn subjects(attributes: &Value) -> Vec<Subject> {
    let [Some(api_version), Some(kind), Some(name)] =
        ["api_version", "kind", "name"].map(|field| text(&attributes[field]))
    else {
        return Vec::new();
    };
    let is_cluster_wide =
        CLUSTER_WIDE.contains(&kind) && is_built_in(&ObjectId::new(api_version, kind, None, name));
    let namespaces = match text(&attributes["namespace"]) {
        _ if is_cluster_wide => vec![None],
        None => vec![Some("default"), None],
        named => vec![named],
    };
    let subject = |namespace| Subject {
        is_kept: attributes["apply_only"] == true,
        uid: text(&attributes["live_uid"]).map(Into::into),
        ..Subject::whole(ObjectId::new(api_version, kind, namespace, name))
    };
    namespaces.into_iter().map(subject).collect()
}
