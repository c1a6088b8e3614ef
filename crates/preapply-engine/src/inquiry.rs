//! Runs the rules, and answers what they ask of the clusters.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use futures::future::try_join_all;
use preapply_core::unstable::{
    Policy, Proposal, ProviderRef, ResourceChange, SensitiveNames, Tried, Unknown, Versions,
    shell_word,
};
use preapply_core::{Address, Finding};

use preapply_kube::Error::{Settings, Unauthorized, Unavailable};

use preapply_picture::unstable::{Cluster, Decision, Query, Snapshot, Trials, Undecided, World};

use preapply_rules::unstable::{cluster_makers, decide};

use crate::error::{Error, Stop};
use crate::observation::Observation;
use crate::ports::Clusters;
use crate::questions::Questions;
use crate::unknowns::Unknowns;

/// What the clusters have answered about one real state and the drafts made from it. It must not
/// outlast a write to a cluster.
pub struct Inquiry<'a, C> {
    clusters: &'a C,
    versions: &'a Versions,
    policy: &'a Policy,
    snapshot: Snapshot,
    trials: Trials,
    /// The change that each trial was of.
    tried: HashMap<Address, Arc<ResourceChange>>,
    pub(crate) unknowns: Unknowns,
    /// The findings that `--skip` has kept quiet.
    pub(crate) skipped: Vec<Finding>,
    /// The names of objects that a secret has shaped.
    pub(crate) hidden_names: SensitiveNames,
    /// Why a cluster did not answer a question that the rules could do without.
    unreachable: BTreeMap<ProviderRef, Error>,
}

impl<'a, C: Clusters> Inquiry<'a, C> {
    /// One that has asked nothing yet.
    pub fn new(clusters: &'a C, versions: &'a Versions, policy: &'a Policy) -> Self {
        let (snapshot, trials, tried, unreachable) = Default::default();
        Self {
            clusters,
            versions,
            policy,
            snapshot,
            trials,
            tried,
            unknowns: Unknowns::default(),
            skipped: Vec::new(),
            hidden_names: SensitiveNames::default(),
            unreachable,
        }
    }

    /// Forgets what was read, but not what the server said to each write: for a round that has
    /// changed only the state.
    pub(crate) fn keep_only_trials(&mut self) {
        self.snapshot.clear();
        self.unreachable.clear();
        self.trials.retain(|_, trial| !matches!(trial.result, Tried::Not(_)));
    }

    /// What the rules propose for what is `seen`.
    pub async fn decide(&mut self, seen: &Observation) -> Result<Vec<Proposal>, Stop> {
        // With a draft's entries in state, a connection may be known that was not.
        let before = self.snapshot.len();
        self.snapshot.retain(|_, cluster| !matches!(cluster, Err(Unknown::UntilApply)));
        if self.snapshot.len() < before {
            self.trials.retain(|_, trial| !matches!(trial.result, Tried::Not(_)));
        }
        Ok(self.consult(seen, decide).await?.proposals)
    }

    /// Runs `rules` again and again, until they have all the answers that they need.
    pub(crate) async fn consult(
        &mut self,
        seen: &Observation,
        rules: impl Fn(&World<'_>) -> Result<Decision, Undecided>,
    ) -> Result<Decision, Stop> {
        self.trials.retain(|address, _| {
            seen.plan.change(address) == self.tried.get(address).map(Arc::as_ref)
        });
        let stop = loop {
            let needs = match rules(&self.world(seen)) {
                Ok(mut decision) => {
                    self.skipped.append(&mut decision.skipped);
                    self.hidden_names.merge(decision.hidden_names.clone());
                    return Ok(decision);
                }
                Err(Undecided::Denied(denied)) => break denied.into(),
                Err(Undecided::Needs(needs)) => needs,
            };
            // Unboxed, the future is nested too deep for a caller with the default recursion limit.
            if let Err(stop) = Box::pin(self.answer(seen, &needs)).await {
                break stop;
            }
        };
        Err(match stop {
            Stop::Failed(error) => error.hiding(&self.world(seen).unproven_names()).into(),
            blocked => blocked,
        })
    }

    pub(crate) fn world<'w>(&'w self, seen: &'w Observation) -> World<'w> {
        let Observation { config, stored: state, plan, objects, .. } = seen;
        let Self { snapshot, trials, versions, policy, .. } = self;
        World { plan, state, config, snapshot, trials, objects, versions, policy }
    }

    async fn answer(
        &mut self,
        seen: &Observation,
        needs: &BTreeMap<ProviderRef, BTreeSet<Query>>,
    ) -> Result<(), Stop> {
        for (provider, queries) in needs {
            if !self.snapshot.contains_key(provider) {
                let cluster = self.identify(seen, provider).await?;
                self.snapshot.insert(provider.clone(), cluster);
            }
            if !queries.iter().all(Query::is_optional)
                && let Some(error) = self.unreachable.remove(provider)
            {
                return Err(with_way_out(error, provider, seen).into());
            }
        }
        let (clusters, policy) = (self.clusters, self.policy);
        let each = self.snapshot.iter_mut().filter_map(|(provider, cluster)| {
            Some(
                Questions { clusters, policy, seen, provider, queries: needs.get(provider)? }
                    .answer(cluster),
            )
        });
        for (step, trial) in try_join_all(each).await?.into_iter().flatten() {
            self.trials.insert(step.address.clone(), trial);
            self.tried.insert(step.address.clone(), Arc::clone(&step.change));
        }
        Ok(())
    }

    async fn identify(
        &mut self,
        seen: &Observation,
        provider: &ProviderRef,
    ) -> Result<Result<Cluster, Unknown>, Stop> {
        match self.clusters.identify(provider, seen).await {
            Err(Stop::Failed(Error::Cluster(
                Settings(_) | Unavailable { .. } | Unauthorized { .. },
            ))) if is_yet_to_come(provider, seen) => {
                tracing::info!("taking the cluster of provider {provider} to come with this apply");
                Ok(Err(Unknown::UntilApply))
            }
            Err(Stop::Failed(error)) if !matches!(error, Error::Interrupted) => {
                self.unreachable.insert(provider.clone(), error);
                Ok(Err(Unknown::Unreachable))
            }
            identified => identified,
        }
    }
}

/// No plan can ever drop the entries of a cluster that is gone for good.
fn with_way_out(mut error: Error, provider: &ProviderRef, seen: &Observation) -> Error {
    let held = seen.stored.current().filter(|entry| entry.provider.block() == provider.block());
    let resources: BTreeSet<String> =
        held.map(|entry| shell_word(entry.address.with_key(None))).collect();
    if let Error::Cluster(Unavailable { cause, .. }) = &mut error
        && !resources.is_empty()
    {
        *cause += &format!(
            ". If it is gone for good, run `terraform state rm {}`",
            Vec::from_iter(resources).join(" ")
        );
    }
    error
}

/// Whether this apply may be what creates the cluster, or grants access to it.
fn is_yet_to_come(provider: &ProviderRef, seen: &Observation) -> bool {
    let Observation { stored, plan, config, objects, .. } = seen;
    !stored.has_objects(provider)
        && !cluster_makers(provider, plan, config, &objects.graph).is_empty()
}
