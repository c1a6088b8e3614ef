//! What the state says about Kubernetes objects.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;
use serde_json::{Value, json};

use crate::address::ProviderRef;
use crate::kinds::Role;
use crate::{Address, ObjectId, ResourceType};

/// The state's Kubernetes entries.
#[derive(Debug, Default)]
pub struct StoredState {
    entries: Vec<Stored>,
    current: HashMap<Address, usize>,
    by_object: HashMap<ObjectId, Vec<usize>>,
}

/// One entry, cut down to what the rules use.
#[derive(Clone, Debug)]
pub struct Stored {
    pub(crate) address: Address,
    pub(crate) resource_type: ResourceType,
    pub(crate) provider: ProviderRef,
    pub(crate) object: Option<ObjectId>,
    pub(crate) deposed: bool,
    pub(crate) tainted: bool,
    /// Empty if the create never finished; `None` for types that store none.
    pub(crate) uid: Option<String>,
    pub(crate) default_secret_name: String,
    pub(crate) has_null_identity: bool,
    /// The stored labels and annotations, as JSON: in a large state, parsed ones would be most of
    /// the memory used.
    keys: Box<str>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    status: Option<String>,
    deposed: Option<String>,
    attributes: Option<Attributes>,
    attributes_flat: BTreeMap<String, String>,
    identity: Option<BTreeMap<String, Value>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Attributes {
    id: Option<String>,
    metadata: Value,
    default_secret_name: Option<String>,
    /// A manifest's live object, wrapped with its type.
    object: Value,
}

impl StoredState {
    /// Adds the entry `json` at `address`, if that is a Kubernetes resource.
    pub fn insert(
        &mut self,
        address: Address,
        provider: ProviderRef,
        json: &str,
    ) -> serde_json::Result<()> {
        let Some(resource_type) =
            ResourceType::parse(address.resource_type()).filter(|_| !address.is_data())
        else {
            return Ok(());
        };
        let mut entry: Entry = serde_json::from_str(json)?;
        let attributes = entry.attributes.unwrap_or_else(|| Attributes {
            id: entry.attributes_flat.remove("id"),
            metadata: json!([{"uid": entry.attributes_flat.get("metadata.0.uid")}]),
            default_secret_name: entry.attributes_flat.remove("default_secret_name"),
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

        let position = self.entries.len();
        if let Some(object) = &object {
            self.by_object.entry(object.clone()).or_default().push(position);
        }
        if entry.deposed.is_none() {
            self.current.insert(address.clone(), position);
        }
        self.entries.push(Stored {
            address,
            resource_type,
            provider,
            object,
            deposed: entry.deposed.is_some(),
            tainted: entry.status.as_deref() == Some("tainted"),
            uid: uid.or_else(|| (resource_type.role() != Role::Manifest).then(String::new)),
            default_secret_name: attributes.default_secret_name.unwrap_or_default(),
            has_null_identity: entry
                .identity
                .is_some_and(|identity| identity.values().all(Value::is_null)),
            keys: json!({"labels": metadata["labels"], "annotations": metadata["annotations"]})
                .to_string()
                .into(),
        });
        Ok(())
    }

    /// The provider block that the entry at `address` was last applied with.
    pub fn provider(&self, address: &Address) -> Option<&ProviderRef> {
        self.get(address).map(|entry| &entry.provider)
    }

    /// The object that the entry at `address` holds.
    pub fn object(&self, address: &Address) -> Option<&ObjectId> {
        self.get(address)?.object.as_ref()
    }

    /// Whether any entry was applied with `provider`.
    pub fn has_objects(&self, provider: &ProviderRef) -> bool {
        self.current().any(|entry| entry.provider == *provider)
    }

    pub(crate) fn get(&self, address: &Address) -> Option<&Stored> {
        self.current.get(address).map(|&position| &self.entries[position])
    }

    /// The entries that are not deposed.
    pub(crate) fn current(&self) -> impl Iterator<Item = &Stored> {
        self.entries.iter().filter(|entry| !entry.deposed)
    }

    /// The entries for `object`, deposed or not, on whichever cluster.
    pub(crate) fn holders<'a>(
        &'a self,
        object: &ObjectId,
    ) -> impl Iterator<Item = &'a Stored> + use<'a> {
        self.by_object.get(object).into_iter().flatten().map(|&position| &self.entries[position])
    }
}

impl Stored {
    /// An object with the stored `labels` and `annotations`.
    pub(crate) fn keys(&self) -> Value {
        serde_json::from_str(&self.keys).unwrap_or_default()
    }

    /// Whether the create that made this entry never got as far as reading the object back.
    pub(crate) fn is_unfinished(&self) -> bool {
        self.uid.as_deref() == Some("")
    }
}
