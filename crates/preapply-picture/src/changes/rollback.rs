//! A Deployment that goes back to an earlier template keeps the pods that it still has of that.

use preapply_core::unstable::{FieldPath, items, text};
use serde_json::Value;

use crate::snapshot::{Optional, Unread};
use crate::world::World;
use crate::writes::write::Write;

/// Whether `write` takes an unfinished rollout back to a ReplicaSet that has all its pods.
pub(super) fn keeps_its_pods(world: &World<'_>, write: &Write<'_>) -> Result<bool, Unread> {
    let count = |it: &Value| it.as_u64().unwrap_or_default();
    let has_older_pods =
        |it: &&&Value| count(&it["status"]["updatedReplicas"]) < count(&it["status"]["replicas"]);
    let is_update = write.step.is_kind("Deployment") && !write.step.creates();
    let live = write.before.get().filter(has_older_pods);
    let Some(live) = live.filter(|_| is_update && write.restarts_pods()) else { return Ok(false) };

    let (spec, namespace) = (&write.content()["spec"], Some(write.namespace()));
    let labels = spec["selector"]["matchLabels"].as_object().into_iter().flatten();
    let selector = labels.filter_map(|(key, value)| Some(format!("{key}={}", text(value)?)));
    let selector = Some(Vec::from_iter(selector).join(",")).filter(|it| !it.is_empty());
    let sets =
        world.listed(&write.step.provider, "ReplicaSet", namespace, selector).if_allowed()?;
    Ok(sets.into_iter().flatten().any(|set| {
        let mut template = set["spec"]["template"].clone();
        FieldPath::of(&["metadata", "labels", "pod-template-hash"]).remove(&mut template);
        items(&set["metadata"]["ownerReferences"]).any(|it| it["uid"] == live["metadata"]["uid"])
            && count(&set["status"]["replicas"]) >= spec["replicas"].as_u64().unwrap_or(1)
            && template == spec["template"]
    }))
}
