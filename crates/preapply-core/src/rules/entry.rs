//! Builds state entries, and the objects that are created ahead for them.

use serde_json::{Value, json};

use super::{World, visibility};
use crate::address::ProviderRef;
use crate::kinds::Role;
use crate::model::{
    Change, Cluster, Field, Live, NewEntry, Origin, TOKEN_ACCOUNT_NAME, TOKEN_ACCOUNT_UID,
    TOKEN_TYPE,
};
use crate::{Address, ObjectId, ResourceType};

/// The provider's name for `automountServiceAccountToken`.
pub const AUTOMOUNT: &str = "automount_service_account_token";

/// The fields that finish the entry of an object that has been created. None of them is secret.
pub fn completion(object: &ObjectId, live: &Live, token: &str) -> Vec<Field> {
    let metadata = &live.metadata;
    let mut fields = vec![
        field(&["attributes", "metadata", "0", "uid"], Some(json!(metadata.uid))),
        field(
            &["attributes", "metadata", "0", "resource_version"],
            Some(json!(metadata.resource_version)),
        ),
        field(&["attributes", "metadata", "0", "generation"], Some(json!(metadata.generation))),
    ];
    if object.is_core("ServiceAccount") {
        fields.push(default_secret_name(token));
    }
    fields
}

/// A long-lived token for `account`. It is never listed in the account's `secrets`, because
/// Kubernetes expires those that are.
pub fn token_secret(account: &Live) -> Value {
    let metadata = &account.metadata;
    json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "type": TOKEN_TYPE,
        "metadata": {
            "name": token_name(account),
            "namespace": metadata.namespace,
            "annotations": {TOKEN_ACCOUNT_NAME: metadata.name, TOKEN_ACCOUNT_UID: metadata.uid},
        },
    })
}

/// The same on every run, so that a retry finds the token and does not make another.
pub fn token_name(account: &Live) -> String {
    format!("{:.241}-token-{:.5}", account.metadata.name, account.metadata.uid)
}

pub(super) fn field(path: &[&str], value: Option<Value>) -> Field {
    (path.iter().map(|&step| step.to_owned()).collect(), value)
}

/// The field that points an account at `token`.
pub fn default_secret_name(token: &str) -> Field {
    field(&["attributes", "default_secret_name"], Some(json!(token)))
}

/// The entry for adopting `live`: whole for an account or namespace, else a seed.
pub(super) fn adopted(
    world: &World<'_>,
    cluster: &Cluster,
    change: &Change,
    object: &ObjectId,
    live: &Live,
    token: &str,
) -> NewEntry {
    let mut entry = planned(world, change, object);
    if !matches!(change.role(), Role::Namespace | Role::Account | Role::DefaultAccount) {
        return entry;
    }
    entry.origin = Origin::Mapped;
    let attributes = &mut entry.attributes;
    let metadata = &mut attributes["metadata"][0];
    for field in ["labels", "annotations"] {
        metadata[field] = json!(visibility::stored_keys(world, cluster, change, live, field));
    }
    metadata["uid"] = json!(live.metadata.uid);
    metadata["resource_version"] = json!(live.metadata.resource_version);
    metadata["generation"] = json!(live.metadata.generation);
    if change.role() != Role::DefaultAccount {
        metadata["generate_name"] = json!(live.metadata.generate_name);
    }
    if change.step.unknown["metadata"][0]["self_link"] == true {
        metadata["self_link"] = json!(live.metadata.self_link);
    }
    if change.resource_type.is_account() {
        let blocks = |names: &[String], except: &str| -> Value {
            names.iter().filter(|name| *name != except).map(|name| json!({"name": name})).collect()
        };
        attributes["secret"] = blocks(&live.secrets, token);
        attributes["image_pull_secret"] = blocks(&live.image_pull_secrets, "");
        attributes["default_secret_name"] = json!(token);
        // As the provider reads it: unset counts as false.
        attributes[AUTOMOUNT] = json!(live.automount_service_account_token.unwrap_or(false));
    }
    entry
}

/// The entry to record before creating an account or namespace, and the object to create.
pub(super) fn ahead(world: &World<'_>, change: &Change, object: &ObjectId) -> (NewEntry, Value) {
    let mut entry = planned(world, change, object);
    entry.origin = Origin::Mapped;
    entry.attributes["metadata"][0]["uid"] = json!("");
    let mut body = json!({
        "apiVersion": "v1",
        "kind": object.kind,
        "metadata": {
            "name": object.name,
            "namespace": object.namespace,
            "labels": change.metadata()["labels"],
            "annotations": change.metadata()["annotations"],
        },
    });
    if change.resource_type.is_account() {
        let after = &change.step.after;
        // Provider 1.x plans null for an omitted value, and sends false.
        let automount = json!(after[AUTOMOUNT] == true);
        entry.attributes[AUTOMOUNT] = automount.clone();
        entry.attributes["default_secret_name"] = json!("");
        body["automountServiceAccountToken"] = automount;
        body["secrets"] = after["secret"].clone();
        body["imagePullSecrets"] = after["image_pull_secret"].clone();
    }
    (entry, body)
}

/// A seed of the planned values, which gives fewer false differences than an import.
pub(super) fn planned(world: &World<'_>, change: &Change, object: &ObjectId) -> NewEntry {
    let mut attributes = change.step.after.clone();
    for (name, value) in attributes.as_object_mut().into_iter().flatten() {
        // The provider sends a write-only value only when its revision changes.
        if let Some(revision) = value.as_u64().filter(|_| name.ends_with("_wo_revision")) {
            *value = json!(revision.saturating_add(1));
        }
    }
    let schema_version = change.step.schema_version;
    NewEntry {
        schema_version,
        ..seed(world, &change.address, change.resource_type, &change.provider, object, attributes)
    }
}

/// A seed of `attributes`, made to point at `object`.
pub(super) fn seed(
    world: &World<'_>,
    address: &Address,
    resource_type: ResourceType,
    provider: &ProviderRef,
    object: &ObjectId,
    mut attributes: Value,
) -> NewEntry {
    let origin = if resource_type.needs_import() {
        Origin::Import(resource_type.import_id(object))
    } else {
        attributes["id"] = json!(object.path());
        Origin::Refresh
    };
    let dependencies =
        world.config.dependencies(address).into_iter().filter(|block| !block.is_data());
    NewEntry {
        address: address.clone(),
        provider: provider.clone(),
        object: object.clone(),
        origin,
        schema_version: 0,
        attributes,
        dependencies: dependencies.cloned().collect(),
    }
}
