//! All that is known of one cluster during one apply. It does no I/O.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use preapply_core::ObjectId;
use preapply_core::unstable::{WORKLOADS, text};
use preapply_forecast::unstable::{Health, Reason, Severity, Trouble, health_of};
use serde_json::Value;

use crate::dependents::{Index, uid_of};
use crate::sighting::Sighting;
use crate::target::{self, Expectation, Key, Target};

const HOOK_EVENTS: [&str; 8] = [
    "pre-install",
    "post-install",
    "pre-upgrade",
    "post-upgrade",
    "pre-delete",
    "post-delete",
    "pre-rollback",
    "post-rollback",
];

/// The store, as the tasks of one watch have it.
#[derive(Clone)]
pub(crate) struct Shared(Arc<Mutex<Store>>);

#[derive(Default)]
pub(crate) struct Store {
    named: HashMap<ObjectId, Target>,
    /// Releases, and objects of whose name a part is not known.
    unnamed: Vec<Target>,
    /// The generation of each object that was there before the apply, by uid.
    past: HashMap<String, Option<i64>>,
    /// The live objects that are targets, by uid.
    roots: HashMap<String, Root>,
    dependents: Index,
    pub(crate) sightings: BTreeMap<(Key, ObjectId), Sighting>,
    /// The keys whose writes are under way.
    pub(crate) active: BTreeSet<Key>,
    /// Whether the apply may have written anything.
    pub(crate) has_begun: bool,
    /// What could not be read, such as `pods`.
    pub(crate) unread: BTreeSet<String>,
}

struct Root {
    key: Key,
    expectation: Expectation,
    id: ObjectId,
    live: Value,
}

impl Shared {
    pub(crate) fn new(targets: &[Target]) -> Self {
        let mut store = Store::default();
        for target in targets.iter().filter(|it| !it.kinds().is_empty()).cloned() {
            let object = &target.object;
            if object.is_release() || object.name.is_empty() || object.namespace.is_none() {
                store.unnamed.push(target);
            } else {
                store.named.insert(object.clone(), target);
            }
        }
        Self(Arc::new(store.into()))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, Store> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Store {
    /// Takes in a live object, which `is_listed_first` if it comes with the first list of its kind.
    pub(crate) fn put(&mut self, live: Value, is_listed_first: bool) {
        let mut touched = self.dependents.put(&live, is_listed_first);
        let (metadata, uid) = (&live["metadata"], uid_of(&live).to_owned());
        let field = |name| text(&live[name]).unwrap_or_default();
        let name = text(&metadata["name"]).unwrap_or_default();
        let id =
            ObjectId::new(field("apiVersion"), field("kind"), text(&metadata["namespace"]), name);
        let may_be_target = id.kind != "Event" && metadata["ownerReferences"].is_null();
        if is_listed_first && !self.has_begun && (may_be_target || self.named.contains_key(&id)) {
            self.past.entry(uid.clone()).or_insert(metadata["generation"].as_i64());
        }
        let is_new = !self.past.contains_key(&uid);
        let unnamed = || target::find(self.unnamed.iter(), (&id, &live), is_new);
        let is_sought = may_be_target && !self.unnamed.is_empty();
        let found = self.named.get(&id).or_else(|| is_sought.then(unnamed).flatten());
        if let Some(&Target { key, expectation, .. }) = found {
            touched.push(uid.clone());
            self.roots.insert(uid, Root { key, expectation, id, live });
        }
        touched.iter().for_each(|uid| self.judge(uid));
    }

    /// Takes in that the object with `uid` is gone.
    pub(crate) fn remove(&mut self, uid: &str) {
        if let Some(Root { key, id, .. }) = self.roots.remove(uid)
            && let Some(sighting) = self.sightings.get_mut(&(key, id))
        {
            sighting.is_gone = true;
        }
        self.dependents.remove(uid).iter().for_each(|uid| self.judge(uid));
    }

    /// Takes in what holds up the delete of `target`; `None` once nothing does.
    pub(crate) fn put_deletion(&mut self, target: &Target, obstacles: Option<&[String]>) {
        let place = (target.key, target.object.clone());
        let is_about_it =
            |it: &Sighting| it.evidence.iter().any(|it| it.reason == Reason::Finalizer);
        match obstacles {
            Some(obstacles) => {
                let trouble = Some(Trouble::of_deletion(obstacles));
                let health = Health { ready: 0, wanted: 0, is_ready: false, trouble };
                let new = || Sighting::new(target.key, target.object.clone());
                self.sightings.entry(place).or_insert_with(new).update(Default::default(), health);
            }
            None if self.sightings.get(&place).is_some_and(is_about_it) => {
                drop(self.sightings.remove(&place))
            }
            None => {}
        }
    }

    fn judge(&mut self, uid: &str) {
        let Some(Root { key, expectation, id, live }) = self.roots.get(uid) else { return };
        let generation = live["metadata"]["generation"].as_i64();
        let is_as_it_was =
            WORKLOADS.contains(&&*id.kind) && self.past.get(uid) == Some(&generation);
        if live["metadata"]["deletionTimestamp"].is_string()
            || (is_as_it_was && *expectation == Expectation::Changes)
        {
            return;
        }
        let Some(mut health) = health_of(live, &self.dependents.of(live)) else { return };
        // Its write may be about to mend it.
        if is_as_it_was && *expectation == Expectation::MayChange {
            health.trouble.iter_mut().for_each(|it| it.severity = Severity::Usual);
        }
        let events = text(&live["metadata"]["annotations"]["helm.sh/hook"]).unwrap_or_default();
        let place = self.sightings.entry((*key, id.clone()));
        let sighting = place.or_insert_with(|| Sighting::new(*key, id.clone()));
        sighting.hook_events = HOOK_EVENTS.into_iter().filter(|it| events.contains(it)).collect();
        sighting.update((uid.into(), generation), health);
    }
}
