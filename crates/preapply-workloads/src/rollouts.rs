//! How a workload replaces its pods, and whether that has failed.

use preapply_core::unstable::{items, text};
use serde_json::Value;

/// A container that keeps crashing while its database starts is not stuck yet.
const RESTARTS_OF_A_CRASH: u64 = 4;

/// A container that waits for something which does not come by itself.
#[derive(Clone, Copy, Debug)]
pub struct StuckContainer<'a> {
    /// Its pod's name.
    pub pod: &'a str,
    /// Its own.
    pub name: &'a str,
    /// Such as `ImagePullBackOff`.
    pub reason: &'a str,
    restarts: u64,
}

impl StuckContainer<'_> {
    /// Whether its image is the cause.
    pub fn cannot_pull(&self) -> bool {
        self.reason.contains("Image")
    }
}

/// How many pods a workload runs at a time. A DaemonSet has that only in its status.
pub fn replicas(object: &Value) -> u64 {
    let spec = &object["spec"];
    match text(&object["kind"]) {
        _ if spec["suspend"] == true => 0,
        Some("DaemonSet") => count(&object["status"]["desiredNumberScheduled"]),
        Some("Job") => spec["parallelism"]
            .as_u64()
            .unwrap_or(1)
            .min(spec["completions"].as_u64().unwrap_or(u64::MAX)),
        _ => spec["replicas"].as_u64().unwrap_or(1),
    }
}

/// How many pods of a live workload are ready.
pub fn ready_pods(live: &Value) -> u64 {
    let status = &live["status"];
    let is_ready_pod = condition(live, "Ready").is_some_and(|it| it["status"] == "True");
    count(&status["readyReplicas"]).max(count(&status["numberReady"])).max(is_ready_pod.into())
}

/// Whether a new template makes `object` replace pods.
pub fn rolls_out(object: &Value) -> bool {
    let (spec, strategy) = (&object["spec"], &object["spec"]["updateStrategy"]);
    let partition = count(&strategy["rollingUpdate"]["partition"]);
    matches!(text(&object["kind"]), Some("DaemonSet" | "Deployment" | "StatefulSet"))
        && spec["paused"] != true
        && strategy["type"] != "OnDelete"
        && (partition == 0 || partition < replicas(object))
}

/// How many of a Deployment's `replicas` a rolling update lets be down.
pub fn max_unavailable(deployment: &Value, replicas: u64) -> u64 {
    let strategy = &deployment["spec"]["strategy"];
    let hundredths = |field: &str| {
        let value = &strategy["rollingUpdate"][field];
        let percent = text(value).and_then(|it| it.strip_suffix('%')?.parse().ok()).unwrap_or(25);
        value.as_u64().map_or(replicas.saturating_mul(percent), |pods| pods.saturating_mul(100))
    };
    match (hundredths("maxUnavailable") / 100, hundredths("maxSurge")) {
        _ if strategy["type"] == "Recreate" => 0,
        (0, 0) => replicas.min(1),
        (unavailable, _) => replicas.min(unavailable),
    }
}

/// Whether the last old pod goes before any new one is ready.
pub fn drops_all_pods_first(object: &Value, replicas: u64) -> bool {
    let surge = &object["spec"]["updateStrategy"]["rollingUpdate"]["maxSurge"];
    match text(&object["kind"]) {
        Some("Deployment") => {
            object["spec"]["strategy"]["type"] == "Recreate"
                || max_unavailable(object, replicas) >= replicas
        }
        _ => replicas == 1 && (surge.is_null() || surge == 0 || surge == "0%"),
    }
}

/// The first container of `pod` that is stuck.
pub fn stuck_container(pod: &Value) -> Option<StuckContainer<'_>> {
    let status = &pod["status"];
    items(&status["initContainerStatuses"]).chain(items(&status["containerStatuses"])).find_map(
        |it| {
            let reason = text(&it["state"]["waiting"]["reason"])
                .filter(|it| !["ContainerCreating", "PodInitializing"].contains(it))?;
            let (pod, name) = (text(&pod["metadata"]["name"])?, text(&it["name"])?);
            Some(StuckContainer { pod, name, reason, restarts: count(&it["restartCount"]) })
        },
    )
}

/// Why the last rollout of a live workload has failed, if it has. `pods` is asked only if that
/// rollout is unfinished.
pub fn rollout_failure<'a, E>(
    live: &Value,
    pods: impl FnOnce() -> Result<&'a [Value], E>,
) -> Result<Option<String>, E> {
    let status = &live["status"];
    let updated = count(&status["updatedReplicas"]).max(count(&status["updatedNumberScheduled"]));
    let progress = condition(live, "Progressing").and_then(|it| text(&it["reason"]));
    let is_unfinished = match progress {
        Some(reason) => reason != "NewReplicaSetAvailable",
        None => {
            ready_pods(live) == 0
                || updated < replicas(live)
                || status["currentRevision"] != status["updateRevision"]
        }
    };
    let is_current = status["observedGeneration"] == live["metadata"]["generation"];
    let has_all = ready_pods(live) >= replicas(live)
        && count(&status["unavailableReplicas"]) == 0
        && updated >= replicas(live);
    if !(is_unfinished && is_current && rolls_out(live)) || has_all {
        return Ok(None);
    }
    let pods =
        Vec::from_iter(pods()?.iter().filter(|it| it["metadata"]["deletionTimestamp"].is_null()));
    let stuck = Vec::from_iter(pods.iter().copied().filter_map(stuck_container));
    let is_lasting = |it: &&StuckContainer<'_>| match it.reason {
        "CrashLoopBackOff" => it.restarts >= RESTARTS_OF_A_CRASH,
        reason => reason != "ErrImagePull",
    };
    let are_all_stuck = stuck.iter().filter(is_lasting).count() as u64 >= updated.max(1);
    if !are_all_stuck && progress != Some("ProgressDeadlineExceeded") {
        return Ok(None);
    }
    let of_container = stuck
        .first()
        .map(|it| format!("container {} of pod {} is in {}", it.name, it.pod, it.reason));
    let unscheduled = || {
        pods.iter().find_map(|pod| {
            let scheduled = condition(pod, "PodScheduled").filter(|it| it["status"] == "False")?;
            Some(format!(
                "pod {} is {}: {}",
                text(&pod["metadata"]["name"])?,
                text(&scheduled["reason"])?,
                text(&scheduled["message"])?
            ))
        })
    };
    let refused = || {
        condition(live, "ReplicaFailure")
            .map(|_| "the server refuses its new pods (FailedCreate)".to_owned())
    };
    let late = "its new pods did not become ready within its progress deadline";
    Ok(Some(of_container.or_else(unscheduled).or_else(refused).unwrap_or_else(|| late.into())))
}

fn condition<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    items(&object["status"]["conditions"]).find(|it| it["type"] == name)
}

fn count(number: &Value) -> u64 {
    number.as_u64().unwrap_or_default()
}
