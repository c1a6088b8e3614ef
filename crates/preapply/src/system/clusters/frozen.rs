//! A saved plan freezes what its data sources gave, and the apply logs in with that. EKS's token
//! lasts 15 minutes.

use std::collections::BTreeSet;
use std::path::Path;

use preapply_core::Address;
use preapply_core::unstable::{ProviderRef, fields, leaves, text};
use preapply_engine::unstable::{Observation, Stop};
use preapply_terraform::unstable::SavedPlan;
use preapply_tfstate::State;
use serde_json::Value;

use super::Connections;

impl Connections<'_> {
    /// The data source whose token the saved plan that is `seen` would be applied with, if a cluster
    /// that it writes to no longer accepts that.
    pub(crate) async fn lapsed_token(&self, seen: &Observation) -> Result<Option<Address>, Stop> {
        let writes = seen.objects.all().filter(|step| step.writes());
        let providers: BTreeSet<&ProviderRef> = writes.map(|step| &step.provider).collect();
        for provider in providers {
            if let Some((source, token)) = self.frozen_token(provider, seen).await?
                && self.dialler.is_rejected(&*self.link(provider).await?, token).await?
            {
                return Ok(Some(source));
            }
        }
        Ok(None)
    }

    /// The token of `provider` in the saved plan, and its source, if that gives another today.
    async fn frozen_token(
        &self,
        provider: &ProviderRef,
        seen: &Observation,
    ) -> Result<Option<(Address, String)>, Stop> {
        let sources = seen.config.provider_sources.get(&provider.block()).into_iter().flatten();
        let sources: BTreeSet<&Address> = sources.filter(|it| it.is_data()).collect();
        let Some((module, file)) = self.dialler.module.zip(seen.file.as_deref()) else {
            return Ok(None);
        };
        let frozen = read_by(&sources, file.as_ref());
        // A cluster that cannot be reached is for the rules to report.
        if frozen.is_empty() || !matches!(self.connect(provider, seen).await, Ok(Ok(_))) {
            return Ok(None);
        }
        let link = self.link(provider).await?;
        let Some(token) = link.token() else { return Ok(None) };
        let is_token = |value: &Value| text(value).is_some_and(|it| it.trim() == token.trim());
        if frozen.iter().any(|(_, attributes)| leaves(attributes.clone()).iter().any(is_token)) {
            return Ok(None);
        }
        // Only today's attributes tell which of the frozen ones is the token.
        tracing::info!("reading the data sources of provider {provider} again");
        let targets = Vec::from_iter(frozen.iter().map(|(address, _)| address.clone()));
        let today = read_by(&sources, module.binary.plan(&targets).await?.as_ref());
        Ok(frozen.iter().find_map(|(address, then)| {
            let (_, now) = today.iter().find(|(other, _)| other == address)?;
            Some((address.clone(), text(counterpart(now, then, &is_token)?)?.to_owned()))
        }))
    }
}

/// The attributes of each instance of `sources` in the saved `plan`.
fn read_by(sources: &BTreeSet<&Address>, plan: &Path) -> Vec<(Address, Value)> {
    let state =
        sources.first().and_then(|_| State::parse(SavedPlan::member(plan, "tfstate")?).ok());
    let instances = state.iter().flat_map(State::instances);
    let wanted = instances.filter(|it| sources.contains(&it.address.block()));
    wanted.filter_map(|it| Some((it.address, it.entry.get(&["attributes"])?))).collect()
}

/// What `then` has in the place where `now` has the value that `is_wanted`.
fn counterpart<'a>(
    now: &Value,
    then: &'a Value,
    is_wanted: &impl Fn(&Value) -> bool,
) -> Option<&'a Value> {
    match now {
        Value::Array(items) => items
            .iter()
            .zip(then.as_array()?)
            .find_map(|(now, then)| counterpart(now, then, is_wanted)),
        Value::Object(_) => {
            fields(now).find_map(|(key, now)| counterpart(now, then.get(key)?, is_wanted))
        }
        _ => is_wanted(now).then_some(then),
    }
}
