//! Everything that a rule may look at.

use preapply_core::unstable::{
    Config, Live, Objects, Order, Plan, Policy, ProviderRef, Step, Stored, StoredState, Trial,
    Unknown, Versions, in_common,
};
use preapply_core::{Address, ObjectId};
use preapply_helm::unstable::as_stored;
use preapply_providers::unstable::{Context, made_up_steps, may_do_anything, provider_for};
use serde_json::Value;

use crate::snapshot::{Cluster, Optional, Query, Snapshot, Trials, Unread};

/// The input of the rules.
#[derive(Clone, Copy)]
pub struct World<'a> {
    /// The plan.
    pub plan: &'a Plan,
    /// The state that the plan started from.
    pub state: &'a StoredState,
    /// The configuration.
    pub config: &'a Config,
    /// What has been read from the clusters.
    pub snapshot: &'a Snapshot,
    /// What came of the dry runs so far.
    pub trials: &'a Trials,
    /// What each address, of any provider, does to each object.
    pub objects: &'a Objects,
    /// The installed providers.
    pub versions: &'a Versions,
    /// What the user has allowed.
    pub policy: &'a Policy,
}

impl<'a> World<'a> {
    /// What the provider of `step` may need to know beside it.
    pub fn context(&self, step: &Step) -> Context<'a> {
        Context { config: self.config, version: self.versions.get(&step.provider.name) }
    }

    /// The installed version of the provider of `step`, for a message.
    pub fn version_of(&self, step: &Step) -> String {
        self.context(step).version.map(ToString::to_string).unwrap_or_default()
    }

    /// The object after `step` in Kubernetes' own shape, as far as the plan tells.
    pub fn content(&self, step: &Step) -> Value {
        let planned = |step: &Step| provider_for(&step.provider).content(step, self.config);
        if step.release.is_some() {
            self.rendered(step).cloned().unwrap_or_default()
        } else if let Some([first, second]) = made_up_steps(step, self.config) {
            in_common(&as_stored(planned(&first)), &as_stored(planned(&second)))
        } else {
            planned(step)
        }
    }

    /// The planned step that leaves `entry` as it will be, wherever `moved` blocks take it.
    pub fn step_of(&self, entry: &Stored) -> Option<&'a Step> {
        self.objects.step(&self.config.destination(&entry.address))
    }

    /// The blocks before `address` that the apply changes, the nearest first.
    pub fn pending_upstream(
        &self,
        address: &Address,
    ) -> impl Iterator<Item = &'a Address> + use<'a> {
        let plan = self.plan;
        self.objects.graph.upstream(address).filter(move |block| plan.is_pending(block))
    }

    /// Those of them whose effect on a cluster no plan shows.
    pub fn opaque_upstream(
        &self,
        address: &Address,
    ) -> impl Iterator<Item = &'a Address> + use<'a> {
        let config = self.config;
        self.pending_upstream(address).filter(move |block| may_do_anything(block, config))
    }

    /// When `a` is taken, as seen from `b`.
    pub fn order(&self, a: &Step, b: &Step) -> Order {
        self.objects.graph.order(a, b)
    }

    /// The steps that are put to the server: one for each address that the apply writes.
    pub(crate) fn tried_steps(&self) -> impl Iterator<Item = &'a Step> + use<'a> {
        let only = self.policy.only.as_ref();
        let planned = self.objects.planned();
        planned.filter(move |step| step.writes() && only.is_none_or(|it| *it == step.address))
    }

    /// What the server said to the write `step`.
    pub(crate) fn trial(&self, step: &Step) -> Result<&'a Trial, Unread> {
        self.trials
            .get(&step.address)
            .ok_or_else(|| pending(&step.provider, Query::Trial(step.address.clone())))
    }

    /// What is known of the cluster behind `provider`.
    pub fn cluster(&self, provider: &ProviderRef) -> Result<&'a Cluster, Unread> {
        match self.snapshot.get(provider) {
            Some(Ok(cluster)) => Ok(cluster),
            // Asking again makes that the run's error.
            None | Some(Err(Unknown::Unreachable)) => Err(pending(provider, Query::Cluster)),
            Some(Err(_)) => Err(Unread::Unknown),
        }
    }

    /// The live object, or `None` if the cluster says that there is none.
    pub fn live(
        &self,
        provider: &ProviderRef,
        object: &ObjectId,
    ) -> Result<Option<&'a Live>, Unread> {
        match self.cluster(provider)?.objects.get(object) {
            Some(answer) => {
                answer.as_ref().map(Option::as_ref).map_err(|denied| Unread::Denied(denied.clone()))
            }
            None => Err(pending(provider, Query::Object(object.clone()))),
        }
    }

    /// Asks for all of `objects` at once, where [`Self::live`] would ask for one at a time.
    pub fn prefetch<'o>(
        &self,
        provider: &ProviderRef,
        objects: impl IntoIterator<Item = &'o ObjectId>,
    ) -> Result<(), Unread> {
        let known = &self.cluster(provider)?.objects;
        let unread = objects.into_iter().filter(|object| !known.contains_key(object));
        let queries: Vec<Query> = unread.cloned().map(Query::Object).collect();
        if queries.is_empty() { Ok(()) } else { Err(Unread::Pending(provider.clone(), queries)) }
    }

    /// The token Secrets of `namespace`.
    pub fn tokens_in(&self, provider: &ProviderRef, namespace: &str) -> Result<&'a [Live], Unread> {
        match self.cluster(provider)?.tokens.get(namespace) {
            Some(answer) => answer.as_deref().map_err(|denied| Unread::Denied(denied.clone())),
            None => Err(pending(provider, Query::Tokens(namespace.into()))),
        }
    }

    /// The namespace of `object`, if it is being deleted. Many roles may not read namespaces.
    pub fn terminating_home(
        &self,
        provider: &ProviderRef,
        object: &ObjectId,
    ) -> Result<Option<&'a Live>, Unread> {
        let Some(home) = object.home() else { return Ok(None) };
        Ok(self.live(provider, &home).if_allowed()?.flatten().filter(|home| home.is_terminating()))
    }
}

fn pending(provider: &ProviderRef, query: Query) -> Unread {
    Unread::Pending(provider.clone(), vec![query])
}
