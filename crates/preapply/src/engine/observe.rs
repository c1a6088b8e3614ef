//! The first step: the state, and a plan of it.

use std::sync::Arc;

use preapply_core::unstable::{
    Changes, Claims, Config, Plan, ProviderRef, StoredState, provider_of, read_entry,
};
use preapply_tfstate::{Instance, State};

use super::Terraform;
use crate::Error;
use crate::error::Stop;

/// A state, a plan that is no older, and what they say of objects.
pub(crate) struct Observation {
    pub(crate) config: Arc<Config>,
    pub(crate) state: State,
    pub(crate) stored: StoredState,
    pub(crate) plan: Plan,
    pub(crate) changes: Changes,
    pub(crate) claims: Claims,
}

/// Pulls first: if anyone writes before the plan, a push from the older serial is refused.
pub(crate) async fn observe(terraform: &impl Terraform) -> Result<Observation, Stop> {
    let state = terraform.pull().await?;
    tracing::info!("planning");
    let plan = terraform.plan().await?;
    Ok(Observation::new(terraform.config(), state, plan)?)
}

impl Observation {
    pub(crate) fn new(config: Arc<Config>, state: State, plan: Plan) -> Result<Self, Error> {
        let stored = summarize(state.instances(), &config)?;
        Ok(Self::with_summary(config, state, stored, plan))
    }

    /// For a caller that has use for only some entries of `state`.
    pub(crate) fn with_summary(
        config: Arc<Config>,
        state: State,
        stored: StoredState,
        plan: Plan,
    ) -> Self {
        let (changes, claims) =
            (Changes::new(&plan, &config), Claims::new(&plan, &stored, &config));
        Self { config, state, stored, plan, changes, claims }
    }
}

/// What the rules read of these entries.
pub(crate) fn summarize<'s>(
    entries: impl Iterator<Item = Instance<'s>>,
    config: &Config,
) -> Result<StoredState, Error> {
    let read = |instance: Instance<'_>| {
        // serde's message could quote a secret.
        let malformed = || {
            Error::State(format!(
                "the entry of {} is not as the provider writes it; restore it from a backup",
                instance.address
            ))
        };
        let block = ProviderRef::from_state(instance.provider).map_err(|_| malformed())?;
        let provider = config.connection(&instance.address, block);
        read_entry(instance.address.clone(), provider, instance.entry.as_json())
            .map_err(|_| malformed())
    };
    let known = entries.filter(|instance| provider_of(instance.address.resource_type()).is_some());
    known.filter_map(|instance| read(instance).transpose()).collect()
}
