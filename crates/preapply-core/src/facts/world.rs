//! Everything that a rule may look at.

use semver::Version;

use crate::model::{
    Cluster, Config, Live, ObjectId, Optional, Plan, Policy, Provider, ProviderRef, Query,
    Snapshot, Stored, StoredState, Unread, Versions,
};
use crate::providers::{Change, Changes, Claims, Verb};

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
    /// The plan's steps for the kubernetes provider's objects.
    pub changes: &'a Changes,
    /// What each address, of any provider, does to each object.
    pub claims: &'a Claims,
    /// The installed providers.
    pub versions: &'a Versions,
    /// What the user has allowed.
    pub policy: &'a Policy,
}

impl<'a> World<'a> {
    /// The kubernetes provider's version. With none installed, no rule has a reason to ask.
    pub(crate) fn kubernetes_provider(&self) -> &'a Version {
        static ANY_CURRENT: Version = Version::new(u64::MAX, 0, 0);
        self.versions.get(&Provider::Kubernetes).unwrap_or(&ANY_CURRENT)
    }

    pub(crate) fn provider_below(&self, major: u64, minor: u64) -> bool {
        let version = self.kubernetes_provider();
        (version.major, version.minor) < (major, minor)
    }

    /// The kubernetes provider's entries that are not deposed.
    pub(crate) fn entries(&self) -> impl Iterator<Item = &'a Stored> + use<'a> {
        self.state.current().filter(|entry| entry.provider.provider == Provider::Kubernetes)
    }

    /// The kubernetes provider's resources that will hold `object`, on whichever cluster.
    pub(crate) fn declarers(
        &self,
        object: &ObjectId,
    ) -> impl Iterator<Item = &'a Change> + use<'a> {
        let (claims, changes) = (self.claims.on(object).iter(), self.changes);
        let staying = claims.filter(|claim| matches!(claim.verb, Verb::Creates | Verb::Holds));
        staying.filter_map(|claim| changes.get(&claim.address))
    }

    pub(crate) fn cluster(&self, provider: &ProviderRef) -> Result<&'a Cluster, Unread> {
        let cluster =
            self.snapshot.get(provider).ok_or_else(|| pending(provider, Query::Cluster))?;
        cluster.as_ref().map_err(|_| Unread::Unknown)
    }

    /// The live object, or `None` if the cluster says that there is none.
    pub(crate) fn live(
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
    pub(crate) fn prefetch<'o>(
        &self,
        provider: &ProviderRef,
        objects: impl IntoIterator<Item = &'o ObjectId>,
    ) -> Result<(), Unread> {
        let known = &self.cluster(provider)?.objects;
        let unread = objects.into_iter().filter(|object| !known.contains_key(object));
        let queries: Vec<Query> = unread.cloned().map(Query::Object).collect();
        if queries.is_empty() { Ok(()) } else { Err(Unread::Pending(provider.clone(), queries)) }
    }

    pub(crate) fn tokens_in(
        &self,
        provider: &ProviderRef,
        namespace: &str,
    ) -> Result<&'a [Live], Unread> {
        match self.cluster(provider)?.tokens.get(namespace) {
            Some(answer) => answer.as_deref().map_err(|denied| Unread::Denied(denied.clone())),
            None => Err(pending(provider, Query::Tokens(namespace.into()))),
        }
    }

    /// The resources that will hold `object` on the cluster behind `provider`.
    pub(crate) fn planned(
        &self,
        provider: &ProviderRef,
        object: &ObjectId,
    ) -> Result<Vec<&'a Change>, Unread> {
        let mut found = Vec::new();
        for change in self.declarers(object) {
            // A cluster that this apply creates is not one that answers now.
            match self.same_object(provider, &change.provider, object) {
                Ok(true) => found.push(change),
                Ok(false) | Err(Unread::Unknown) => {}
                Err(other) => return Err(other),
            }
        }
        Ok(found)
    }

    /// The namespace of `object`, if it is being deleted. Many roles may not read namespaces.
    pub(crate) fn terminating_home(
        &self,
        provider: &ProviderRef,
        object: &ObjectId,
    ) -> Result<Option<&'a Live>, Unread> {
        let Some(home) = object.home() else { return Ok(None) };
        Ok(self.live(provider, &home).if_allowed()?.flatten().filter(|home| home.is_terminating()))
    }

    /// The change for a stored entry, wherever `moved` blocks take it.
    pub(crate) fn change_for(&self, entry: &Stored) -> Option<&'a Change> {
        self.changes.get(&self.config.destination(&entry.address))
    }
}

fn pending(provider: &ProviderRef, query: Query) -> Unread {
    Unread::Pending(provider.clone(), vec![query])
}
