//! Which kinds a cluster serves, and what it holds of them.

use preapply_core::ObjectId;
use preapply_core::unstable::{Inventory, ProviderRef, Reply, Scope, Served, is_built_in};

use crate::snapshot::{Optional, Query, Unread};
use crate::world::World;

/// What has become of a kind that a cluster may once have served.
pub enum Fate<'a> {
    /// It is served, at these versions, the preferred one first.
    Served(Vec<&'a Served>),
    /// No version is served, and no CRD keeps its objects.
    Gone,
    /// No version is served, but its objects may still be stored.
    Hidden,
}

impl<'a> World<'a> {
    /// The kinds of an API group, at each version that is served.
    pub fn served(&self, provider: &ProviderRef, group: &str) -> Result<&'a [Served], Unread> {
        match self.cluster(provider)?.groups.get(group) {
            Some(answer) => answer.as_deref().map_err(|denied| Unread::Denied(denied.clone())),
            None => Err(Unread::Pending(provider.clone(), vec![Query::Group(group.into())])),
        }
    }

    /// The metadata of what is in `scope`.
    pub fn inventory(&self, provider: &ProviderRef, scope: Scope) -> Result<&'a Inventory, Unread> {
        let known = self.cluster(provider)?.inventories.get(&scope);
        known.ok_or_else(|| Unread::Pending(provider.clone(), vec![Query::Inventory(scope)]))
    }

    /// The custom kind that `reply` misses, if the cluster serves that at no version.
    pub fn undefined_kind(
        &self,
        provider: &ProviderRef,
        reply: &Reply,
    ) -> Result<Option<ObjectId>, Unread> {
        let Some(kind) = reply.missing_kind().filter(|it| !is_built_in(&it.api_version)) else {
            return Ok(None);
        };
        let served = self.served(provider, kind.group()).if_allowed()?.unwrap_or_default();
        Ok(served.iter().all(|it| it.kind != kind.kind).then_some(kind))
    }

    /// What has become of the kind of `object`.
    pub fn fate(&self, provider: &ProviderRef, object: &ObjectId) -> Result<Fate<'a>, Unread> {
        let mut served = Vec::from_iter(self.served(provider, object.group())?);
        // The one group whose kinds moved to others, and took their objects along.
        if object.group() == "extensions" {
            served.extend(self.served(provider, "networking.k8s.io")?);
            served.extend(self.served(provider, "apps")?);
        }
        let versions: Vec<_> = served.iter().copied().filter(|it| it.kind == object.kind).collect();
        if !versions.is_empty() {
            return Ok(Fate::Served(versions));
        }
        let definitions = self.inventory(provider, Scope::Kind(Served::definitions(), None))?;
        let mut defined = definitions.objects.iter().filter_map(|(crd, _)| crd.defines());
        let serves_nothing = |(plural, group): (&str, &str)| {
            group == object.group() && served.iter().all(|it| it.plural != plural)
        };
        Ok(if definitions.is_whole() && !defined.any(serves_nothing) {
            Fate::Gone
        } else {
            Fate::Hidden
        })
    }
}
