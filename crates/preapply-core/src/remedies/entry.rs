//! Builds state entries, and the objects that are created ahead for them.

use serde_json::{Value, json};

pub use crate::facts::tokens::token_name;
use crate::facts::{World, visibility};
use crate::model::{
    Address, Cluster, Field, Live, NewEntry, ObjectId, Origin, ProviderRef, TOKEN_ACCOUNT_NAME,
    TOKEN_ACCOUNT_UID, TOKEN_TYPE,
};
use crate::providers::{self, Change, ResourceType, Role};

/// The provider's name for `automountServiceAccountToken`.
pub const AUTOMOUNT: &str = providers::AUTOMOUNT;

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

pub(crate) fn field(path: &[&str], value: Option<Value>) -> Field {
    (path.iter().map(|&step| step.to_owned()).collect(), value)
}

/// The field that points an account at `token`.
pub fn default_secret_name(token: &str) -> Field {
    field(&["attributes", "default_secret_name"], Some(json!(token)))
}

/// The entry for adopting `live`: whole for an account or namespace, else a seed.
pub(crate) fn adopted(
    world: &World<'_>,
    cluster: &Cluster,
    change: &Change,
    object: &ObjectId,
    live: &Live,
    token: &str,
) -> NewEntry {
    if !matches!(change.role(), Role::Namespace | Role::Account | Role::DefaultAccount) {
        return planned(world, change, object, live);
    }
    let mut entry = NewEntry { uid: live.metadata.uid.clone(), ..mapped(world, change, object) };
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
pub(crate) fn ahead(world: &World<'_>, change: &Change, object: &ObjectId) -> (NewEntry, Value) {
    let mut entry = mapped(world, change, object);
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

/// The field that says which field manager is about to create an entry's object.
pub fn creator(manager: &str) -> Field {
    field(&["attributes", "metadata", "0", "resource_version"], Some(json!(manager)))
}

/// A seed from the planned values, which gives fewer false differences than an import.
pub(crate) fn planned(
    world: &World<'_>,
    change: &Change,
    object: &ObjectId,
    live: &Live,
) -> NewEntry {
    let entry = seed(
        world,
        &change.address,
        change.resource_type,
        &change.provider,
        object,
        live,
        change.step.after.clone(),
    );
    NewEntry { schema_version: change.step.schema_version, ..entry }
}

/// An entry that the provider has yet to read `live` into, guided by `attributes`.
pub(crate) fn seed(
    world: &World<'_>,
    address: &Address,
    resource_type: ResourceType,
    provider: &ProviderRef,
    object: &ObjectId,
    live: &Live,
    attributes: Value,
) -> NewEntry {
    let (origin, attributes) = if resource_type.needs_import() {
        (Origin::Import(resource_type.import_id(object)), attributes)
    } else {
        (Origin::Refresh, providers::seed(attributes, object))
    };
    NewEntry {
        address: address.clone(),
        provider: provider.clone(),
        object: object.clone(),
        uid: live.metadata.uid.clone(),
        origin,
        schema_version: 0,
        attributes,
        dependencies: dependencies(world, address),
    }
}

/// The planned values, for the caller to make whole.
fn mapped(world: &World<'_>, change: &Change, object: &ObjectId) -> NewEntry {
    let mut attributes = change.step.after.clone();
    attributes["id"] = json!(object.path());
    NewEntry {
        address: change.address.clone(),
        provider: change.provider.clone(),
        object: object.clone(),
        uid: String::new(),
        origin: Origin::Mapped,
        schema_version: change.step.schema_version,
        attributes,
        dependencies: dependencies(world, &change.address),
    }
}

pub(super) fn dependencies(world: &World<'_>, address: &Address) -> Vec<Address> {
    let managed = world.config.dependencies(address).filter(|block| !block.is_data());
    let mut blocks: Vec<Address> = managed.cloned().collect();
    blocks.sort();
    blocks
}
