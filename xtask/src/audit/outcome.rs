//! What really came of a situation, by Terraform's events and the cluster alone.

use std::collections::BTreeSet;
use std::fmt;

use preapply_tests::text;
use serde_json::Value;

use super::situation::{Situation, Wait, is_hook};
use super::snapshot::View;

/// The best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Ending {
    Worked,
    /// The apply passed with a rollout unfinished, for which it was not to wait.
    Unfinished,
    /// The apply passed, and pods that were deleted afterwards did not come back.
    Stranded,
    /// The apply passed although a rollout that it waited for cannot finish.
    Stuck,
    /// The apply passed, and left a workload without a ready pod.
    Down,
    /// The apply failed, or waited for what never came.
    Failed,
}

pub(super) struct Outcome {
    pub(super) ending: Ending,
    /// Which resource or object ended so.
    cause: String,
    /// The bound claims that are gone or going, or whose volume is.
    pub(super) lost: Vec<String>,
}

impl Outcome {
    pub(super) fn new(situation: &Situation, events: &[Value], views: [View; 3]) -> Self {
        let [before, after, evicted] = views;
        let mut endings = Vec::from_iter(failure(situation, events).map(|it| (Ending::Failed, it)));
        for resource in &situation.planned {
            let name = format!(".{}{}", situation.prefix(), resource.name);
            let is_written = events.iter().any(|it| {
                it["type"] == "apply_start"
                    && text(&it["hook"]["resource"]["addr"]).ends_with(&name)
            });
            let is_awaited = is_written && resource.wait != Wait::No;
            for id in
                resource.objects.iter().filter(|it| !is_hook(it)).map(|it| situation.identify(it))
            {
                let (kind, Some(live)) = (&*id.0, after.get(&id)) else { continue };
                let had_pods = before.get(&id).is_some_and(|it| ready_pods(it) > 0);
                let has_none =
                    id.0 != "Job" && live["spec"]["template"].is_object() && ready_pods(live) == 0;
                let ending = match is_finished(kind, live) {
                    true if evicted.get(&id).is_some_and(|it| is_finished(kind, it)) => continue,
                    true => Ending::Stranded,
                    false if has_none && (had_pods || is_awaited) => Ending::Down,
                    false if is_awaited => Ending::Stuck,
                    false => Ending::Unfinished,
                };
                endings.push((ending, format!("{kind} {}", id.1)));
            }
        }
        let (ending, cause) = endings.into_iter().max().unwrap_or((Ending::Worked, String::new()));
        let is_kept = |it: &Value| it["metadata"]["deletionTimestamp"].is_null();
        let stays = |claim: &Value| {
            let volume = ("PersistentVolume".into(), text(&claim["spec"]["volumeName"]).into());
            let mut claims = after.all("PersistentVolumeClaim");
            claims.any(|it| it["metadata"]["uid"] == claim["metadata"]["uid"] && is_kept(it))
                && after.get(&volume).is_some_and(is_kept)
        };
        let bound =
            before.all("PersistentVolumeClaim").filter(|it| it["status"]["phase"] == "Bound");
        let lost = bound.filter(|it| !stays(it)).map(|it| text(&it["metadata"]["name"]).into());
        Self { ending, cause, lost: lost.collect() }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} {}", self.ending, self.cause)?;
        self.lost.iter().try_for_each(|claim| write!(f, "; the claim {claim} is lost"))
    }
}

/// The first step that failed, or that has not ended.
fn failure(situation: &Situation, events: &[Value]) -> Option<String> {
    let mut open = BTreeSet::new();
    let mut errors = Vec::new();
    for event in events {
        let address = text(&event["hook"]["resource"]["addr"]);
        match text(&event["type"]) {
            "apply_start" if situation.has_address(address) => drop(open.insert(address)),
            "apply_complete" => drop(open.remove(address)),
            "apply_errored" if open.remove(address) => errors.push(format!("{address}: an error")),
            _ => {}
        }

        let [address, summary, detail] =
            ["address", "summary", "detail"].map(|it| text(&event["diagnostic"][it]));
        if event["@level"] == "error" && situation.has_address(address) {
            errors.insert(0, format!("{address}: {summary:.400} {detail:.400}"));
        }
    }
    errors.into_iter().chain(open.into_iter().map(|it| format!("{it}: still waiting"))).next()
}

fn ready_pods(live: &Value) -> u64 {
    count(&live["status"]["readyReplicas"]) + count(&live["status"]["numberReady"])
}

/// Whether `live` has all that its controller is to give it.
fn is_finished(kind: &str, live: &Value) -> bool {
    let (spec, status) = (&live["spec"], &live["status"]);
    let wanted = count(&spec["replicas"]) + count(&status["desiredNumberScheduled"]);
    let updated = count(&status["updatedReplicas"]) + count(&status["updatedNumberScheduled"]);
    let strategy = &spec["updateStrategy"];
    let is_held = spec["paused"] == true || strategy["type"] == "OnDelete";
    let kept_back = count(&strategy["rollingUpdate"]["partition"]);
    match kind {
        "DaemonSet" | "Deployment" | "StatefulSet" => {
            ready_pods(live) >= wanted
                && count(&status["replicas"]) <= wanted
                && (is_held || updated + kept_back >= wanted)
        }
        "Job" => status["completionTime"].is_string(),
        "PersistentVolumeClaim" => status["phase"] == "Bound",
        _ => true,
    }
}

fn count(number: &Value) -> u64 {
    number.as_u64().unwrap_or_default()
}
