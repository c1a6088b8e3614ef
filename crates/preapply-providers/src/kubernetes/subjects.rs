//! What the provider's attributes say of their object.

use preapply_core::unstable::{
    Config, OnExisting, ResourceChange, Step, Subject, UNKNOWN, items, text,
};
use serde_json::{Value, json};

use super::types::{ResourceType, Role};
use crate::attributes::child;

pub(super) fn subject(resource_type: &str, attributes: &Value, unknown: &Value) -> Subject {
    let whole = ResourceType::parse(resource_type);
    let role = whole.map(ResourceType::role);
    let (attributes, unknown) = match role {
        Some(Role::Manifest) => (&attributes["manifest"], &unknown["manifest"]),
        _ => (attributes, unknown),
    };
    let read = |value| text(value).map(str::to_owned);
    let named = |api_version: &str, kind: &str| Subject {
        api_version: api_version.into(),
        kind: kind.into(),
        name: read(child(&attributes["metadata"], "name")),
        namespace: read(child(&attributes["metadata"], "namespace")),
        awaits_namespace: *child(&unknown["metadata"], "namespace") == true,
        on_existing: if role == Some(Role::DefaultAccount) {
            OnExisting::TakesOver
        } else {
            OnExisting::Fails
        },
        ..Subject::default()
    };
    let as_given = |api_version| {
        named(
            text(&attributes[api_version]).unwrap_or_default(),
            text(&attributes["kind"]).unwrap_or_default(),
        )
    };
    let patch = |subject, patches_data| Subject { is_patch: true, patches_data, ..subject };
    // These ask the server for something, and leave no object behind.
    let request =
        |api_version, kind| Subject { name: None, is_kept: true, ..named(api_version, kind) };
    match (whole.map(ResourceType::built_in), resource_type) {
        (Some(Some(kind)), _) => named(kind.api_version, kind.kind),
        (Some(None), _) => Subject { update_creates: true, ..as_given("apiVersion") },
        (None, "kubernetes_annotations" | "kubernetes_env" | "kubernetes_labels") => {
            patch(as_given("api_version"), false)
        }
        (None, "kubernetes_config_map_v1_data") => patch(named("v1", "ConfigMap"), true),
        (None, "kubernetes_secret_v1_data") => patch(named("v1", "Secret"), true),
        (None, "kubernetes_node_taint") => patch(named("v1", "Node"), false),
        (None, "kubernetes_endpoint_slice_v1") => named("discovery.k8s.io/v1", "EndpointSlice"),
        (None, "kubernetes_token_request_v1") => {
            request("authentication.k8s.io/v1", "TokenRequest")
        }
        (
            None,
            "kubernetes_certificate_signing_request" | "kubernetes_certificate_signing_request_v1",
        ) => request("certificates.k8s.io/v1", "CertificateSigningRequest"),
        (None, _) => Subject::default(),
    }
}

/// Of a typed resource, it has only the fields that the rules read.
pub(super) fn content(step: &Step, config: &Config) -> Value {
    let ResourceChange { after, unknown, .. } = &*step.change;
    if after["manifest"].is_object() {
        let mut manifest = after["manifest"].clone();
        if unknown["manifest"]["spec"]["serviceAccountName"] == true {
            manifest["spec"]["serviceAccountName"] = UNKNOWN.into();
        }
        return manifest;
    }
    // The plan calls an account that is left out unknown too.
    let is_set = config.resource(&step.address).is_some_and(|block| block.names_account);
    let account = after["spec"][0]["service_account_name"].as_str().or(is_set.then_some(UNKNOWN));
    let ports = items(&after["spec"][0]["port"]).map(|it| json!({"nodePort": it["node_port"]}));
    let spec = &after["spec"][0];
    let retention = &spec["persistent_volume_claim_retention_policy"][0];
    json!({
        "metadata": planned_metadata(step),
        "type": after["type"],
        "spec": {
            "serviceAccountName": account,
            "ports": Value::from_iter(ports),
            "replicas": text(&spec["replicas"]).and_then(|it| it.parse::<u64>().ok()),
            "persistentVolumeClaimRetentionPolicy": {"whenScaled": retention["when_scaled"]},
        },
    })
}

/// The `metadata` block that `step` plans.
pub fn planned_metadata(step: &Step) -> &Value {
    metadata_in(&step.change.after)
}

/// The names in an account's `secret` or `image_pull_secret` blocks.
pub fn listed_names<'a>(step: &'a Step, block: &str) -> Vec<&'a str> {
    items(&step.change.after[block]).filter_map(|block| block["name"].as_str()).collect()
}

pub(super) fn metadata_in(attributes: &Value) -> &Value {
    match &attributes["metadata"] {
        Value::Null => &attributes["manifest"]["metadata"],
        block @ Value::Array(_) => &block[0],
        attribute => attribute,
    }
}

/// The name under which a manifest is applied.
pub(super) fn field_manager(attributes: &Value) -> &str {
    text(child(&attributes["field_manager"], "name")).unwrap_or("Terraform")
}
