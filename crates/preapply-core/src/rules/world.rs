//! Everything that a rule may look at, and the words it reports in.

use semver::Version;

use crate::address::ProviderRef;
use crate::model::{
    Change, Cluster, Config, Live, Optional, Plan, Policy, Proposal, Query, Repair, Snapshot,
    Stored, StoredState, Unread,
};
use crate::{Address, Finding, ObjectId, Rule, Status};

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
    /// The installed version of the Kubernetes provider.
    pub provider_version: &'a Version,
    /// What the user has allowed.
    pub policy: &'a Policy,
}

/// A finding that has yet to say what can be done about it.
pub(super) struct Problem(pub(super) Finding);

impl<'a> World<'a> {
    pub(super) fn provider_below(&self, major: u64, minor: u64) -> bool {
        (self.provider_version.major, self.provider_version.minor) < (major, minor)
    }

    pub(super) fn cluster(&self, provider: &ProviderRef) -> Result<&'a Cluster, Unread> {
        let cluster =
            self.snapshot.get(provider).ok_or_else(|| pending(provider, Query::Cluster))?;
        cluster.as_ref().map_err(|_| Unread::Unknown)
    }

    /// The live object, or `None` if the cluster says that there is none.
    pub(super) fn live(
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
    pub(super) fn prefetch<'o>(
        &self,
        provider: &ProviderRef,
        objects: impl IntoIterator<Item = &'o ObjectId>,
    ) -> Result<(), Unread> {
        let known = &self.cluster(provider)?.objects;
        let unread = objects.into_iter().filter(|object| !known.contains_key(object));
        let queries: Vec<Query> = unread.cloned().map(Query::Object).collect();
        if queries.is_empty() { Ok(()) } else { Err(Unread::Pending(provider.clone(), queries)) }
    }

    pub(super) fn tokens_in(
        &self,
        provider: &ProviderRef,
        namespace: &str,
    ) -> Result<&'a [Live], Unread> {
        match self.cluster(provider)?.tokens.get(namespace) {
            Some(answer) => answer.as_deref().map_err(|denied| Unread::Denied(denied.clone())),
            None => Err(pending(provider, Query::Tokens(namespace.into()))),
        }
    }

    /// Whether two provider blocks reach the same `object`. Aliases often share a cluster.
    pub(super) fn same_object(
        &self,
        a: &ProviderRef,
        b: &ProviderRef,
        object: &ObjectId,
    ) -> Result<bool, Unread> {
        if a == b || self.cluster(a)?.server == self.cluster(b)?.server {
            return Ok(true);
        }
        Ok(match (self.live(a, object)?, self.live(b, object)?) {
            (Some(a), Some(b)) => a.metadata.uid == b.metadata.uid,
            _ => false,
        })
    }

    /// The resources that will hold `object` on the cluster behind `provider`.
    pub(super) fn planned(
        &self,
        provider: &ProviderRef,
        object: &ObjectId,
    ) -> Result<Vec<&'a Change>, Unread> {
        let mut found = Vec::new();
        for change in self.plan.holders(object) {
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
    pub(super) fn terminating_home(
        &self,
        provider: &ProviderRef,
        object: &ObjectId,
    ) -> Result<Option<&'a Live>, Unread> {
        let Some(home) = object.home() else { return Ok(None) };
        Ok(self.live(provider, &home).if_allowed()?.flatten().filter(|home| home.is_terminating()))
    }

    /// The change for a stored entry, wherever `moved` blocks take it.
    pub(super) fn change_for(&self, entry: &Stored) -> Option<&'a Change> {
        self.plan.change(&self.config.destination(&entry.address))
    }

    pub(super) fn problem(
        &self,
        rule: Rule,
        address: &Address,
        object: Option<&ObjectId>,
        message: String,
    ) -> Problem {
        let mut finding = Finding::new(rule, Status::Warning, message, "");
        finding.address = Some(address.clone());
        finding.object = object.cloned();
        finding.location = self.config.resource(address).and_then(|block| block.location.clone());
        Problem(finding)
    }
}

impl Problem {
    pub(super) fn warning(self, help: impl Into<String>) -> Proposal {
        Finding { help: help.into(), ..self.0 }.into()
    }

    pub(super) fn blocked(self, help: impl Into<String>) -> Proposal {
        Finding { status: Status::Blocked, help: help.into(), ..self.0 }.into()
    }

    /// `action` completes "Run `preapply repair` to"; `done` is a sentence in the past tense.
    pub(super) fn repairable(
        self,
        action: &str,
        done: impl Into<String>,
        repairs: Vec<Repair>,
    ) -> Proposal {
        let help = format!("Run `preapply repair` before the apply to {action}.");
        Proposal {
            finding: Finding { status: Status::Repairable, help, ..self.0 },
            repairs,
            done: done.into(),
        }
    }

    /// Adds a sentence to the message.
    pub(super) fn and(mut self, sentence: impl AsRef<str>) -> Self {
        self.0.message = format!("{} {}", self.0.message, sentence.as_ref());
        self
    }
}

fn pending(provider: &ProviderRef, query: Query) -> Unread {
    Unread::Pending(provider.clone(), vec![query])
}
