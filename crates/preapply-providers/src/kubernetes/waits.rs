//! What each type waits for, and its default timeouts in minutes.

use std::time::Duration;

use preapply_core::unstable::{Goal, Step, fields, items};
use serde_json::Value;

use super::trials::{RESULT, is_manifest};
use crate::attributes::child;
use crate::types::Context;
use crate::waits::{Flaw, Wait, timeout};

pub(super) fn after_write(step: &Step, object: &Value, context: Context<'_>) -> Option<Wait> {
    let (after, is_new) = (&step.change.after, step.creates());
    let is_on = |argument: &str| after[argument] == true;
    let rollout = "set `wait_for_rollout = false`";
    let balancer = "set `wait_for_load_balancer = false`";
    let (goal, minutes, switch) = match &*step.subject.kind {
        _ if is_manifest(step) => (of_manifest(after)?, 10, "remove the `wait` block"),
        "Deployment" if is_on("wait_for_rollout") => (Goal::RolledOut, 10, rollout),
        "StatefulSet" if is_on("wait_for_rollout") => (Goal::RolledOut, 10, rollout),
        "DaemonSet" if is_on("wait_for_rollout") && context.is_below(3, 0) => {
            (Goal::Created, 10, rollout)
        }
        "DaemonSet" if is_on("wait_for_rollout") => (Goal::AllReady, 10, rollout),
        "ReplicationController" => {
            (Goal::Created, 10, "use a Deployment with `wait_for_rollout = false`")
        }
        "Job" if is_on("wait_for_completion") => {
            (Goal::AllReady, 1, "set `wait_for_completion = false`")
        }
        "Pod" if is_new && !items(&after["target_state"]).any(|it| it == "Pending") => {
            (Goal::AllReady, 5, r#"set `target_state = ["Pending"]`"#)
        }
        "PersistentVolumeClaim" if is_new && is_on("wait_until_bound") => {
            (Goal::AllReady, 5, "set `wait_until_bound = false`")
        }
        "Service"
            if is_new
                && object["spec"]["type"] == "LoadBalancer"
                && after["wait_for_load_balancer"] != false =>
        {
            (Goal::AllReady, 10, balancer)
        }
        "Ingress" if is_new && is_on("wait_for_load_balancer") => (Goal::AllReady, 20, balancer),
        // Until the controller has counted it.
        "ResourceQuota" => (Goal::AllReady, 1, "use a manifest"),
        _ => return None,
    };
    let revision = &after[RESULT]["metadata"]["annotations"]["deployment.kubernetes.io/revision"];
    let flaw = match goal {
        _ if revision.is_string() && !context.is_below(2, 23) => Some(Flaw::RereadsRevision),
        Goal::RolledOut if step.is_kind("Deployment") && !is_manifest(step) => {
            Some(Flaw::HeedsOldDeadline)
        }
        Goal::RolledOut => Some(Flaw::RejectsOnDelete),
        _ => None,
    };
    Some(Wait {
        goal,
        flaw,
        timeout: timeout(after, if is_new { "create" } else { "update" }, minutes),
        switch,
    })
}

pub(super) fn after_delete(step: &Step) -> Option<Duration> {
    let minutes = match &*step.subject.kind {
        _ if is_manifest(step) => 10,
        "Job" => 1,
        "Namespace" | "Pod" => 5,
        "Deployment" | "StatefulSet" => 10,
        "Ingress" | "PersistentVolume" | "PersistentVolumeClaim" | "Service" => 20,
        _ => return None,
    };
    Some(timeout(&step.change.before, "delete", minutes))
}

/// Of all that a manifest can wait for, these need a pod, a volume or an address.
fn of_manifest(after: &Value) -> Option<Goal> {
    let wait = |name| child(&after["wait"], name);
    let has_condition = |names: &[&str]| {
        items(wait("condition"))
            .any(|it| it["status"] == "True" && names.iter().any(|name| it["type"] == *name))
    };
    let is_outcome = |(path, value): (&String, &Value)| {
        path.starts_with("status.loadBalancer")
            || (path == "status.phase"
                && ["Bound", "Running", "Succeeded"].iter().any(|it| value == it))
    };
    if *wait("rollout") == true
        && ["DaemonSet", "Deployment", "StatefulSet"]
            .iter()
            .any(|it| after["manifest"]["kind"] == *it)
    {
        Some(Goal::RolledOut)
    } else if has_condition(&["Complete", "Ready"]) || fields(wait("fields")).any(is_outcome) {
        Some(Goal::AllReady)
    } else {
        has_condition(&["Available"]).then_some(Goal::MostReady)
    }
}
