//! What is known of the releases and kubectl manifests in a plan.

use super::World;
use crate::model::{History, ObjectId, Optional, Provider, ProviderRef, Query, Revision, Unread};
use crate::providers::{Claim, Holding, Verb};

impl<'a> World<'a> {
    pub(crate) fn holdings(&self, owner: Provider) -> impl Iterator<Item = Holding<'a>> + use<'a> {
        Holding::all(self.plan, self.config, owner)
    }

    /// Whether the installed helm provider is the rewritten one.
    pub(crate) fn has_helm_3(&self) -> bool {
        self.versions.get(&Provider::Helm).is_some_and(|version| version.major >= 3)
    }

    pub(crate) fn history(
        &self,
        provider: &ProviderRef,
        release: &ObjectId,
    ) -> Result<&'a History, Unread> {
        match self.cluster(provider)?.releases.get(release) {
            Some(answer) => answer.as_ref().map_err(|denied| Unread::Denied(denied.clone())),
            None => Err(Unread::Pending(provider.clone(), vec![Query::Release(release.clone())])),
        }
    }

    /// The highest revision of a release, if there is one that may be read.
    pub(crate) fn latest(&self, release: &Holding<'_>) -> Result<Option<&'a Revision>, Unread> {
        Ok(match self.history(release.provider, &release.object).if_allowed()? {
            Some(History::Latest(latest)) => Some(latest),
            _ => None,
        })
    }

    /// The claims that other addresses have on `object`, in the cluster that `holding` goes to.
    /// One whose cluster is not known counts, unless it only creates.
    pub(crate) fn rivals(
        &self,
        holding: &Holding<'_>,
        object: &ObjectId,
    ) -> Result<Vec<&'a Claim>, Unread> {
        // A manifest that names no namespace may mean `default`.
        let is_vague = holding.provider.provider == Provider::Kubectl && object.namespace.is_none();
        let in_default = ObjectId { namespace: Some("default".into()), ..object.clone() };
        let claims = self.claims.on(if is_vague { &in_default } else { object }).iter();
        let claims = claims.chain(self.claims.on(object).iter().filter(|_| is_vague));
        let mut found = Vec::new();
        for claim in claims.filter(|it| it.address != *holding.address) {
            match self.same_object(holding.provider, &claim.provider, object) {
                Ok(is_same) => found.extend(is_same.then_some(claim)),
                Err(Unread::Unknown) => {
                    found.extend((claim.verb != Verb::Creates).then_some(claim))
                }
                Err(other) => return Err(other),
            }
        }
        Ok(found)
    }

    /// Whether the apply destroys, at another address, what `holding` creates.
    pub(crate) fn former_holder(&self, holding: &Holding<'_>) -> Result<Option<&'a Claim>, Unread> {
        let rivals = self.rivals(holding, &holding.object)?;
        Ok(rivals.into_iter().find(|claim| claim.verb == Verb::Deletes))
    }
}
