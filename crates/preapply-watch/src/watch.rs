//! One watch of one cluster.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use preapply_core::unstable::WORKLOADS;
use preapply_kube::unstable::Api;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use crate::feed::Feed;
use crate::sighting::Sighting;
use crate::store::Shared;
use crate::target::{Expectation, Key, Target};
use crate::{deletes, logs};

/// How long an apply is held up for the first lists.
const HEAD_START: Duration = Duration::from_secs(2);

/// Follows some targets until it is dropped. Nothing that goes wrong with that is an error.
pub struct Watch {
    store: Shared,
    _tasks: JoinSet<()>,
}

impl Watch {
    /// Returns once it knows what is there before the apply, and so can tell that from its work.
    pub async fn start(api: Api, targets: Vec<Target>, reads_logs: bool) -> Self {
        let (store, mut tasks) = (Shared::new(&targets), JoinSet::new());
        let (listing, mut listed) = mpsc::channel(1);
        for (kind, namespaces) in scopes(&targets) {
            let is_of_targets = targets.iter().any(|it| it.object.kind == kind)
                || (kind != "Pod" && targets.iter().any(|it| it.kinds().contains(&kind)));
            let listing = if is_of_targets { listing.clone() } else { mpsc::channel(1).0 };
            let feed = Feed { client: api.client(), store: store.clone(), kind, namespaces };
            tasks.spawn(feed.run(listing));
        }
        if reads_logs {
            tasks.spawn(logs::collect(api.client(), store.clone()));
        }
        let going = targets.into_iter().filter(|it| it.expectation == Expectation::Goes);
        tasks.spawn(deletes::follow(api, store.clone(), going.collect()));

        drop(listing);
        // A list that is late only makes what it has count as new.
        let _ = tokio::time::timeout(HEAD_START, listed.recv()).await;
        Self { store, _tasks: tasks }
    }

    /// Says which keys' writes are under way.
    pub fn set_active(&self, keys: &BTreeSet<Key>) {
        let mut store = self.store.lock();
        store.has_begun |= !keys.is_empty();
        store.active.clone_from(keys);
    }

    /// What has been seen so far, by key.
    pub fn sightings(&self) -> Vec<Sighting> {
        self.store.lock().sightings.values().cloned().collect()
    }

    /// What the identity may not read, such as `pods`.
    pub fn unread(&self) -> BTreeSet<String> {
        self.store.lock().unread.clone()
    }
}

/// The kinds that are needed, each with its namespaces.
fn scopes(targets: &[Target]) -> BTreeMap<&'static str, BTreeSet<Option<String>>> {
    let mut scopes = BTreeMap::<_, BTreeSet<_>>::new();
    for target in targets {
        for kind in target.kinds() {
            let dependents: &[&str] = match kind {
                "Deployment" => &["ReplicaSet", "Pod", "PersistentVolumeClaim"],
                _ if WORKLOADS.contains(&kind) => &["Pod", "PersistentVolumeClaim"],
                _ => &[],
            };
            for &kind in dependents.iter().chain(&[kind, "Event"]) {
                scopes.entry(kind).or_default().insert(target.object.namespace.clone());
            }
        }
    }
    scopes
}
