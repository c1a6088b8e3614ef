//! A state, and a plan of it.

use std::path::Path;
use std::sync::Arc;

use preapply_core::Address;
use preapply_core::unstable::{Config, Objects, Plan, ProviderRef, StoredState, Versions};
use preapply_providers::unstable::{connection_of, objects_of, provider_of, read_entry};
use preapply_tfstate::{Instance, State};

use crate::error::Error;

/// Where a plan is saved, for as long as this is kept.
pub type PlanFile = Arc<dyn AsRef<Path> + Send + Sync>;

/// A state, a plan that is no older, and what they say of objects.
pub struct Observation {
    /// The configuration.
    pub config: Arc<Config>,
    /// The state.
    pub state: State,
    /// What the rules read of it.
    pub stored: StoredState,
    /// The plan.
    pub plan: Plan,
    /// Where it is saved, if it is a plan of the real state.
    pub file: Option<PlanFile>,
    /// The picture of objects.
    pub objects: Objects,
    /// Whether this run has made the plan.
    pub source: Source,
    /// The targets, if this is the plan of a first stage.
    pub(crate) stage: Vec<Address>,
}

/// Where a plan comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// This run.
    Planned,
    /// An earlier one, from the same state. A file or a data source may give other values by now.
    Saved,
    /// An earlier one, from the same state and a configuration that reads neither.
    SavedAndSelfContained,
}

impl Observation {
    /// Fails on an entry that is not as its provider writes it.
    pub fn new(
        config: Arc<Config>,
        state: State,
        plan: Plan,
        versions: &Versions,
    ) -> Result<Self, Error> {
        let stored = summarize(state.instances(), versions)?;
        Ok(Self::with_summary(config, state, stored, plan))
    }

    /// For a caller that has use for only some entries of `state`.
    pub fn with_summary(
        config: Arc<Config>,
        state: State,
        stored: StoredState,
        plan: Plan,
    ) -> Self {
        let objects = objects_of(&plan, &stored, &config);
        Self {
            config,
            state,
            stored,
            plan,
            file: None,
            objects,
            source: Source::Planned,
            stage: Vec::new(),
        }
    }
}

/// What the rules read of these entries.
pub fn summarize<'s>(
    entries: impl Iterator<Item = Instance<'s>>,
    versions: &Versions,
) -> Result<StoredState, Error> {
    let read = |instance: Instance<'_>| {
        let Some(known) = provider_of(instance.address.resource_type()) else { return Ok(None) };
        // serde's message could quote a secret.
        let malformed = || {
            Error::State(format!(
                "the entry of {} is not as the provider writes it; restore it from a backup",
                instance.address
            ))
        };
        let block =
            ProviderRef::from_state(known.name(), instance.provider).map_err(|_| malformed())?;
        let provider = connection_of(&instance.address, block, versions);
        read_entry(instance.address.clone(), provider, instance.entry.as_json())
            .map_err(|_| malformed())
    };
    entries.filter_map(|instance| read(instance).transpose()).collect()
}
