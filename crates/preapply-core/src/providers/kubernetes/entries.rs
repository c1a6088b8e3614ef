//! How the provider's entries look in state.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{ResourceType, Role};
use crate::model::{ObjectId, Stored};
use crate::providers::Entry;

/// Attributes that every refresh writes whole, and that tell it which keys and versions to read.
const GUIDES: [&str; 3] = ["metadata", "spec", "binary_data"];

const NODE_TAINT: &str = "kubernetes_node_taint";

#[derive(Default, Deserialize)]
#[serde(default)]
struct Attributes {
    id: Option<String>,
    metadata: Value,
    default_secret_name: Option<String>,
    /// A manifest's live object, wrapped with its type.
    object: Value,
}

pub(in crate::providers) fn read_entry(
    stored: Stored,
    entry: &Entry<'_>,
) -> serde_json::Result<Option<Stored>> {
    if stored.address.resource_type() == NODE_TAINT {
        let node = super::patches::target(NODE_TAINT, &entry.attributes()?, &Value::Null);
        return Ok(Some(Stored { node, ..stored }));
    }
    let Some(resource_type) = stored.resource_type() else { return Ok(None) };
    let is_tainted_manifest = stored.tainted && resource_type.role() == Role::Manifest;
    let manifest = if is_tainted_manifest { entry.attributes()? } else { Value::Null };
    let flat = |name| Some(entry.attributes_flat.get(name)?.as_str()?.to_owned());
    let attributes = entry.attributes::<Option<Attributes>>()?.unwrap_or_else(|| Attributes {
        id: flat("id"),
        metadata: json!([{"uid": flat("metadata.0.uid")}]),
        default_secret_name: flat("default_secret_name"),
        object: Value::Null,
    });
    let mut values = json!({"manifest": attributes.object["value"]});
    values["metadata"] = attributes.metadata;
    let object = match resource_type.role() {
        Role::Manifest => resource_type.object_in(&values),
        _ => attributes.id.and_then(|id| resource_type.object_with_id(&id)),
    };
    let metadata = resource_type.metadata(&values);
    let uid = metadata["uid"].as_str().map(str::to_owned);
    let version = metadata["resource_version"].as_str();
    Ok(Some(Stored {
        object,
        was_rewritten: was_rewritten(&manifest),
        was_awaited: !(manifest["wait"][0].is_null() && manifest["wait_for"].is_null()),
        uid: uid.or_else(|| (resource_type.role() != Role::Manifest).then(String::new)),
        creator: version.filter(|name| name.starts_with(Stored::CREATOR_PREFIX)).map(Into::into),
        default_secret_name: attributes.default_secret_name.unwrap_or_default(),
        has_null_identity: entry
            .identity
            .as_ref()
            .is_some_and(|identity| identity.values().all(Value::is_null)),
        has_sensitive_name: entry
            .sensitive_attributes
            .as_array()
            .into_iter()
            .flatten()
            .any(covers_name),
        keys: json!({"labels": metadata["labels"], "annotations": metadata["annotations"]})
            .to_string()
            .into(),
        ..stored
    }))
}

/// What an entry for the live `object` holds until the provider has read that object into it.
///
/// A refresh leaves some attributes as they are when the live field is unset. A planned value
/// there would pass for the live one for ever, so the seed has none but those that cannot: the
/// guides, the provider's own settings, and values that mean "unset" anyway.
pub(crate) fn seed(mut planned: Value, object: &ObjectId) -> Value {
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

/// Whether a manifest's object has another text than the one sent. An apply that ends well leaves
/// none, except in the fields that are declared computed.
fn was_rewritten(attributes: &Value) -> bool {
    fn differs(sent: &Value, kept: &Value, path: &str, computed: &[&str]) -> bool {
        let below =
            |sent, kept, step: String| differs(sent, kept, &format!("{path}{step}"), computed);
        match (sent, kept) {
            _ if path == ".metadata"
                || computed.iter().any(|field| {
                    path.get(1..).is_some_and(|it| field.split("[\"").next() == Some(it))
                }) =>
            {
                false
            }
            (Value::Object(sent), _) => {
                sent.iter().any(|(key, sent)| below(sent, &kept[key], format!(".{key}")))
            }
            (Value::Array(sent), _) => {
                sent.iter().enumerate().any(|(at, sent)| below(sent, &kept[at], format!("[{at}]")))
            }
            (Value::String(sent), Value::String(kept)) => sent != kept,
            _ => false,
        }
    }
    let computed = attributes["computed_fields"].as_array().into_iter().flatten();
    let computed: Vec<&str> = computed.filter_map(Value::as_str).collect();
    differs(&attributes["manifest"]["value"], &attributes["object"]["value"], "", &computed)
}

/// Whether one of an entry's `sensitive_attributes` is its name, its namespace or a block around them.
fn covers_name(path: &Value) -> bool {
    let steps = path.as_array().into_iter().flatten().map(|step| &step["value"]);
    let names: Vec<&str> =
        steps.filter_map(|step| step.as_str().or(step["value"].as_str())).collect();
    !names.is_empty() && super::NAME_PATHS.iter().any(|path| path.starts_with(&names))
}

impl Stored {
    /// Its type, if that is one of this provider's.
    pub(crate) fn resource_type(&self) -> Option<ResourceType> {
        ResourceType::parse(self.address.resource_type())
    }

    /// The oldest release of the provider that can read it, if the entry shows that.
    pub(crate) fn least_provider(&self) -> Option<&'static str> {
        self.resource_type()?;
        if self.has_identity {
            Some("2.38.0")
        } else {
            (self.schema_version == 1).then_some("2.0.0")
        }
    }

    pub(crate) fn is_account(&self) -> bool {
        self.resource_type().is_some_and(ResourceType::is_account)
    }
}
