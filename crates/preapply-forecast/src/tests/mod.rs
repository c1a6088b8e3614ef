//! Small objects for the tests, as JSON.

mod admission;
mod budgets;
mod health;
mod rollouts;
mod scheduling;
mod troubles;
mod usage;

use preapply_core::unstable::Goal;
use serde_json::{Value, json};

use crate::scheduling::has_ample_room;
use crate::unstable::*;

fn pod(spec: Value) -> Pod {
    read(&json!({"metadata": {"labels": {"app": "a"}}, "spec": spec})).unwrap()
}

fn asking(cpu: &str) -> Value {
    json!({"name": "c", "image": "web:1", "resources": {"requests": {"cpu": cpu}}})
}

fn quota(name: &str, hard: &str) -> ResourceQuota {
    read(&json!({"spec": {"hard": {name: hard}}})).unwrap()
}

/// A workload whose pods are all there and ready. `spec` has its further fields.
fn object(kind: &str, replicas: u32, cpu: &str, mut spec: Value) -> Value {
    spec["replicas"] = replicas.into();
    spec["template"] =
        json!({"metadata": {"labels": {"app": "a"}}, "spec": {"containers": [asking(cpu)]}});
    let counts = [
        "replicas",
        "updatedReplicas",
        "readyReplicas",
        "desiredNumberScheduled",
        "currentNumberScheduled",
        "updatedNumberScheduled",
        "numberReady",
    ];
    let status = Value::from_iter(counts.map(|it| (it, replicas)));
    json!({"kind": kind, "metadata": {"name": "web"}, "spec": spec, "status": status})
}

fn create(object: &Value, goal: Option<Goal>) -> Rollout {
    let workload = Workload::read(object).unwrap();
    let nodes = if object["kind"] == "DaemonSet" { workload.replicas().unwrap() } else { 0 };
    Rollout {
        pod: workload.template.clone(),
        workload,
        start: None,
        replaces_ready_pods: false,
        daemon_nodes: (0..nodes).map(|it| format!("node-{it}")).collect(),
        new_claims: Vec::new(),
        goal,
    }
}

/// An update that brings a new template.
fn update(live: &Value, new: &Value, goal: Option<Goal>) -> Rollout {
    let live = Workload::read(live).unwrap();
    let template = live.template.clone();
    let start = Start { live, template, has_new_template: true, pods: None, may_recover: false };
    Rollout { start: Some(start), ..create(new, goal) }
}

/// A live pod of `workload`, which is ready unless it waits for a `reason`.
fn running(workload: &Value, name: &str, reason: Option<&str>) -> Pod {
    let mut pod = workload["spec"]["template"].clone();
    pod["metadata"]["name"] = name.into();
    let state = reason.map_or(json!({"running": {}}), |it| json!({"waiting": {"reason": it}}));
    pod["status"] =
        json!({"containerStatuses": [{"name": "c", "restartCount": 5, "state": state}]});
    read(&pod).unwrap()
}

fn rolling(surge: Value, unavailable: Value) -> Value {
    let strategy = json!({"rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}});
    json!({"strategy": strategy, "updateStrategy": strategy})
}
