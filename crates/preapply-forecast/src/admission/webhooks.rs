//! Which writes an admission webhook is asked about.

use k8s_openapi::api::admissionregistration::v1::ValidatingWebhook as Webhook;
use k8s_openapi::kube_aggregator::pkg::apis::apiregistration::v1::APIServiceSpec;
use preapply_core::ObjectId;
use preapply_core::unstable::FieldPath;
use serde_json::Value;

use crate::labels::{Labels, selects};
use crate::read::{each, given, read};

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
    pub labels: &'a Labels,
    /// Those of its namespace, if it is or has one.
    pub namespace_labels: Option<&'a Labels>,
}

/// The webhooks of a `configuration`. A mutating one has all the fields of a validating one.
pub fn webhooks_of(configuration: &Value) -> Vec<Webhook> {
    // A chart leaves `caBundle` to an injector, or has a placeholder there that is no base64.
    let without_bundle = |webhook: &Value| {
        let mut webhook = webhook.clone();
        FieldPath::of(&["clientConfig", "caBundle"]).remove(&mut webhook);
        read(&webhook)
    };
    configuration["webhooks"].as_array().into_iter().flatten().filter_map(without_bundle).collect()
}

/// Whether `webhook` is asked about `write`, unless its `matchConditions` say otherwise.
pub fn intercepts(webhook: &Webhook, write: Intercepted<'_>) -> bool {
    let lists =
        |list, wanted: &str| each::<String>(list).any(|it| [wanted, "*", "*/*"].contains(&&**it));
    let is_namespaced = write.namespace_labels.is_some() && write.plural != "namespaces";
    let is_named = each(&webhook.rules).any(|rule| {
        lists(&rule.operations, write.operation)
            && lists(&rule.api_groups, write.group)
            && lists(&rule.resources, write.plural)
            && given(&rule.scope) != Some(if is_namespaced { "Cluster" } else { "Namespaced" })
    });
    // The server keeps webhooks from locking their own configuration.
    is_named
        && write.group != "admissionregistration.k8s.io"
        && selects(&webhook.object_selector, write.labels)
        && write.namespace_labels.is_none_or(|labels| selects(&webhook.namespace_selector, labels))
}

/// Whether a namespace needs a label for `webhook` to be asked.
pub fn is_for_some_namespaces(webhook: &Webhook) -> bool {
    !selects(&webhook.namespace_selector, &Labels::new())
}

/// Whether a write fails while `webhook` does not answer.
pub fn fails_closed(webhook: &Webhook) -> bool {
    given(&webhook.failure_policy) != Some("Ignore") && each(&webhook.rules).next().is_some()
}

/// The Service that `webhook` leads to.
pub fn service_of(webhook: &Webhook) -> Option<ObjectId> {
    let service = webhook.client_config.service.as_ref()?;
    Some(ObjectId::new("v1", "Service", Some(&service.namespace), &service.name))
}

/// Whether expressions decide, beside its rules, if `webhook` is asked.
pub fn is_conditional(webhook: &Webhook) -> bool {
    each(&webhook.match_conditions).next().is_some()
}

/// The Service that a live APIService leads to.
pub fn api_service_of(api: &Value) -> Option<ObjectId> {
    let service = read::<APIServiceSpec>(&api["spec"])?.service?;
    Some(ObjectId::new("v1", "Service", given(&service.namespace), given(&service.name)?))
}
