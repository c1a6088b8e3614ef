//! What Helm waits for. An upgrade waits for the objects that it leaves alone too.

use std::time::Duration;

use preapply_core::unstable::{Goal, Step};
use serde_json::Value;

use crate::types::Context;
use crate::waits::Wait;

pub(super) const DEFAULT_TIMEOUT: u64 = 300;

pub(super) fn after_write(step: &Step, object: &Value) -> Option<Wait> {
    let (after, spec) = (&step.change.after, &object["spec"]);
    let goal = match &*step.subject.kind {
        "Deployment" if spec["paused"] != true => Goal::MostNewReady,
        "DaemonSet" | "StatefulSet" if spec["updateStrategy"]["type"] == "OnDelete" => {
            Goal::Accepted
        }
        "DaemonSet" => Goal::AllNewMostReady,
        "StatefulSet" => Goal::RolledOut,
        "Job" if after["wait_for_jobs"] == true => Goal::AllReady,
        "PersistentVolumeClaim" | "Pod" | "ReplicaSet" | "ReplicationController" => Goal::AllReady,
        "Service" if spec["type"] == "LoadBalancer" && spec["externalIPs"][0].is_null() => {
            Goal::AllReady
        }
        _ => return None,
    };
    let switch = if after["atomic"] == true {
        "set `atomic` and `wait` to false"
    } else {
        "set `wait = false`"
    };
    (after["wait"] == true || after["atomic"] == true).then(|| Wait {
        goal,
        flaw: None,
        timeout: timeout(after),
        switch,
    })
}

pub(super) fn for_hook(step: &Step) -> Wait {
    let attributes = if step.destroys() { &step.change.before } else { &step.change.after };
    Wait {
        goal: Goal::AllReady,
        flaw: None,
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
