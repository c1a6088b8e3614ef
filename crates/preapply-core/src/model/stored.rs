//! What the state says about objects in clusters.

use std::collections::HashMap;

use serde_json::Value;

use super::{Address, ObjectId, ProviderRef};

/// The state's entries for Kubernetes objects and Helm releases.
#[derive(Debug, Default)]
pub struct StoredState {
    entries: Vec<Stored>,
    current: HashMap<Address, usize>,
}

/// One entry, cut down to what the rules use.
#[derive(Clone, Debug)]
pub struct Stored {
    pub(crate) address: Address,
    pub(crate) provider: ProviderRef,
    pub(crate) object: Option<ObjectId>,
    /// The node that it taints, which it does not hold.
    pub(crate) node: Option<ObjectId>,
    pub(crate) deposed: bool,
    pub(crate) tainted: bool,
    /// Empty if the create never finished; `None` for types that store none.
    pub(crate) uid: Option<String>,
    /// The field manager that was to create the object, if preapply has recorded it ahead.
    pub(crate) creator: Option<String>,
    pub(crate) default_secret_name: String,
    pub(crate) schema_version: u64,
    pub(crate) has_identity: bool,
    pub(crate) has_null_identity: bool,
    /// Whether it is a release's, as a failed install left it.
    pub(crate) is_failed_install: bool,
    /// Whether it is a tainted manifest's, and the server stored another value than was sent.
    pub(crate) was_rewritten: bool,
    /// Whether it is a tainted manifest's that has a wait, which may be what failed.
    pub(crate) was_awaited: bool,
    pub(crate) has_sensitive_name: bool,
    /// The stored labels and annotations, as JSON: in a large state, parsed ones would be most of
    /// the memory used.
    pub(crate) keys: Box<str>,
}

impl FromIterator<Stored> for StoredState {
    fn from_iter<I: IntoIterator<Item = Stored>>(entries: I) -> Self {
        let entries = Vec::from_iter(entries);
        let current = entries.iter().enumerate().filter(|(_, entry)| !entry.deposed);
        let current = current.map(|(position, entry)| (entry.address.clone(), position)).collect();
        Self { entries, current }
    }
}

impl StoredState {
    /// The provider block that the entry at `address` was last applied with.
    pub fn provider(&self, address: &Address) -> Option<&ProviderRef> {
        self.get(address).map(|entry| &entry.provider)
    }

    /// The object that the entry at `address` holds.
    pub fn object(&self, address: &Address) -> Option<&ObjectId> {
        self.get(address)?.object()
    }

    /// Whether any entry was applied with the block of `provider`.
    pub fn has_objects(&self, provider: &ProviderRef) -> bool {
        let block = provider.block();
        self.current().any(|entry| entry.provider.block() == block)
    }

    pub(crate) fn get(&self, address: &Address) -> Option<&Stored> {
        self.current.get(address).map(|&position| &self.entries[position])
    }

    /// Every entry, deposed ones too.
    pub(crate) fn all(&self) -> impl Iterator<Item = &Stored> {
        self.entries.iter()
    }

    /// The entries that are not deposed.
    pub(crate) fn current(&self) -> impl Iterator<Item = &Stored> {
        self.all().filter(|entry| !entry.deposed)
    }
}

impl Stored {
    /// How the field manager of an object that is created ahead begins. Until the entry is filled
    /// in, it holds the whole name in place of a resource version.
    pub const CREATOR_PREFIX: &str = "preapply-";

    /// An entry of which nothing is known but where it is.
    pub(crate) fn new(address: Address, provider: ProviderRef) -> Self {
        Self {
            address,
            provider,
            object: None,
            node: None,
            deposed: false,
            tainted: false,
            uid: None,
            creator: None,
            default_secret_name: String::new(),
            schema_version: 0,
            has_identity: false,
            has_null_identity: false,
            is_failed_install: false,
            was_rewritten: false,
            was_awaited: false,
            has_sensitive_name: false,
            keys: Box::default(),
        }
    }

    /// The object that it holds.
    pub fn object(&self) -> Option<&ObjectId> {
        self.object.as_ref()
    }

    /// An object with the stored `labels` and `annotations`.
    pub(crate) fn keys(&self) -> Value {
        serde_json::from_str(&self.keys).unwrap_or_default()
    }

    /// Whether the create that made this entry never got as far as reading the object back.
    pub(crate) fn is_unfinished(&self) -> bool {
        self.uid.as_deref() == Some("")
    }
}
