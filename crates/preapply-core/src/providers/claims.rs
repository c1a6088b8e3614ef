//! Which addresses, of any provider, have a claim on each object.

use std::collections::HashMap;

use serde_json::Value;

use super::{Subject, subjects};
use crate::model::{Action, Address, Config, ObjectId, Plan, ProviderRef, Stored, StoredState};

/// The claims of a plan and its state, by object, on whichever cluster.
#[derive(Debug, Default)]
pub struct Claims {
    by_object: HashMap<ObjectId, Vec<Claim>>,
    /// The entries that name each object, whatever the refresh and the plan make of them.
    entries: HashMap<ObjectId, Vec<Stored>>,
}

/// What one address does to one object.
#[derive(Clone, Debug)]
pub(crate) struct Claim {
    pub(crate) address: Address,
    pub(crate) provider: ProviderRef,
    pub(crate) verb: Verb,
    /// The uid that the provider's refresh found, which tells the cluster without a connection.
    pub(crate) uid: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verb {
    Creates,
    /// It is in state, and stays there.
    Holds,
    /// It writes some fields, and neither creates nor deletes.
    Patches,
    Deletes,
}

impl Claims {
    /// Indexes every claim.
    pub fn new(plan: &Plan, state: &StoredState, config: &Config) -> Self {
        let mut claims = Self::default();
        for (address, step) in plan.steps() {
            let declared = config.resource(address).map(|block| &block.provider);
            let stored = state.provider(address);
            let verb = if step.action.creates() { Verb::Creates } else { Verb::Holds };
            for subject in subjects(address, &step.after, &step.unknown) {
                claims.add(address, declared, verb, subject);
            }
            let doomed =
                step.action.destroys().then(|| subjects(address, &step.before, &Value::Null));
            for subject in doomed.into_iter().flatten().filter(|subject| !subject.is_kept) {
                // A replacement is destroyed through the block that it now names.
                let provider = if step.action == Action::Delete { stored } else { declared };
                claims.add(address, provider.or(declared), Verb::Deletes, subject);
            }
        }
        for entry in state.all() {
            let Some(object) = &entry.object else { continue };
            claims.entries.entry(object.clone()).or_default().push(entry.clone());
            // A plan that is targeted, or has failed, leaves entries out.
            if entry.deposed || !plan.has(&config.destination(&entry.address)) {
                let verb = if entry.deposed { Verb::Deletes } else { Verb::Holds };
                claims.add(
                    &entry.address,
                    Some(&entry.provider),
                    verb,
                    Subject::whole(object.clone()),
                );
            }
        }
        claims
    }

    pub(crate) fn on(&self, object: &ObjectId) -> &[Claim] {
        self.by_object.get(object).map_or(&[], Vec::as_slice)
    }

    /// Every claim, in no order.
    pub(crate) fn all(&self) -> impl Iterator<Item = (&ObjectId, &Claim)> {
        self.by_object.iter().flat_map(|(object, claims)| claims.iter().map(move |it| (object, it)))
    }

    /// The entries for `object`, deposed or not.
    pub(crate) fn entries(&self, object: &ObjectId) -> &[Stored] {
        self.entries.get(object).map_or(&[], Vec::as_slice)
    }

    fn add(
        &mut self,
        address: &Address,
        provider: Option<&ProviderRef>,
        verb: Verb,
        subject: Subject,
    ) {
        let mut provider = provider.cloned().unwrap_or_default();
        provider.provider = super::provider_of(address.resource_type()).unwrap_or_default();
        let verb = if subject.is_patched { Verb::Patches } else { verb };
        let claim = Claim { address: address.clone(), provider, verb, uid: subject.uid };
        self.by_object.entry(subject.object).or_default().push(claim);
    }
}
