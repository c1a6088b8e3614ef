//! The steps of a plan for releases and kubectl manifests.

use super::{provider_of, subjects};
use crate::model::{Address, Config, ObjectId, Plan, Provider, ProviderRef, Step};

/// A [`Step`] after which its address holds a release, or the object of a kubectl manifest.
pub struct Holding<'a> {
    /// The instance.
    pub address: &'a Address,
    /// The provider block that it uses.
    pub provider: &'a ProviderRef,
    /// What it will hold.
    pub object: ObjectId,
    /// What happens to it.
    pub step: &'a Step,
}

impl<'a> Holding<'a> {
    /// Those of `plan` that belong to `owner`, and whose object is known.
    pub fn all(plan: &'a Plan, config: &'a Config, owner: Provider) -> impl Iterator<Item = Self> {
        let steps = plan.steps();
        let own = steps.filter(move |(at, _)| provider_of(at.resource_type()) == Some(owner));
        own.filter_map(|(address, step)| {
            let object = subjects(address, &step.after, &step.unknown).pop()?.object;
            Some(Self { address, provider: &config.resource(address)?.provider, object, step })
        })
    }

    /// Whether it holds that same object now.
    pub(crate) fn keeps_name(&self) -> bool {
        let old = subjects(self.address, &self.step.before, &serde_json::Value::Null);
        old.iter().any(|subject| subject.object == self.object)
    }
}
