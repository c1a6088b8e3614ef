//! Which writes an admission webhook is asked about.

use preapply_core::ObjectId;
use preapply_core::unstable::{items, text};
use serde_json::Value;

use crate::labels::selects;

/// A write, as far as a webhook's rules look at it.
#[derive(Clone, Copy)]
pub struct Intercepted<'a> {
    /// `CREATE` or `UPDATE`.
    pub operation: &'a str,
    /// The API group.
    pub group: &'a str,
    /// Such as `services`.
    pub plural: &'a str,
    /// The object's labels.
    pub labels: &'a Value,
    /// Those of its namespace, if it is or has one.
    pub namespace_labels: Option<&'a Value>,
}

/// Whether `webhook` is asked about `write`, unless its `matchConditions` say otherwise.
pub fn intercepts(webhook: &Value, write: Intercepted<'_>) -> bool {
    let lists =
        |list: &Value, wanted: &str| items(list).any(|it| it == wanted || it == "*" || it == "*/*");
    let is_namespaced = write.namespace_labels.is_some() && write.plural != "namespaces";
    let is_named = items(&webhook["rules"]).any(|rule| {
        lists(&rule["operations"], write.operation)
            && lists(&rule["apiGroups"], write.group)
            && lists(&rule["resources"], write.plural)
            && rule["scope"] != if is_namespaced { "Cluster" } else { "Namespaced" }
    });
    // The server keeps webhooks from locking their own configuration.
    is_named
        && write.group != "admissionregistration.k8s.io"
        && selects(&webhook["objectSelector"], write.labels)
        && write
            .namespace_labels
            .is_none_or(|labels| selects(&webhook["namespaceSelector"], labels))
}

/// Whether a write fails while `webhook` does not answer.
pub fn fails_closed(webhook: &Value) -> bool {
    webhook["failurePolicy"] != "Ignore" && items(&webhook["rules"]).next().is_some()
}

/// The Service that a webhook or an APIService leads to.
pub fn service_of(client: &Value) -> Option<ObjectId> {
    let service = [&client["clientConfig"]["service"], &client["spec"]["service"]]
        .into_iter()
        .find(|it| it.is_object())?;
    Some(ObjectId::new(
        "v1",
        "Service",
        Some(text(&service["namespace"])?),
        text(&service["name"])?,
    ))
}
