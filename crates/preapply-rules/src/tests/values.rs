//! Addresses, objects and planned attributes, shaped as Terraform and Kubernetes send them.

use preapply_core::unstable::{
    Action, ProviderName, ProviderRef, Rendering, TOKEN_ACCOUNT_NAME, TOKEN_ACCOUNT_UID, TOKEN_TYPE,
};
use preapply_core::{Address, ObjectId};
use preapply_helm::unstable::{History, Manifest, Revision};
use preapply_providers::unstable::kubernetes::KUBERNETES;
use serde_json::{Value, json};

pub(super) const NAMESPACE: &str = "kubernetes_namespace.n";
pub(super) const ACCOUNT: &str = "kubernetes_service_account.a";
pub(super) const DEFAULT_ACCOUNT: &str = "kubernetes_default_service_account.d";
pub(super) const SECRET: &str = "kubernetes_secret.s";
pub(super) const CONFIG_MAP: &str = "kubernetes_config_map.c";

pub(super) const KUBECTL: ProviderName = ProviderName("kubectl");
pub(super) const REPLACE: Action = Action::Replace { create_first: false };
pub(super) const SILENT: [&str; 0] = [];

pub(super) fn address(text: &str) -> Address {
    text.parse().unwrap()
}

pub(super) fn alias(name: &str) -> ProviderRef {
    ProviderRef { alias: Some(name.into()), ..ProviderRef::default_of(KUBERNETES) }
}

pub(super) fn team() -> ObjectId {
    ObjectId::namespace("team")
}

pub(super) fn account(name: &str) -> ObjectId {
    ObjectId::account("team", name)
}

pub(super) fn in_team(kind: &str, name: &str) -> ObjectId {
    ObjectId::new("v1", kind, Some("team"), name)
}

/// The planned attributes of the namespace `team`.
pub(super) fn team_namespace() -> Value {
    json!({"metadata": [{"name": "team", "labels": null, "annotations": null}]})
}

/// The planned attributes of an object in `team`.
pub(super) fn named(name: &str) -> Value {
    team_namespace().meta(json!({"name": name, "namespace": "team"}))
}

/// The attributes of a `kubectl_manifest` of `object`.
pub(super) fn kubectl(object: &ObjectId) -> Value {
    let ObjectId { api_version, kind, namespace, name, .. } = object;
    json!({"api_version": api_version, "kind": kind, "namespace": namespace, "name": name})
}

/// The records of a release in `team` that has `objects`.
pub(super) fn deployed(objects: &[&ObjectId]) -> History {
    let document = |it: &&ObjectId| {
        format!(
            "---\napiVersion: {}\nkind: {}\nmetadata: {{name: {}}}\n",
            it.api_version, it.kind, it.name
        )
    };
    let manifest = Manifest::new(objects.iter().map(document).collect(), "team".into());
    History::Latest(Revision { status: "deployed".into(), manifest, ..Revision::default() }.into())
}

/// The planned attributes of a token Secret.
pub(super) fn token_for(account: &str) -> Value {
    named("token")
        .with(json!({"type": TOKEN_TYPE}))
        .meta(json!({"annotations": {TOKEN_ACCOUNT_NAME: account}}))
}

/// A live token Secret.
pub(super) fn token_of(account: &str) -> Value {
    let annotations =
        json!({TOKEN_ACCOUNT_NAME: account, TOKEN_ACCOUNT_UID: format!("uid-{account}")});
    json!({"type": TOKEN_TYPE, "metadata": {"annotations": annotations}, "data": {"token": "dA=="}})
}

pub(super) fn invalid() -> Value {
    json!({"metadata": {"labels": {"kubernetes.io/legacy-token-invalid-since": "2025-01-01"}}})
}

pub(super) fn terminating() -> Value {
    json!({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}})
}

/// References by name, as in `secret` blocks and in `secrets`.
pub(super) fn names(names: &[&str]) -> Value {
    names.iter().map(|name| json!({"name": name})).collect()
}

pub(super) trait Merge {
    /// Merges objects key by key, and lists of one block by block.
    fn with(self, patch: Value) -> Value;
    /// Merges into the `metadata` block.
    fn meta(self, patch: Value) -> Value;
}

impl Merge for Value {
    fn with(self, patch: Value) -> Value {
        match (self, patch) {
            (Value::Object(mut fields), Value::Object(patch)) => {
                for (key, value) in patch {
                    let merged = fields.remove(&key).unwrap_or_default().with(value);
                    fields.insert(key, merged);
                }
                fields.into()
            }
            (Value::Array(mut old), Value::Array(mut new)) if (old.len(), new.len()) == (1, 1) => {
                json!([old.remove(0).with(new.remove(0))])
            }
            (_, patch) => patch,
        }
    }

    fn meta(self, patch: Value) -> Value {
        self.with(json!({"metadata": [patch]}))
    }
}

pub(super) fn rendering(objects: impl IntoIterator<Item = (ObjectId, Value)>) -> Rendering {
    let objects = objects.into_iter().map(|(it, content)| (it.clone(), typed(&it, content)));
    Rendering { objects: objects.collect(), ..Rendering::default() }
}

/// As a server or a chart gives it.
pub(super) fn typed(object: &ObjectId, content: Value) -> Value {
    json!({"apiVersion": object.api_version, "kind": object.kind}).with(content)
}
