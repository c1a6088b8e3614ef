//! What goes with a write: a namespace's contents, a CRD's objects, a claim's disk, whatever an
//! object owns, and the claims that a StatefulSet gives up.
//!
//! These guard against loss, so they ask only questions that end in an answer, a refusal or an error.

use preapply_core::ObjectId;
use preapply_core::unstable::{
    BuiltIn, FieldPath, Inventory, Live, OpenShift, ProviderRef, Scope, Served, TOKEN_ACCOUNT_NAME,
    Verb, listing, text,
};
use preapply_helm::unstable::{is_hook, recorded_release};

use crate::snapshot::{Optional, Unread, all_at_once};
use crate::world::World;
use crate::writes::write::Write;

const CLAIM: &str = "PersistentVolumeClaim";
/// Kubernetes and controllers keep these up for other objects' sake.
const BY_PRODUCTS: [&str; 4] = ["Endpoints", "EndpointSlice", "Event", "Lease"];
/// The hook of many charts runs this to make a webhook's certificate, and does so again at an install.
const CERTIFICATE_HOOK: &str = "kube-webhook-certgen";
/// Owners can form a ring. No real chain of them is longer than this.
const MOST_OWNERS: usize = 6;

/// What goes with one write, less what the plan deletes by itself.
#[derive(Default)]
pub struct Cascade {
    /// The objects in a namespace, or of a CRD.
    pub objects: Vec<ObjectId>,
    /// The bound claims and volumes, the write's own object included.
    pub storage: Vec<(ObjectId, Disk)>,
    /// Why more may go than that.
    pub gap: Option<Gap>,
}

/// What becomes of the disk behind a claim or a volume.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Disk {
    /// It is deleted.
    Deleted,
    /// Its volume may not be read.
    Unread,
    /// It stays.
    Retained,
}

/// What cannot be seen of a cascade, as the end of a sentence.
pub enum Gap {
    /// Objects of this kind exist to hold data or other objects.
    Unseen(String),
    /// They seldom do; or what is not seen cannot be deleted either, since its API is down.
    Unchecked(String),
}

impl World<'_> {
    /// What goes with `write`.
    pub fn cascade(&self, write: &Write<'_>) -> Result<Cascade, Unread> {
        let (step, object) = (&write.step, &write.object);
        let found = match step.verb {
            _ if step.object.is_none() => Ok(Cascade::default()),
            Verb::Updates if step.is_kind("StatefulSet") => self.scaled_down(write),
            // Its objects have writes of their own.
            Verb::Deletes if object.is_release() && !self.contents(step)?.has_manifest() => {
                Ok(Gap::Unseen("its records cannot be read".into()).into())
            }
            Verb::Deletes if !object.is_release() => self.deleted(&step.provider, object),
            _ => Ok(Cascade::default()),
        };
        let is_holder = ["Namespace", CLAIM, "PersistentVolume"].iter().any(|it| step.is_kind(it))
            || object.defines().is_some();
        let why = match found {
            Err(Unread::Denied(_)) => "this identity may not read it",
            Err(Unread::Unknown) => "its cluster is not known",
            found => return found,
        };
        Ok(match () {
            () if is_holder => Gap::Unseen(why.into()).into(),
            () if step.is_custom() || step.is_kind("StatefulSet") => {
                Gap::Unchecked(why.into()).into()
            }
            () => Cascade::default(),
        })
    }

    fn deleted(&self, provider: &ProviderRef, object: &ObjectId) -> Result<Cascade, Unread> {
        if object.is_core("Namespace") {
            let held = self.inventory(provider, Scope::Namespace(object.name.clone()))?;
            return self.held(provider, held, |it, live| !is_incidental(it, live));
        } else if object.is_core(CLAIM) || object.is_core("PersistentVolume") {
            let storage =
                Vec::from_iter(self.disk(provider, object)?.map(|it| (object.clone(), it)));
            return Ok(Cascade { storage, ..Cascade::default() });
        }
        let Some((plural, group)) = object.defines() else { return self.owned(provider, object) };
        match self.served(provider, group)?.iter().find(|it| it.plural == plural) {
            Some(kind) => self.held(
                provider,
                self.inventory(provider, Scope::Kind(kind.clone(), None))?,
                |_, live| !is_hook(live),
            ),
            None if self.live(provider, object)?.is_none() => Ok(Cascade::default()),
            None => Ok(Gap::Unseen(format!("{plural} cannot be listed")).into()),
        }
    }

    /// Those of `held` that `count`.
    fn held(
        &self,
        provider: &ProviderRef,
        held: &Inventory,
        counts: impl Fn(&ObjectId, &Live) -> bool,
    ) -> Result<Cascade, Unread> {
        let there =
            held.objects.iter().filter(|(it, live)| !live.is_terminating() && counts(it, live));
        let each = there.map(|(object, live)| {
            let is_deleted =
                self.is_deleted(provider, recorded_release(live).as_ref().unwrap_or(object))?;
            Ok((!is_deleted).then(|| object.clone()))
        });
        let mut objects: Vec<ObjectId> = all_at_once(each)?.into_iter().flatten().collect();
        objects.sort_by_key(|it| (it.kind != CLAIM, it.clone()));
        let gap = match (&held.unlisted[..], &held.unavailable[..]) {
            ([], []) => None,
            ([], down) => Some(Gap::Unchecked(format!("{} does not answer", listing(down)))),
            ([a, b, more @ ..], _) if more.len() > 1 => Some(Gap::Unseen(format!(
                "{a}, {b} and {} more kinds cannot be listed",
                more.len()
            ))),
            (few, _) => Some(Gap::Unseen(format!("{} cannot be listed", listing(few)))),
        };
        Ok(Cascade { objects, storage: Vec::new(), gap })
    }

    /// The claims and namespaces that the garbage collector deletes once `object` is gone.
    fn owned(&self, provider: &ProviderRef, object: &ObjectId) -> Result<Cascade, Unread> {
        let is_custom = BuiltIn::of(object).is_none();
        // Each claim that a pod owns is as short-lived as the pod.
        if object.is_core("Pod") || (!is_custom && object.namespace.is_none()) {
            return Ok(Cascade::default());
        }
        let listed = |kind, namespace| {
            let served = BuiltIn::named(kind).map(Served::from);
            served.map(|it| self.inventory(provider, Scope::Kind(it, namespace))).transpose()
        };
        // Only the live object tells whether its kind has namespaces.
        let may_own = is_custom
            || object.kind == "StatefulSet"
            || listed(CLAIM, object.namespace.clone())?.is_some_and(|all| {
                all.objects.iter().any(|(_, it)| !it.metadata.owner_references.is_empty())
            });
        let Some(owner) = may_own.then(|| self.live(provider, object)).transpose()?.flatten()
        else {
            return Ok(Cascade::default());
        };
        let namespace = &owner.metadata.namespace;
        let kinds = [CLAIM, "Namespace"].into_iter().take(if namespace.is_some() { 1 } else { 2 });
        let lists = all_at_once(kinds.map(|kind| listed(kind, namespace.clone())))?;
        let each = lists.iter().flatten().flat_map(|it| &it.objects).map(|(object, live)| {
            Ok(self.goes_with(provider, live, owner, MOST_OWNERS)?.then(|| object.clone()))
        });
        let mut going: Vec<ObjectId> = all_at_once(each)?.into_iter().flatten().collect();
        let objects = going.extract_if(.., |it| it.is_core("Namespace")).collect();
        if object.kind == "StatefulSet" && owner.deletes_claims("whenDeleted") {
            going.extend(owner.claims_of(owner.ordinals()));
        }
        let mut cascade = Cascade { objects, ..self.of_claims(provider, going)? };
        if is_custom && lists.iter().flatten().any(|it| !it.is_whole()) {
            cascade.gap.get_or_insert(Gap::Unchecked(
                "the claims that it may own cannot be listed".into(),
            ));
        }
        Ok(cascade)
    }

    /// Whether `owner` is among those of `live`, or theirs, and no other owner keeps it.
    fn goes_with(
        &self,
        provider: &ProviderRef,
        live: &Live,
        owner: &Live,
        depth: usize,
    ) -> Result<bool, Unread> {
        let (references, mut is_under) = (&live.metadata.owner_references, false);
        for reference in references.iter().filter(|_| depth > 0) {
            let namespace = live.metadata.namespace.as_deref();
            let other =
                ObjectId::new(&reference.api_version, &reference.kind, namespace, &reference.name);
            if reference.uid == owner.metadata.uid {
                is_under = true;
            } else if other.is_core("Pod") {
                return Ok(false);
            } else if let Some(next) = self.live(provider, &other).if_allowed()?.flatten() {
                let goes_too = self.goes_with(provider, next, owner, depth - 1)?;
                if !goes_too && (references.len() == 1 || !self.is_deleted(provider, &other)?) {
                    return Ok(false);
                }
                is_under |= goes_too;
            }
        }
        Ok(is_under)
    }

    fn scaled_down(&self, write: &Write<'_>) -> Result<Cascade, Unread> {
        let (provider, object, spec) =
            (&write.step.provider, &write.object, &write.content()["spec"]);
        let policy = text(&spec["persistentVolumeClaimRetentionPolicy"]["whenScaled"]);
        let live = match self.live(provider, object) {
            _ if policy.is_some_and(|it| it != "Delete") => None,
            Err(Unread::Denied(_)) if policy.is_some() => {
                return Ok(Gap::Unseen("this identity may not read it".into()).into());
            }
            live => live.if_allowed()?.flatten(),
        };
        let Some(live) = live.filter(|it| policy.is_some() || it.deletes_claims("whenScaled"))
        else {
            return Ok(Cascade::default());
        };
        // A number that a chart no longer gives goes back to its default.
        let number = |keys: &[&str], default, now| {
            let path = FieldPath::of(keys);
            let kept = if write.fields.iter().any(|it| it.overlaps(&path)) { default } else { now };
            path.get(write.content()).as_u64().unwrap_or(kept)
        };
        let now = live.ordinals();
        let start = number(&["spec", "ordinals", "start"], 0, now.start);
        let then =
            start..start.saturating_add(number(&["spec", "replicas"], 1, now.end - now.start));
        self.of_claims(provider, live.claims_of(now.filter(|it| !then.contains(it))))
    }

    fn of_claims(
        &self,
        provider: &ProviderRef,
        mut claims: Vec<ObjectId>,
    ) -> Result<Cascade, Unread> {
        claims.sort();
        claims.dedup();
        let each = claims.into_iter().map(|claim| {
            let disk = self.disk(provider, &claim)?;
            Ok(disk
                .filter(|_| !matches!(self.is_deleted(provider, &claim), Ok(true)))
                .map(|it| (claim, it)))
        });
        Ok(match all_at_once(each).if_allowed()? {
            Some(all) => {
                Cascade { storage: all.into_iter().flatten().collect(), ..Cascade::default() }
            }
            None => {
                Gap::Unseen("this identity may not read the claims that go with it".into()).into()
            }
        })
    }

    /// What becomes of the disk of a claim or a volume, if that is bound.
    fn disk(&self, provider: &ProviderRef, object: &ObjectId) -> Result<Option<Disk>, Unread> {
        let Some(live) = self.live(provider, object)?.filter(|it| it.is_bound()) else {
            return Ok(None);
        };
        let volume = match live.volume() {
            Some(name) => self
                .live(provider, &ObjectId::new("v1", "PersistentVolume", None, name))
                .if_allowed()?
                .flatten(),
            None => object.is_core("PersistentVolume").then_some(live),
        };
        Ok(Some(volume.map_or(Disk::Unread, |it| {
            if it.is_retained() { Disk::Retained } else { Disk::Deleted }
        })))
    }

    fn is_deleted(&self, provider: &ProviderRef, object: &ObjectId) -> Result<bool, Unread> {
        Ok(self.custody(provider, object)?.deleters().next().is_some())
    }
}

impl From<Gap> for Cascade {
    fn from(gap: Gap) -> Self {
        Self { gap: Some(gap), ..Self::default() }
    }
}

/// Whether it is in every namespace, or only there for another object, which is named in its place.
fn is_incidental(object: &ObjectId, live: &Live) -> bool {
    let is_for_another = !live.metadata.owner_references.is_empty() || is_hook(live);
    (is_for_another && !object.is_core(CLAIM))
        || object.comes_with_namespace()
        || (object.is_core("Secret") && live.writers_at("v1").eq([CERTIFICATE_HOOK]))
        || OpenShift::puts_in_every_namespace(object)
        || BY_PRODUCTS.contains(&&*object.kind)
        || live.metadata.annotations.contains_key(TOKEN_ACCOUNT_NAME)
}
