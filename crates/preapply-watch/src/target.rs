//! What is to be followed, and which live objects that means.

use preapply_core::ObjectId;
use preapply_core::unstable::{BuiltIn, Live, text};
use preapply_helm::unstable::{is_hook, marked_release};
use serde::Deserialize;
use serde_json::Value;

/// The kinds that take time to become ready.
const FOLLOWED: [&str; 10] = [
    "Deployment",
    "StatefulSet",
    "DaemonSet",
    "Job",
    "Pod",
    "PersistentVolumeClaim",
    "Service",
    "ReplicaSet",
    "ReplicationController",
    "Ingress",
];
/// Those of them that a chart is likely to have, and Helm waits for.
const OF_A_CHART: [&str; 7] =
    ["Deployment", "StatefulSet", "DaemonSet", "Job", "Pod", "PersistentVolumeClaim", "Service"];

/// The caller's name for whatever writes a target.
pub type Key = usize;

/// An object that an apply writes. A release stands for all its objects, where those are not known.
#[derive(Clone, Debug)]
pub struct Target {
    /// Who writes it.
    pub key: Key,
    /// Its name is empty if it is not known yet, and its namespace `None` likewise.
    pub object: ObjectId,
    /// What is to become of it.
    pub expectation: Expectation,
}

/// What an apply does to a target. Until that has happened, its troubles are not the apply's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expectation {
    /// It is created, or gets another spec.
    Changes,
    /// It stays as it is, and is waited for.
    Stays,
    /// Either of those.
    MayChange,
    /// It is deleted.
    Goes,
}

impl Target {
    /// The kinds whose objects may be it.
    pub(crate) fn kinds(&self) -> Vec<&'static str> {
        let is_unknown = self.object.name.is_empty() && self.object.namespace.is_none();
        match BuiltIn::of(&self.object) {
            _ if self.expectation == Expectation::Goes || is_unknown => Vec::new(),
            _ if self.object.is_release() => OF_A_CHART.into(),
            row => row.map(|it| it.kind).into_iter().filter(|it| FOLLOWED.contains(it)).collect(),
        }
    }

    /// Whether there is anything to see of it.
    pub fn is_followed(&self) -> bool {
        let is_named = !self.object.name.is_empty() && !self.object.is_release();
        (self.expectation == Expectation::Goes && is_named) || !self.kinds().is_empty()
    }
}

/// The one of `targets` that the live object `id` is, or is a part of. Those that are not known by
/// their whole name take only what `is_new`, or has its release's marks.
pub(crate) fn find<'a>(
    targets: impl Iterator<Item = &'a Target> + Clone,
    (id, live): (&ObjectId, &Value),
    is_new: bool,
) -> Option<&'a Target> {
    let fits = |wanted: &ObjectId, found: &ObjectId| {
        wanted.kind == found.kind
            && (wanted.name.is_empty() || wanted.name == found.name)
            && (wanted.namespace.is_none() || wanted.namespace == found.namespace)
    };
    let mut marks = Live::default();
    marks.metadata = Deserialize::deserialize(&live["metadata"]).ok()?;
    if !marks.metadata.owner_references.is_empty() {
        return None;
    } else if let Some(release) = marked_release(&marks) {
        return targets.clone().find(|it| fits(&it.object, &release));
    } else if !is_new {
        return None;
    } else if !is_hook(&marks) {
        return only(targets.filter(|it| fits(&it.object, id)));
    }
    // Helm does not mark hooks as a release's, but charts label them so.
    let releases = targets.filter(|it| it.object.is_release());
    let near =
        releases.filter(|it| it.object.namespace.is_none() || it.object.namespace == id.namespace);
    let labels = &live["metadata"]["labels"];
    match text(&labels["app.kubernetes.io/instance"]).or(text(&labels["release"])) {
        Some(name) => only(near.filter(|it| it.object.name == name || it.object.name.is_empty())),
        None => only(near.clone().filter(|it| id.name.starts_with(&it.object.name)))
            .or_else(|| only(near)),
    }
}

fn only<T>(mut all: impl Iterator<Item = T>) -> Option<T> {
    all.next().filter(|_| all.next().is_none())
}
