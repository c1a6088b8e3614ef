//! The ReplicaSets, pods, claims and events of whole namespaces. Any of them may turn out to belong
//! to a target, since each kind arrives by itself, so each is kept, and as small as can be.

use std::collections::{BTreeSet, HashMap};

use preapply_core::unstable::{items, text};
use preapply_forecast::unstable::{Dependents, read};
use serde_json::{Map, Value, json};

/// Older warnings about one object are dropped.
const EVENTS_KEPT: usize = 12;

type Uid = Box<str>;

#[derive(Default)]
pub(crate) struct Index {
    /// ReplicaSets and pods.
    owned: HashMap<Uid, Owned>,
    children: HashMap<Uid, BTreeSet<Uid>>,
    /// Those that are not bound, by uid.
    claims: HashMap<Uid, Value>,
    /// By the uid of what they are about, oldest first. Each has its own uid.
    events: HashMap<Uid, Vec<(Uid, Box<str>)>>,
    /// The events from before the apply, with their resource versions.
    past_events: HashMap<Uid, Box<str>>,
}

struct Owned {
    owner: Uid,
    is_pod: bool,
    json: Box<str>,
}

impl Index {
    /// Takes in `object`, which `is_past` if it was there before the apply. Returns the uids of the
    /// topmost owners whose health it may bear on.
    pub(crate) fn put(&mut self, object: &Value, is_past: bool) -> Vec<String> {
        let uid = uid_of(object);
        match text(&object["kind"]) {
            Some("Event") => self.put_event(object, is_past),
            Some("PersistentVolumeClaim") => {
                self.claims.remove(uid);
                if object["status"]["phase"] != "Bound" {
                    let kept = json!({"metadata": pick(&object["metadata"], &["name", "namespace", "uid"])});
                    self.claims.insert(uid.into(), kept);
                }
                self.owners_around(uid)
            }
            Some(kind @ ("Pod" | "ReplicaSet")) => {
                let mut owners = items(&object["metadata"]["ownerReferences"]);
                let Some(owner) =
                    owners.find(|it| it["controller"] == true).and_then(|it| text(&it["uid"]))
                else {
                    return Vec::new();
                };
                let is_pod = kind == "Pod";
                let Some(kept) =
                    (if is_pod { of_pod(object) } else { Some(of_replica_set(object)) })
                else {
                    return self.remove(uid);
                };
                self.children.entry(owner.into()).or_default().insert(uid.into());
                let owned = Owned { owner: owner.into(), is_pod, json: kept.to_string().into() };
                self.owned.insert(uid.into(), owned);
                self.owners_around(uid)
            }
            _ => Vec::new(),
        }
    }

    /// The same for an object that is gone.
    pub(crate) fn remove(&mut self, uid: &str) -> Vec<String> {
        let owners = self.owned.contains_key(uid).then(|| self.owners_around(uid));
        self.claims.remove(uid);
        self.events.remove(uid);
        if let Some(Owned { owner, .. }) = self.owned.remove(uid) {
            self.children.entry(owner).or_default().remove(uid);
        }
        owners.unwrap_or_default()
    }

    /// All that belongs to `object`.
    pub(crate) fn of(&self, object: &Value) -> Dependents {
        let (mut found, mut uids) = (Dependents::default(), vec![uid_of(object)]);
        let mut position = 0;
        while let Some(owner) = uids.get(position) {
            position += 1;
            for (uid, it) in self.children_of(owner) {
                uids.push(uid);
                match it.is_pod {
                    true => found.pods.extend(serde_json::from_str(&it.json).ok()),
                    false => found.replica_sets.extend(serde_json::from_str(&it.json).ok()),
                }
            }
        }
        let is_near = |it: &&Value| it["metadata"]["namespace"] == object["metadata"]["namespace"];
        let claims = self.claims.values().filter(is_near).filter(|_| !found.pods.is_empty());
        uids.extend(claims.clone().map(uid_of));
        found.claims.extend(claims.cloned());
        uids.sort_unstable();
        uids.dedup();
        let events = uids.iter().filter_map(|uid| self.events.get(*uid)).flatten();
        found.events.extend(events.filter_map(|(_, json)| read(&json.parse().ok()?)));
        found
    }

    fn children_of(&self, owner: &str) -> impl Iterator<Item = (&Uid, &Owned)> {
        let uids = self.children.get(owner).into_iter().flatten();
        uids.filter_map(|uid| self.owned.get_key_value(uid))
    }

    fn put_event(&mut self, event: &Value, is_past: bool) -> Vec<String> {
        let (uid, about) = (uid_of(event), &event["involvedObject"]);
        let version = text(&event["metadata"]["resourceVersion"]).unwrap_or_default();
        // A controller keeps its uid from one revision to the next, and its old complaints too.
        if is_past && about["kind"] != "Pod" {
            self.past_events.insert(uid.into(), version.into());
        }
        let is_current = self.past_events.get(uid).is_none_or(|past| **past != *version);
        let Some(subject) = text(&about["uid"]).filter(|_| is_current) else { return Vec::new() };
        let mut kept = pick(event, &["reason", "message", "count", "series"]);
        (kept["metadata"], kept["involvedObject"]) =
            (json!({}), pick(about, &["uid", "fieldPath"]));
        let events = self.events.entry(subject.into()).or_default();
        events.retain(|(other, _)| **other != *uid);
        events.drain(..events.len().saturating_sub(EVENTS_KEPT - 1));
        events.push((uid.into(), kept.to_string().into()));
        self.owners_around(subject)
    }

    /// Its topmost owner. Any pod may wait for a claim.
    fn owners_around(&self, uid: &str) -> Vec<String> {
        let topmost = |uid: &str| {
            let owners = std::iter::successors(Some(uid), |it| Some(&*self.owned.get(*it)?.owner));
            // A pod, its ReplicaSet and that one's Deployment. Owners can form a circle.
            owners.take(3).last().unwrap_or(uid).to_owned()
        };
        let users = self.children.keys().filter(|_| self.claims.contains_key(uid));
        let all: BTreeSet<String> = users.map(|it| topmost(it)).chain([topmost(uid)]).collect();
        all.into_iter().collect()
    }
}

pub(crate) fn uid_of(object: &Value) -> &str {
    text(&object["metadata"]["uid"]).unwrap_or_default()
}

/// What tells why `pod` is not ready. `None` if it is, since its owner counts those.
fn of_pod(pod: &Value) -> Option<Value> {
    let (metadata, spec, status) = (&pod["metadata"], &pod["spec"], &pod["status"]);
    let is_ready =
        items(&status["conditions"]).any(|it| it["type"] == "Ready" && it["status"] == "True");
    if is_ready || status["phase"] == "Succeeded" || metadata["deletionTimestamp"].is_string() {
        return None;
    }
    let each = |list: &Value, keys: &[&str]| Value::from_iter(items(list).map(|it| pick(it, keys)));
    let mut kept = json!({
        "metadata": pick(metadata, &["name", "uid", "ownerReferences"]),
        "status": pick(status, &["phase", "reason", "message"]),
    });
    kept["metadata"]["labels"] =
        pick(&metadata["labels"], &["controller-revision-hash", "pod-template-generation"]);
    for (containers, statuses) in
        [("containers", "containerStatuses"), ("initContainers", "initContainerStatuses")]
    {
        kept["spec"][containers] = each(&spec[containers], &["name", "image", "readinessProbe"]);
        kept["status"][statuses] =
            each(&status[statuses], &["name", "ready", "restartCount", "state", "lastState"]);
    }
    let claims = items(&spec["volumes"]).filter(|it| it["persistentVolumeClaim"].is_object());
    kept["spec"]["volumes"] = claims.cloned().collect();
    kept["status"]["conditions"] =
        items(&status["conditions"]).filter(|it| it["type"] == "PodScheduled").cloned().collect();
    Some(kept)
}

fn of_replica_set(set: &Value) -> Value {
    let annotations = pick(&set["metadata"]["annotations"], &["deployment.kubernetes.io/revision"]);
    json!({
        "metadata": {"uid": uid_of(set), "annotations": annotations},
        "status": pick(&set["status"], &["readyReplicas", "conditions"]),
    })
}

fn pick(object: &Value, keys: &[&str]) -> Value {
    let fields = keys.iter().filter_map(|&key| Some((key.to_owned(), object.get(key)?.clone())));
    Map::from_iter(fields).into()
}
