//! What the state says about objects in clusters.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use serde_json::Value;

use crate::address::ProviderRef;
use crate::{Address, ObjectId};

/// The state's entries for Kubernetes objects and Helm releases.
#[derive(Clone, Debug, Default)]
pub struct StoredState {
    entries: Vec<Arc<Stored>>,
    current: HashMap<Address, usize>,
}

/// One entry, cut down to what the rules use.
#[derive(Clone, Debug)]
pub struct Stored {
    /// Where it is, before any `moved` block.
    pub address: Address,
    /// The provider block that it was last applied with.
    pub provider: ProviderRef,
    /// The object that it holds.
    pub object: Option<ObjectId>,
    /// The object that it writes some fields of, and does not hold.
    pub patched: Option<ObjectId>,
    /// Its key, if it is deposed.
    pub deposed: Option<String>,
    /// Why it is tainted, if it is.
    pub taint: Option<Taint>,
    /// Empty if the create never finished; `None` for types that store none.
    pub uid: Option<String>,
    /// The field manager that was to create the object, if preapply has recorded it ahead.
    pub creator: Option<String>,
    /// The token that it names, if it is an account's.
    pub token: String,
    /// The version of the schema that its attributes follow.
    pub schema_version: u64,
    /// Whether it has a resource identity.
    pub has_identity: bool,
    /// Whether every field of that identity is null.
    pub has_null_identity: bool,
    /// Whether its name or namespace is marked as sensitive.
    pub has_sensitive_name: bool,
    /// Its labels and annotations, as JSON: in a large state, parsed ones would be most of the memory used.
    pub keys: Box<str>,
    /// Its `dependencies`, as JSON for the same reason.
    pub dependencies: Box<str>,
    /// Those, once they are parsed.
    pub upstream: OnceLock<HashSet<Address>>,
}

/// What an entry shows of why it is tainted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Taint {
    /// The create went through, so someone has asked for a replacement.
    Deliberate,
    /// The create failed.
    FailedCreate,
    /// Below these top-level fields, the object has other values than were sent. Either the server
    /// rewrote them and so failed the create, or someone has changed them since.
    Differs {
        /// Such as `spec`.
        fields: Vec<String>,
        /// The field manager that sent them.
        manager: String,
    },
    /// It has a wait, and looks the same whether that ran out or not.
    Unexplained,
}

impl FromIterator<Stored> for StoredState {
    fn from_iter<I: IntoIterator<Item = Stored>>(entries: I) -> Self {
        let entries: Vec<_> = entries.into_iter().map(Arc::new).collect();
        let current = entries.iter().enumerate().filter(|(_, entry)| entry.deposed.is_none());
        let current = current.map(|(position, entry)| (entry.address.clone(), position)).collect();
        Self { entries, current }
    }
}

impl StoredState {
    /// The entry at `address` that is not deposed.
    pub fn get(&self, address: &Address) -> Option<&Stored> {
        self.current.get(address).map(|&position| &*self.entries[position])
    }

    /// The object that the entry at `address` holds.
    pub fn object(&self, address: &Address) -> Option<&ObjectId> {
        self.get(address)?.object.as_ref()
    }

    /// Whether any entry was applied with the block of `provider`.
    pub fn has_objects(&self, provider: &ProviderRef) -> bool {
        let block = provider.block();
        self.current().any(|entry| entry.provider.block() == block)
    }

    /// Every entry, deposed ones too.
    pub fn all(&self) -> impl Iterator<Item = &Arc<Stored>> {
        self.entries.iter()
    }

    /// The entries that are not deposed.
    pub fn current(&self) -> impl Iterator<Item = &Stored> {
        self.all().map(Arc::as_ref).filter(|entry| entry.deposed.is_none())
    }
}

impl Stored {
    /// How the field manager of an object that is created ahead begins. Until the entry is filled
    /// in, it holds the whole name in place of a resource version.
    pub const CREATOR_PREFIX: &str = "preapply-";

    /// An adopted entry lists this among its `dependencies`. Terraform passes over one that names
    /// no block, and writes the list anew at the first apply in which the entry's block takes part.
    /// Stored states hold it, so a later release must go on reading this version.
    pub const ADOPTION_MARK: &str = "preapply_adoption_v1.unapplied";

    /// In place of that, if the object was as configured, so that a pipeline may skip the apply.
    pub const IDLE_ADOPTION_MARK: &str = "preapply_adoption_v1.needed_no_update";

    /// What `--reconcile` puts into one attribute, so that the plan sends the resource again.
    pub const DRIFT_MARK: &str = "(drifted)";

    /// An entry of which nothing is known but where it is.
    pub fn new(address: Address, provider: ProviderRef) -> Self {
        Self {
            address,
            provider,
            object: None,
            patched: None,
            deposed: None,
            taint: None,
            uid: None,
            creator: None,
            token: String::new(),
            schema_version: 0,
            has_identity: false,
            has_null_identity: false,
            has_sensitive_name: false,
            keys: Box::default(),
            dependencies: Box::default(),
            upstream: OnceLock::new(),
        }
    }

    /// An object with the stored `labels` and `annotations`.
    pub fn keys(&self) -> Value {
        serde_json::from_str(&self.keys).unwrap_or_default()
    }

    /// Whether the create that made this entry never got as far as reading the object back.
    pub fn is_unfinished(&self) -> bool {
        self.uid.as_deref() == Some("")
    }

    /// Whether preapply adopted it, and no apply has followed.
    pub fn is_unapplied_adoption(&self) -> bool {
        self.dependencies.contains(Self::ADOPTION_MARK) || self.needed_no_update()
    }

    /// Whether it is such an adoption, and left nothing for an apply to do.
    pub fn needed_no_update(&self) -> bool {
        self.dependencies.contains(Self::IDLE_ADOPTION_MARK)
    }

    /// Whether it depended on `block` when it was last applied.
    pub(crate) fn depended_on(&self, block: &Address) -> bool {
        let parse = || {
            let listed: Vec<String> = serde_json::from_str(&self.dependencies).unwrap_or_default();
            listed.iter().filter_map(|it| Some(it.parse::<Address>().ok()?.block())).collect()
        };
        self.upstream.get_or_init(parse).contains(block)
    }
}
