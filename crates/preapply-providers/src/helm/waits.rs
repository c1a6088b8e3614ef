//! What Helm waits for. An upgrade waits for the objects that it leaves alone too.

use std::time::Duration;

use preapply_core::unstable::Step;
use serde_json::Value;

use crate::types::Context;
use crate::waits::{Until, Wait};

pub(super) const DEFAULT_TIMEOUT: u64 = 300;

pub(super) fn after_write(step: &Step, object: &Value) -> Option<Wait> {
    let (after, spec) = (&step.change.after, &object["spec"]);
    let until = match &*step.subject.kind {
        "Deployment" if spec["paused"] != true => Until::Available,
        "DaemonSet" | "StatefulSet" if spec["updateStrategy"]["type"] != "OnDelete" => Until::Ready,
        "Job" if after["wait_for_jobs"] == true => Until::Ready,
        "PersistentVolumeClaim" | "Pod" | "ReplicaSet" | "ReplicationController" => Until::Ready,
        "Service" if spec["type"] == "LoadBalancer" && spec["externalIPs"][0].is_null() => {
            Until::Ready
        }
        _ => return None,
    };
    let switch = if after["atomic"] == true {
        "set `atomic` and `wait` to false"
    } else {
        "set `wait = false`"
    };
    (after["wait"] == true || after["atomic"] == true).then(|| Wait {
        until,
        timeout: timeout(after),
        switch,
    })
}

pub(super) fn for_hook(step: &Step) -> Wait {
    let attributes = if step.destroys() { &step.change.before } else { &step.change.after };
    Wait {
        until: Until::Ready,
        timeout: timeout(attributes),
        switch: "turn hooks off with `disable_webhooks = true`",
    }
}

/// An uninstall goes by the stored arguments. An upgrade does not wait for what it deletes.
pub(super) fn after_delete(step: &Step, context: Context<'_>) -> Option<Duration> {
    let waits = step.change.action.destroys()
        && step.change.before["wait"] == true
        && !context.is_below(2, 4);
    waits.then(|| timeout(&step.change.before))
}

fn timeout(attributes: &Value) -> Duration {
    Duration::from_secs(attributes["timeout"].as_u64().unwrap_or(DEFAULT_TIMEOUT))
}
