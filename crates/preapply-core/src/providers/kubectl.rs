//! alekc/kubectl and gavinbunney/kubectl, whose attributes are the same.

use serde_json::Value;

use super::{Subject, text};
use crate::model::ObjectId;

pub(super) const MANIFEST: &str = "kubectl_manifest";

/// With no namespace given, the object is cluster-scoped or in `default`. Only the server knows
/// which, and only one of the two can exist, so both are claimed.
pub(super) fn subjects(attributes: &Value) -> Vec<Subject> {
    let [Some(api_version), Some(kind), Some(name)] =
        ["api_version", "kind", "name"].map(|field| text(&attributes[field]))
    else {
        return Vec::new();
    };
    let namespaces = match text(&attributes["namespace"]) {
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
