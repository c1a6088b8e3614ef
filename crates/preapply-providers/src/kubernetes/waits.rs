//! What each type waits for, and its default timeouts in minutes.

use std::time::Duration;

use preapply_core::unstable::{Step, fields, items};
use serde_json::Value;

use super::trials::is_manifest;
use crate::attributes::child;
use crate::types::Context;
use crate::waits::{Until, Wait, timeout};

pub(super) fn after_write(step: &Step, object: &Value, context: Context<'_>) -> Option<Wait> {
    let (after, is_new) = (&step.change.after, step.creates());
    let is_on = |argument: &str| after[argument] == true;
    let rollout = "set `wait_for_rollout = false`";
    let balancer = "set `wait_for_load_balancer = false`";
    let (until, minutes, switch) = match &*step.subject.kind {
        _ if is_manifest(step) => (of_manifest(after)?, 10, "remove the `wait` block"),
        "Deployment" if is_on("wait_for_rollout") => (Until::Ready, 10, rollout),
        "StatefulSet" if is_on("wait_for_rollout") => (Until::RolledOut, 10, rollout),
        "DaemonSet" if is_on("wait_for_rollout") && context.is_below(3, 0) => {
            (Until::Scheduled, 10, rollout)
        }
        "DaemonSet" if is_on("wait_for_rollout") => (Until::Ready, 10, rollout),
        "ReplicationController" => {
            (Until::Created, 10, "use a Deployment with `wait_for_rollout = false`")
        }
        "Job" if is_on("wait_for_completion") => {
            (Until::Ready, 1, "set `wait_for_completion = false`")
        }
        "Pod" if is_new && !items(&after["target_state"]).any(|it| it == "Pending") => {
            (Until::Ready, 5, r#"set `target_state = ["Pending"]`"#)
        }
        "PersistentVolumeClaim" if is_new && is_on("wait_until_bound") => {
            (Until::Ready, 5, "set `wait_until_bound = false`")
        }
        "Service"
            if is_new
                && object["spec"]["type"] == "LoadBalancer"
                && after["wait_for_load_balancer"] != false =>
        {
            (Until::Ready, 10, balancer)
        }
        "Ingress" if is_new && is_on("wait_for_load_balancer") => (Until::Ready, 20, balancer),
        _ => return None,
    };
    Some(Wait {
        until,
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
fn of_manifest(after: &Value) -> Option<Until> {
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
        Some(Until::RolledOut)
    } else if has_condition(&["Complete", "Ready"]) || fields(wait("fields")).any(is_outcome) {
        Some(Until::Ready)
    } else {
        (after["manifest"]["spec"]["replicas"] != 0
            && has_condition(&["Available"])
            && after["manifest"]["spec"]["strategy"].is_null())
        .then_some(Until::Available)
    }
}
