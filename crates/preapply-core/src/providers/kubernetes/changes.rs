//! The steps of a plan that are about one whole object of this provider.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde_json::Value;

use super::{ResourceType, Role};
use crate::model::{
    Address, Config, ObjectId, Plan, ProviderRef, Step, TOKEN_ACCOUNT_NAME, TOKEN_TYPE,
};

/// Every [`Change`] of a plan.
#[derive(Debug, Default)]
pub struct Changes {
    by_address: BTreeMap<Address, Change>,
    by_block: HashMap<Address, Vec<Address>>,
    unnamed: Vec<Address>,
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
    pub step: Arc<Step>,
}

impl Changes {
    /// Picks them out of `plan`.
    pub fn new(plan: &Plan, config: &Config) -> Self {
        let mut changes = Self::default();
        for (address, step) in plan.steps() {
            let Some(resource_type) = ResourceType::parse(address.resource_type()) else {
                continue;
            };
            let object = resource_type.planned_object(&step.after, &step.unknown);
            if object.is_none() && !step.after.is_null() {
                changes.unnamed.push(address.clone());
            }
            changes.by_block.entry(address.block()).or_default().push(address.clone());
            let provider =
                config.resource(address).map(|block| block.provider.clone()).unwrap_or_default();
            let change = Change {
                address: address.clone(),
                resource_type,
                provider,
                object,
                step: Arc::clone(step),
            };
            changes.by_address.insert(address.clone(), change);
        }
        changes
    }

    /// The change for `address`.
    pub fn get(&self, address: &Address) -> Option<&Change> {
        self.by_address.get(address)
    }

    /// Whether an object's name waits on another change, which a repair may settle.
    pub fn has_unnamed_objects(&self) -> bool {
        !self.unnamed.is_empty()
    }

    /// Resources and data sources.
    pub(crate) fn all(&self) -> impl Iterator<Item = &Change> {
        self.by_address.values()
    }

    /// Resources.
    pub(crate) fn managed(&self) -> impl Iterator<Item = &Change> {
        self.all().filter(|change| !change.address.is_data())
    }

    /// The instances of a block.
    pub(crate) fn instances<'a>(
        &'a self,
        block: &Address,
    ) -> impl Iterator<Item = &'a Change> + use<'a> {
        self.by_block.get(block).into_iter().flatten().filter_map(|address| self.get(address))
    }

    /// The resources whose object is not known yet.
    pub(crate) fn unnamed(&self) -> impl Iterator<Item = &Change> {
        self.unnamed
            .iter()
            .filter(|address| !address.is_data())
            .filter_map(|address| self.get(address))
    }
}

impl Change {
    /// Whether the apply makes a new object, alone or as a replacement.
    pub(crate) fn creates(&self) -> bool {
        self.step.action.creates()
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

    /// The kind that it defines, if it is the manifest of a CRD.
    pub(crate) fn defined_kind(&self) -> Option<&str> {
        self.step.after["manifest"]["spec"]["names"]["kind"].as_str()
    }

    /// For a new resource that patches an account, a change that stands for that account.
    pub(crate) fn of_patched_account(
        address: &Address,
        step: &Arc<Step>,
        config: &Config,
    ) -> Option<Self> {
        let patches =
            matches!(address.resource_type(), "kubernetes_annotations" | "kubernetes_labels");
        if !(patches && step.action.creates() && step.after["kind"] == "ServiceAccount") {
            return None;
        }
        let resource_type = ResourceType::parse("kubernetes_service_account")?;
        Some(Self {
            address: address.clone(),
            resource_type,
            provider: config.resource(address)?.provider.clone(),
            object: resource_type.planned_object(&step.after, &step.unknown),
            step: Arc::clone(step),
        })
    }

    /// The name of the account, if this is a token Secret.
    pub(crate) fn token_account(&self) -> Option<&str> {
        let after = &self.step.after;
        let secret = if self.role() == Role::Manifest { &after["manifest"] } else { after };
        let is_token = secret["type"] == TOKEN_TYPE && !self.address.is_data();
        self.metadata()["annotations"][TOKEN_ACCOUNT_NAME].as_str().filter(|_| is_token)
    }
}

impl Config {
    /// Gives manifests a connection of their own.
    pub fn connect_manifests_apart(&mut self) {
        self.has_manifests_apart = true;
        for (address, block) in &mut self.resources {
            block.provider.for_manifests = is_manifest(address);
        }
    }

    /// The connection that a resource gets from a provider `block`.
    pub fn connection(&self, address: &Address, block: ProviderRef) -> ProviderRef {
        ProviderRef { for_manifests: self.has_manifests_apart && is_manifest(address), ..block }
    }
}

fn is_manifest(address: &Address) -> bool {
    ResourceType::parse(address.resource_type()).is_some_and(|found| found.role() == Role::Manifest)
}
