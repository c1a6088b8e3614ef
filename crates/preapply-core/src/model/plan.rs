//! What Terraform means to do.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::Value;

use super::{TOKEN_ACCOUNT_NAME, TOKEN_TYPE};
use crate::address::ProviderRef;
use crate::kinds::Role;
use crate::text::mentions;
use crate::{Address, ObjectId, ResourceType};

/// A plan, or as much of one as Terraform made before it failed.
#[derive(Debug, Default)]
pub struct Plan {
    /// Terraform's error, if it failed.
    pub failure: Option<String>,
    /// Whether applying it would change anything, outputs included.
    pub has_changes: bool,
    /// Whether `-target` or `-exclude` left resources out.
    pub is_targeted: bool,
    changes: BTreeMap<Address, Change>,
    by_block: HashMap<Address, Vec<Address>>,
    unnamed: Vec<Address>,
    by_object: HashMap<ObjectId, Vec<Address>>,
    others: BTreeMap<Address, Step>,
    pending_blocks: BTreeSet<Address>,
    blocks_in_use: BTreeSet<Address>,
}

/// What happens to one resource instance of any provider.
#[derive(Clone, Debug, Default)]
pub struct Step {
    /// What the apply does.
    pub action: Action,
    /// The attributes now, after the refresh.
    pub before: Value,
    /// The attributes after the apply, without the unknown ones.
    pub after: Value,
    /// `true` wherever `after` is not known yet.
    pub unknown: Value,
    /// The attributes that force a replacement.
    pub replace_paths: Vec<String>,
    /// The version of the schema that the attributes follow.
    pub schema_version: u64,
    /// Whether an `import` block brings it into state.
    pub importing: bool,
}

/// What the apply does to an instance.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs)]
pub enum Action {
    #[default]
    Nothing,
    Read,
    Create,
    Update,
    Delete,
    Forget,
    Replace {
        create_first: bool,
    },
}

/// A [`Step`] for a type that stands for one Kubernetes object.
#[derive(Clone, Debug)]
pub struct Change {
    /// The instance.
    pub address: Address,
    /// Its type.
    pub resource_type: ResourceType,
    /// The provider block that it uses.
    pub provider: ProviderRef,
    /// The object that it will hold, unless its name or namespace is not known yet.
    pub object: Option<ObjectId>,
    /// What happens to it.
    pub step: Step,
}

impl Plan {
    /// Adds the step for one instance. `provider` matters only for Kubernetes types.
    pub fn insert(&mut self, address: Address, provider: ProviderRef, step: Step) {
        if step.action != Action::Nothing {
            self.pending_blocks.insert(address.block());
        }
        if !matches!(step.action, Action::Delete | Action::Forget) {
            self.blocks_in_use.insert(address.block());
        }
        let Some(resource_type) = ResourceType::parse(address.resource_type()) else {
            self.others.insert(address, step);
            return;
        };
        let namespace_unknown = resource_type.metadata(&step.unknown)["namespace"] == true;
        let object = resource_type.object_in(&step.after).filter(|_| !namespace_unknown);
        if let Some(object) = object.as_ref().filter(|_| !address.is_data()) {
            self.by_object.entry(object.clone()).or_default().push(address.clone());
        }
        if object.is_none() && !step.after.is_null() {
            self.unnamed.push(address.clone());
        }
        self.by_block.entry(address.block()).or_default().push(address.clone());
        self.changes
            .insert(address.clone(), Change { address, resource_type, provider, object, step });
    }

    /// The change for `address`, if it is of a Kubernetes type.
    pub fn change(&self, address: &Address) -> Option<&Change> {
        self.changes.get(address)
    }

    /// Whether a Kubernetes object's name waits on another change, which a repair may settle.
    pub fn has_unnamed_objects(&self) -> bool {
        !self.unnamed.is_empty()
    }

    /// Whether there is a step for `address`.
    pub fn has(&self, address: &Address) -> bool {
        self.step(address).is_some()
    }

    /// The instances, of any provider, that the apply destroys and does not replace.
    pub fn deletions(&self) -> BTreeSet<Address> {
        let deleted = self
            .steps()
            .filter(|(address, step)| step.action == Action::Delete && !address.is_data());
        deleted.map(|(address, _)| address.clone()).collect()
    }

    /// Kubernetes resources and data sources.
    pub(crate) fn changes(&self) -> impl Iterator<Item = &Change> {
        self.changes.values()
    }

    /// Kubernetes resources.
    pub(crate) fn managed(&self) -> impl Iterator<Item = &Change> {
        self.changes().filter(|change| !change.address.is_data())
    }

    /// The resources that will hold `object`, on whichever cluster.
    pub(crate) fn holders<'a>(
        &'a self,
        object: &ObjectId,
    ) -> impl Iterator<Item = &'a Change> + use<'a> {
        self.at(self.by_object.get(object))
    }

    /// The instances of a Kubernetes block.
    pub(crate) fn instances<'a>(
        &'a self,
        block: &Address,
    ) -> impl Iterator<Item = &'a Change> + use<'a> {
        self.at(self.by_block.get(block))
    }

    /// The resources whose object is not known yet.
    pub(crate) fn unnamed(&self) -> impl Iterator<Item = &Change> {
        self.at(Some(&self.unnamed)).filter(|change| !change.address.is_data())
    }

    pub(crate) fn step(&self, address: &Address) -> Option<&Step> {
        self.change(address).map(|change| &change.step).or_else(|| self.others.get(address))
    }

    pub(crate) fn steps(&self) -> impl Iterator<Item = (&Address, &Step)> {
        self.changes().map(|change| (&change.address, &change.step)).chain(&self.others)
    }

    /// Whether the apply does anything to an instance of `block`.
    pub fn is_pending(&self, block: &Address) -> bool {
        self.pending_blocks.contains(block)
    }

    /// Whether it is certain that `block` has no instance, as with `count = 0`.
    pub(crate) fn is_turned_off(&self, block: &Address) -> bool {
        self.failure.is_none() && !self.is_targeted && !self.blocks_in_use.contains(block)
    }

    pub(crate) fn failed_with(&self, phrases: &[&str]) -> bool {
        self.failure.as_ref().is_some_and(|failure| mentions(failure, phrases))
    }

    fn at<'a>(&'a self, addresses: Option<&'a Vec<Address>>) -> impl Iterator<Item = &'a Change> {
        addresses.into_iter().flatten().filter_map(|address| self.change(address))
    }
}

impl Change {
    /// Whether the apply makes a new object, alone or as a replacement.
    pub(crate) fn creates(&self) -> bool {
        matches!(self.step.action, Action::Create | Action::Replace { .. })
    }

    pub(crate) fn role(&self) -> Role {
        self.resource_type.role()
    }

    pub(crate) fn metadata(&self) -> &Value {
        self.resource_type.metadata(&self.step.after)
    }

    /// The names in an account's `secret` or `image_pull_secret` blocks.
    pub(crate) fn listed(&self, block: &str) -> Vec<&str> {
        let blocks = self.step.after[block].as_array().into_iter().flatten();
        blocks.filter_map(|block| block["name"].as_str()).collect()
    }

    /// The name of the account, if this is a token Secret.
    pub(crate) fn token_account(&self) -> Option<&str> {
        let after = &self.step.after;
        let secret = if self.role() == Role::Manifest { &after["manifest"] } else { after };
        let is_token = secret["type"] == TOKEN_TYPE && !self.address.is_data();
        self.metadata()["annotations"][TOKEN_ACCOUNT_NAME].as_str().filter(|_| is_token)
    }
}
