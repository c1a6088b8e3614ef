//! hashicorp/helm. A resource holds a release, and through it every object that Helm has marked.

use serde_json::Value;

use super::{Subject, text};
use crate::model::{Live, ObjectId};

pub(super) const RELEASE: &str = "helm_release";

/// The release that `live` belongs to. No plan lists a release's objects; Helm marks them.
pub(crate) fn release_of(live: &Live) -> Option<ObjectId> {
    let annotation = |key| live.metadata.annotations.get(key);
    let name = annotation("meta.helm.sh/release-name")?;
    Some(ObjectId::release(annotation("meta.helm.sh/release-namespace")?, name))
}

pub(super) fn subject(attributes: &Value, unknown: &Value) -> Option<Subject> {
    let name = text(&attributes["name"]).filter(|_| unknown["namespace"] != true)?;
    let namespace = text(&attributes["namespace"]).unwrap_or("default");
    Some(Subject::whole(ObjectId::release(namespace, name)))
}
