//! A whole state, and the edits of single entries.

use std::fmt;
use std::sync::Arc;

use indexmap::IndexMap;
use preapply_core::{Address, Key};
use serde_json::json;

use crate::json::{Fields, Json};
use crate::{Entry, Error};

/// A Terraform or OpenTofu state. Cloning is cheap: the text is shared.
#[derive(Clone)]
pub struct State {
    /// The top-level fields in order. `resources` only holds its place.
    pub(crate) fields: Fields,
    /// Shared between clones until one of them edits a resource.
    pub(crate) resources: IndexMap<Arc<Address>, Arc<Resource>>,
    pub(crate) serial: u64,
    pub(crate) lineage: String,
}

/// One entry of a state, and where it stands.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Instance<'a> {
    /// Its address.
    pub address: Address,
    /// The provider configuration, as the state spells it.
    pub provider: &'a str,
    /// The key of a deposed entry, which a failed `create_before_destroy` leaves behind.
    pub deposed: Option<&'a str>,
    /// Its content.
    pub entry: &'a Entry,
}

#[derive(Clone)]
pub(crate) struct Resource {
    /// As read or first made. Once `edited`, only its other fields still count, not `instances`.
    pub(crate) json: Json,
    pub(crate) edited: bool,
    /// Absent when OpenTofu gives each instance its own.
    pub(crate) provider: Option<String>,
    /// A removed entry leaves `None`, which keeps removal cheap and the order as it was.
    pub(crate) slots: IndexMap<SlotKey, Option<Slot>>,
}

/// The instance key and the deposed key.
pub(crate) type SlotKey = (Option<Key>, Option<String>);

#[derive(Clone)]
pub(crate) struct Slot {
    pub(crate) entry: Entry,
    pub(crate) provider: Option<String>,
}

impl State {
    /// An empty state with a new lineage, at serial 0.
    pub fn new(terraform_version: &str) -> Self {
        let lineage = uuid::Uuid::new_v4().to_string();
        let fields = [
            ("version", json!(4)),
            ("terraform_version", json!(terraform_version)),
            ("serial", json!(0)),
            ("lineage", json!(lineage)),
            ("outputs", json!({})),
            ("resources", json!([])),
        ];
        let fields =
            fields.iter().map(|(key, value)| ((*key).to_owned(), Json::of(value, 1))).collect();
        Self { fields, resources: IndexMap::new(), serial: 0, lineage }
    }

    /// The count of writes, by which Terraform tells a newer state from an older one.
    pub fn serial(&self) -> u64 {
        self.serial
    }

    /// The id that all versions of one state share. Empty if the file has none.
    pub fn lineage(&self) -> &str {
        &self.lineage
    }

    /// The release that wrote it.
    pub fn terraform_version(&self) -> Option<String> {
        self.fields.get("terraform_version")?.parse("a string").ok()
    }

    /// Adds one to the serial, which makes `terraform state push` a compare-and-swap.
    pub fn advance_serial(&mut self) -> Result<(), Error> {
        self.serial = self
            .serial
            .checked_add(1)
            .ok_or_else(|| Error::Malformed("its serial can grow no further".into()))?;
        self.fields.insert("serial".into(), Json::of(&self.serial, 1));
        Ok(())
    }

    /// Every entry, deposed ones included, in the order of the file.
    pub fn instances(&self) -> impl Iterator<Item = Instance<'_>> {
        self.resources.iter().flat_map(|(address, resource)| {
            resource.slots.iter().filter_map(move |(key, slot)| {
                Some(resource.instance(address, key, slot.as_ref()?))
            })
        })
    }

    /// The current entry at `address`.
    pub fn get(&self, address: &Address) -> Option<Instance<'_>> {
        let resource = self.resources.get(&address.with_key(None))?;
        let (key, slot) = resource.slots.get_key_value(&(address.key().cloned(), None))?;
        Some(resource.instance(address, key, slot.as_ref()?))
    }

    /// Sets the current entry at `address`, and returns the one that was there.
    ///
    /// Instances share their resource's provider, so `provider` counts only for the first one.
    pub fn put(
        &mut self,
        address: &Address,
        provider: &str,
        entry: Entry,
    ) -> Result<Option<Entry>, Error> {
        self.insert(address, None, provider, entry)
    }

    /// Takes out the current entry at `address`. Deposed entries stay.
    pub fn remove(&mut self, address: &Address) -> Option<Entry> {
        let resource = Arc::make_mut(self.resources.get_mut(&address.with_key(None))?);
        let slot = resource.slots.get_mut(&(address.key().cloned(), None))?.take()?;
        resource.edited = true;
        Some(slot.entry)
    }

    pub(crate) fn insert(
        &mut self,
        address: &Address,
        deposed: Option<String>,
        provider: &str,
        mut entry: Entry,
    ) -> Result<Option<Entry>, Error> {
        for (field, value) in [
            ("index_key", address.key().map(|key| json!(key))),
            ("deposed", deposed.as_ref().map(|key| json!(key))),
        ] {
            if entry.get(&[field]) != value {
                entry.set(&[field], value.as_ref())?;
            }
        }
        let mut own_provider =
            entry.get(&["provider"]).and_then(|value| value.as_str().map(str::to_owned));
        let new = || Resource::new(address, Some(provider).filter(|_| own_provider.is_none()));
        let shared = self.resources.entry(address.with_key(None).into());
        let resource = Arc::make_mut(shared.or_insert_with(|| new().into()));
        if resource.provider.as_deref() != Some(provider) && resource.is_empty() {
            *resource = new();
        }
        // OpenTofu wants the provider on the resource or on every instance, never on both.
        if resource.provider.is_some() == own_provider.is_some() {
            own_provider = resource.provider.is_none().then(|| provider.to_owned());
            entry.set(
                &["provider"],
                own_provider.as_ref().map(|provider| json!(provider)).as_ref(),
            )?;
        }
        resource.edited = true;
        let previous = resource.slots.insert(
            (address.key().cloned(), deposed),
            Some(Slot { entry, provider: own_provider }),
        );
        Ok(previous.flatten().map(|slot| slot.entry))
    }
}

/// A state holds secrets, so only its identity is shown.
impl fmt::Debug for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("State")
            .field("lineage", &self.lineage)
            .field("serial", &self.serial)
            .finish_non_exhaustive()
    }
}

impl Resource {
    fn new(address: &Address, provider: Option<&str>) -> Self {
        // Only Terraform 0.12 writes `each`, and only it spells providers without a source.
        let is_legacy = provider.is_some_and(|provider| !provider.contains("provider["));
        let each = address
            .key()
            .filter(|_| is_legacy)
            .map(|key| if matches!(key, Key::Index(_)) { "list" } else { "map" });
        let module = address.module().to_string();
        let header = [
            ("module", Some(module.as_str()).filter(|module| !module.is_empty())),
            ("mode", Some(if address.is_data() { "data" } else { "managed" })),
            ("type", Some(address.resource_type())),
            ("name", Some(address.name())),
            ("each", each),
            ("provider", provider),
        ];
        let header: IndexMap<_, _> =
            header.into_iter().filter_map(|(key, value)| Some((key, value?))).collect();
        Self {
            json: Json::of(&header, 2),
            edited: true,
            provider: provider.map(Into::into),
            slots: IndexMap::new(),
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.slots.values().all(Option::is_none)
    }

    fn instance<'a>(
        &'a self,
        resource: &Address,
        (key, deposed): &'a SlotKey,
        slot: &'a Slot,
    ) -> Instance<'a> {
        Instance {
            address: resource.with_key(key.clone()),
            provider: slot.provider.as_deref().or(self.provider.as_deref()).unwrap_or_default(),
            deposed: deposed.as_deref(),
            entry: &slot.entry,
        }
    }
}
