//! Who holds an object after the apply, and who deletes it. Every rule that must know asks here,
//! so the answer is the same for any pair of providers.

use preapply_core::ObjectId;
use preapply_core::unstable::{BuiltIn, Live, ProviderRef, Step, Verb};
use preapply_helm::unstable::marked_release;

use crate::snapshot::{Optional, Unread};
use crate::world::World;

/// All the steps on one object, those of releases included.
#[derive(Default)]
pub struct Custody {
    /// Those that reach this very object.
    pub steps: Vec<Step>,
    /// Those that name it through a provider block whose cluster is not known.
    pub doubtful: Vec<Step>,
}

impl Custody {
    /// The steps after which an address holds the object.
    pub fn holders(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().filter(|step| step.holds_afterwards())
    }

    /// The steps that delete it.
    pub fn deleters(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().filter(|step| step.verb == Verb::Deletes)
    }

    /// The steps that may reach an object that is live now. A cluster that this apply creates is
    /// not one that answers now, so a create there is left out.
    pub fn possible(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().chain(self.doubtful.iter().filter(|step| !step.creates()))
    }
}

impl<'a> World<'a> {
    /// The steps on `object`, in the cluster behind `provider`.
    pub fn custody(&self, provider: &ProviderRef, object: &ObjectId) -> Result<Custody, Unread> {
        let mut named: Vec<Step> = self.objects.on(object).cloned().collect();
        named.extend(
            self.objects
                .namesakes(object)
                .filter(|step| step.object.as_ref() != Some(object))
                .cloned(),
        );
        let releases = self.objects.releases().filter(|_| !object.is_release());
        for contents in self.expand(releases)? {
            let mut spellings = vec![object];
            if BuiltIn::of(object).is_none() {
                spellings.extend(contents.objects().filter(|it| {
                    it.name == object.name && it.kind == object.kind && it.group() == object.group()
                }));
                spellings.sort();
                spellings.dedup();
            }
            for spelling in spellings {
                named.extend(self.part(&contents, spelling)?);
            }
        }
        let mut custody = Custody::default();
        for step in named.into_iter().filter(|step| step.verb != Verb::Reads) {
            match self.reaches(&step, provider, object) {
                Ok(is_same) => custody.steps.extend(is_same.then_some(step)),
                Err(Unread::Unknown) => custody.doubtful.push(step),
                Err(question) => return Err(question),
            }
        }
        Ok(custody)
    }

    /// Whether another resource names the object of `step`. It asks nothing, so it spares a healthy
    /// plan the questions of [`Self::custody`].
    pub fn has_namesake(&self, step: &Step) -> bool {
        let is_other =
            |other: &Step| other.address != step.address || other.is_deposed() != step.is_deposed();
        step.object.as_ref().is_some_and(|it| {
            self.objects
                .on(it)
                .chain(self.objects.namesakes(it))
                .any(|other| is_other(other) && other.verb != Verb::Reads)
        })
    }

    /// A release of this configuration that `live` is marked for, and whose objects are not all known.
    pub fn marked_holder(&self, live: &Live) -> Result<Option<&'a Step>, Unread> {
        let Some(release) = marked_release(live) else { return Ok(None) };
        let all = self.expand(self.objects.on(&release))?;
        Ok(all.into_iter().find(|contents| !contents.is_known()).map(|contents| contents.release))
    }

    fn reaches(
        &self,
        step: &Step,
        provider: &ProviderRef,
        object: &ObjectId,
    ) -> Result<bool, Unread> {
        if let Some(named) = step.object.as_ref().filter(|named| *named != object)
            && !self.is_other_spelling(provider, object, named)?
        {
            return Ok(false);
        }
        if let Some(uid) = step.subject.uid.as_ref().filter(|_| step.provider != *provider)
            && let Some(live) = self.live(provider, object).if_allowed()?.flatten()
        {
            return Ok(*uid == live.metadata.uid);
        }
        self.same_object(provider, &step.provider, object)
    }

    /// A manifest may leave a namespace out, or give one to a kind that has none.
    fn is_other_spelling(
        &self,
        provider: &ProviderRef,
        a: &ObjectId,
        b: &ObjectId,
    ) -> Result<bool, Unread> {
        let served = self.served(provider, a.group()).if_allowed()?.unwrap_or_default();
        let is_namespaced = served
            .iter()
            .find(|it| it.kind == a.kind)
            .map_or(a.namespace.is_some() && b.namespace.is_some(), |it| it.is_namespaced);
        let [a, b] = [a, b].map(|it| it.namespace.as_deref().unwrap_or("default"));
        Ok(!is_namespaced || a == b)
    }
}
