//! Makes entries: for a live object, and for one that is created ahead.

use preapply_core::ObjectId;
use preapply_core::unstable::{Origin, ResourceChange, Step, is_marked, listing};
use serde_json::{Value, json};

use super::overwrites::overwritten;
use super::subjects::planned_metadata;
use super::types::{AUTOMOUNT, ResourceType, Role};
use super::visibility;
use crate::types::{Adoption, Context, EntryContent, Found, Guide};

/// Attributes that every refresh writes whole, and that tell it which keys and versions to read.
const GUIDES: [&str; 3] = ["metadata", "spec", "binary_data"];

/// The entry is whole for an account or a namespace. Only the provider can read other kinds.
pub(super) fn adoption(
    resource_type: ResourceType,
    step: &Step,
    found: Found<'_>,
    context: Context<'_>,
) -> Option<Adoption> {
    let (object, role, live) = (step.object.as_ref()?, resource_type.role(), found.live);
    // Server-side apply leaves other managers' fields alone.
    let removals = if role == Role::Manifest {
        Vec::new()
    } else {
        visibility::removals(step, found, context)
    };
    if matches!(role, Role::Manifest | Role::Other) {
        let entry = reading(resource_type, object, Guide::Planned(&step.change));
        return Some(Adoption { entry, removals, overwrites: Vec::new(), replacement: None });
    }
    let entry = whole(resource_type, step, object, found, context);
    let mut update = ResourceChange {
        before: entry.attributes.clone(),
        after: step.change.after.clone(),
        ..ResourceChange::default()
    };
    update.before[AUTOMOUNT] = live.automount_service_account_token.into();
    let mut overwrites = overwritten(resource_type, &update);
    // The plan of a create takes no notice of `ignore_changes`.
    overwrites.retain(|path| {
        !context.config.ignores(&step.address, &path.splitn(3, '.').collect::<Vec<_>>())
    });
    let generated = &live.metadata.generate_name;
    let replacement = (role != Role::DefaultAccount && !generated.is_empty()).then(|| {
        format!(
            "It was made with generate_name \"{generated}\", so the next plan would replace it."
        )
    });
    Some(Adoption { entry, removals, overwrites, replacement })
}

/// A seed from the planned values gives fewer false differences than an import.
pub(super) fn reading(
    resource_type: ResourceType,
    object: &ObjectId,
    guide: Guide<'_>,
) -> EntryContent {
    let (attributes, schema_version) = match guide {
        Guide::Planned(change) => (change.after.clone(), change.schema_version),
        Guide::Stored(stored) => {
            let mut metadata = stored.keys();
            metadata["name"] = json!(object.name);
            if let Some(namespace) = &object.namespace {
                metadata["namespace"] = json!(namespace);
            }
            (json!({"metadata": [metadata]}), 0)
        }
    };
    if resource_type.needs_import() {
        EntryContent {
            origin: Origin::Import(resource_type.import_id(object)),
            schema_version,
            attributes,
        }
    } else {
        EntryContent {
            origin: Origin::Refresh,
            schema_version,
            attributes: seed(attributes, object),
        }
    }
}

/// The entry to record before creating an account or namespace, and the object to create.
pub(super) fn creation(
    resource_type: ResourceType,
    step: &Step,
) -> Result<(EntryContent, Value), String> {
    if matches!(resource_type.role(), Role::Manifest | Role::Other) {
        return Err("it is a manifest".into());
    }
    let unknown = unknown_values(&step.change.unknown);
    let object = step
        .object
        .as_ref()
        .filter(|_| unknown.is_empty())
        .ok_or_else(|| format!("the plan does not know its {} yet", listing(unknown)))?;
    let (mut entry, metadata) = (mapped(step, object), planned_metadata(step));
    entry.attributes["metadata"][0]["uid"] = json!("");
    let mut body = json!({
        "apiVersion": "v1",
        "kind": object.kind,
        "metadata": {
            "name": object.name,
            "namespace": object.namespace,
            "labels": metadata["labels"],
            "annotations": metadata["annotations"],
        },
    });
    if resource_type.is_account() {
        let after = &step.change.after;
        // Provider 1.x plans null for an omitted value, and sends false.
        let automount = json!(after[AUTOMOUNT] == true);
        entry.attributes[AUTOMOUNT] = automount.clone();
        entry.attributes["default_secret_name"] = json!("");
        body["automountServiceAccountToken"] = automount;
        body["secrets"] = after["secret"].clone();
        body["imagePullSecrets"] = after["image_pull_secret"].clone();
    }
    Ok((entry, body))
}

fn whole(
    resource_type: ResourceType,
    step: &Step,
    object: &ObjectId,
    found: Found<'_>,
    context: Context<'_>,
) -> EntryContent {
    let (mut entry, Found { live, token, .. }) = (mapped(step, object), found);
    let attributes = &mut entry.attributes;
    let metadata = &mut attributes["metadata"][0];
    for field in ["labels", "annotations"] {
        metadata[field] = json!(visibility::stored_keys(step, found, context, field));
    }
    metadata["uid"] = json!(live.metadata.uid);
    metadata["resource_version"] = json!(live.metadata.resource_version);
    metadata["generation"] = json!(live.metadata.generation);
    if resource_type.role() != Role::DefaultAccount {
        metadata["generate_name"] = json!(live.metadata.generate_name);
    }
    if step.change.unknown["metadata"][0]["self_link"] == true {
        metadata["self_link"] = json!(live.metadata.self_link);
    }
    if resource_type.is_account() {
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

/// The planned values, for the caller to make whole.
fn mapped(step: &Step, object: &ObjectId) -> EntryContent {
    let mut attributes = step.change.after.clone();
    attributes["id"] = json!(object.path());
    EntryContent { origin: Origin::Mapped, schema_version: step.change.schema_version, attributes }
}

/// What an entry for the live `object` holds until the provider has read that object into it.
///
/// A refresh leaves some attributes as they are when the live field is unset. A planned value
/// there would pass for the live one for ever, so the seed has none but those that cannot: the
/// guides, the provider's own settings, and values that mean "unset" anyway.
fn seed(mut planned: Value, object: &ObjectId) -> Value {
    for (name, value) in planned.as_object_mut().into_iter().flatten() {
        let is_setting =
            name.starts_with("wait_") || matches!(&**name, "timeouts" | "target_state");
        if let Some(revision) = value.as_u64().filter(|_| name.ends_with("_wo_revision")) {
            // The provider sends a write-only value only when its revision changes.
            *value = json!(revision.saturating_add(1));
        } else if !(is_setting || GUIDES.contains(&&**name) || *value == false || *value == "") {
            *value = if value.is_array() { json!([]) } else { Value::Null };
        }
    }
    planned["id"] = json!(object.path());
    planned
}

fn unknown_values(unknown: &Value) -> Vec<&'static str> {
    let metadata = ["name", "namespace", "labels", "annotations"]
        .map(|name| (name, &unknown["metadata"][0][name]));
    let others =
        ["metadata", "secret", "image_pull_secret", AUTOMOUNT].map(|name| (name, &unknown[name]));
    let is_unknown = |(name, value): &(&str, &Value)| match *name {
        "metadata" => **value == true,
        _ => is_marked(value),
    };
    metadata.into_iter().chain(others).filter(is_unknown).map(|(name, _)| name).collect()
}
