//! Why one pod is not ready.

use k8s_openapi::api::core::v1::{ContainerStatus, Event, Pod};

use super::trouble::{Reason, Severity, Trouble};
use super::{StuckContainer, stuck_container};
use crate::pods::{condition, containers};
use crate::read::{count, each, given};

/// One restart is no alarm: a program may exit until its database is up.
const RESTARTS_OF_AN_ALARM: usize = 2;
/// How many failures in a row Kubernetes itself takes for one of a probe, by default.
const FAILURES_OF_A_PROBE: usize = 3;

/// Why `pod` is not ready, as far as it and the `events` about it tell.
pub(super) fn trouble_of(pod: &Pod, events: &[Event]) -> Option<Trouble> {
    let status = pod.status.as_ref().filter(|_| pod.metadata.deletion_timestamp.is_none())?;
    let is_ready = condition(pod, "Ready").is_some_and(|it| it.status == "True");
    if is_ready || given(&status.phase) == Some("Succeeded") {
        return None;
    }
    let events = Events(Vec::from_iter(
        events.iter().filter(|it| it.involved_object.uid == pod.metadata.uid),
    ));
    let stuck = stuck_container(pod).filter(|it| !it.crashes());
    let crashes = statuses(pod).filter_map(|it| crash(pod, it, &events));
    let trouble = (stuck.map(|it| cannot_start(it, &events)))
        .or_else(|| crashes.max_by_key(|it| it.severity))
        .or_else(|| of_the_whole(pod, &events))?;
    let is_init = |name: &String| each(&status.init_container_statuses).any(|it| it.name == *name);
    Some(Trouble {
        pod: pod.metadata.name.clone(),
        is_in_init_container: trouble.container.as_ref().is_some_and(is_init),
        ..trouble
    })
}

/// The warnings about one pod, oldest first.
struct Events<'a>(Vec<&'a Event>);

impl<'a> Events<'a> {
    fn last(&self, reasons: &[&str], lead: &str) -> Option<&'a Event> {
        self.0.iter().copied().rfind(|it| {
            given(&it.reason).is_some_and(|reason| reasons.contains(&reason))
                && given(&it.message).is_some_and(|message| message.starts_with(lead))
        })
    }
}

fn statuses(pod: &Pod) -> impl Iterator<Item = &ContainerStatus> {
    let status = pod.status.iter();
    status.flat_map(|it| each(&it.init_container_statuses).chain(each(&it.container_statuses)))
}

fn cannot_start(stuck: StuckContainer<'_>, events: &Events<'_>) -> Trouble {
    let status = statuses(stuck.pod).find(|it| it.name == stuck.name);
    let message = status.and_then(|it| given(&it.state.as_ref()?.waiting.as_ref()?.message));
    let reason = if stuck.cannot_pull() { Reason::Image } else { Reason::Configuration };
    let mut trouble = Trouble::new(reason, Severity::Failing, format!("is in {}", stuck.reason));
    trouble.container = Some(stuck.name.into());
    if !stuck.cannot_pull() {
        return trouble.saying(message);
    }
    trouble.image = stuck.image().map(Into::into);
    // What the registry said follows the image's name, in the status or else in an event.
    let pulled = events.last(&["Failed"], "Failed to pull image").and_then(|it| given(&it.message));
    let told = [message, pulled].into_iter().flatten().find_map(|text| {
        let names_image = text.contains(" image \"") && !text.starts_with("Container image");
        if names_image { Some(text.split_once("\": ")?.1) } else { Some(text) }
    });
    trouble.saying(told)
}

/// The message of a container that has ended may be the end of its log, so it is never told.
fn crash(pod: &Pod, status: &ContainerStatus, events: &Events<'_>) -> Option<Trouble> {
    let state = status.state.as_ref().filter(|_| !status.ready)?;
    let backs_off = state.waiting.as_ref().and_then(|it| given(&it.reason)) == Some(super::CRASH);
    let last = status.last_state.as_ref().and_then(|it| it.terminated.as_ref());
    let ended = state.terminated.as_ref().or(last);
    if !backs_off && ended.is_none_or(|it| it.exit_code == 0) {
        return None;
    }
    let has_failed = pod.status.as_ref().and_then(|it| given(&it.phase)) == Some("Failed");
    let restarts = count(status.restart_count);
    let is_failing = has_failed || restarts >= RESTARTS_OF_AN_ALARM;
    let probe = ["Liveness", "Startup"].into_iter().find(|kind| {
        events
            .last(&["Unhealthy"], kind)
            .is_some_and(|it| is_lasting(it) && is_of(it, &status.name))
    });
    let (reason, how) = match (ended, probe) {
        (Some(it), _) if given(&it.reason) == Some("OOMKilled") => {
            (Reason::OutOfMemory, Some("ran out of memory (OOMKilled)".to_owned()))
        }
        (_, Some(kind)) => (
            Reason::Probe,
            Some(format!("was killed for failing its {} probe", kind.to_lowercase())),
        ),
        (ended, None) => {
            (Reason::Crash, ended.map(|it| format!("exited with code {}", it.exit_code)))
        }
    };
    let state = match how {
        Some(how) if has_failed || restarts == 0 || !(backs_off || is_failing) => how,
        Some(how) => format!("is in {}: it {how}", super::CRASH),
        None => format!("is in {}", super::CRASH),
    };
    Some(Trouble {
        container: Some(status.name.clone()),
        runs_again: status.state.as_ref().is_some_and(|it| it.running.is_some()),
        ..Trouble::new(reason, if is_failing { Severity::Failing } else { Severity::Usual }, state)
    })
}

/// What no container's own status tells.
fn of_the_whole(pod: &Pod, events: &Events<'_>) -> Option<Trouble> {
    let status = pod.status.as_ref()?;
    if given(&status.phase) == Some("Failed") {
        let state = format!("has failed ({})", given(&status.reason).unwrap_or("no reason given"));
        return Some(
            Trouble::new(Reason::Node, Severity::Waiting, state).saying(given(&status.message)),
        );
    }
    if let Some(it) = condition(pod, "PodScheduled").filter(|it| it.status == "False") {
        let state = format!("is {}", given(&it.reason).unwrap_or("on no node"));
        return Some(
            Trouble::new(Reason::Unschedulable, Severity::Waiting, state)
                .saying(given(&it.message)),
        );
    }
    let is_running =
        |it: &&ContainerStatus| it.state.as_ref().is_some_and(|it| it.running.is_some());
    let Some(running) = statuses(pod).filter(is_running).find(|it| !it.ready) else {
        return Some(before_the_start(events));
    };
    let mut probes = ["Startup", "Readiness"].into_iter().filter_map(|kind| {
        Some((kind, events.last(&["Unhealthy"], kind).filter(|it| is_of(it, &running.name))?))
    });
    let trouble = match probes.next_back() {
        Some((kind, event)) => {
            let severity = if is_lasting(event) { Severity::Waiting } else { Severity::Usual };
            let state = format!("fails its {} probe", kind.to_lowercase());
            Trouble::new(Reason::Probe, severity, state)
                .saying(given(&event.message).and_then(outcome))
        }
        None if containers(pod)
            .any(|it| it.name == running.name && it.readiness_probe.is_some()) =>
        {
            Trouble::new(Reason::Probe, Severity::Usual, "has not passed its readiness probe")
        }
        None => Trouble::new(Reason::Slow, Severity::Usual, "is still running"),
    };
    Some(Trouble { container: Some(running.name.clone()), ..trouble })
}

fn before_the_start(events: &Events<'_>) -> Trouble {
    let known: [(&[&str], _, _); 2] = [
        (
            &["FailedMount", "FailedAttachVolume", "FailedMapVolume"],
            Reason::Volume,
            "cannot mount a volume",
        ),
        (&["FailedCreatePodSandBox"], Reason::Node, "cannot be set up on its node"),
    ];
    let found = known.into_iter().find_map(|(reasons, reason, state)| {
        let event = events.last(reasons, "")?;
        let severity = if is_lasting(event) { Severity::Failing } else { Severity::Waiting };
        Some(Trouble::new(reason, severity, state).saying(given(&event.message)))
    });
    found.unwrap_or_else(|| Trouble::new(Reason::Slow, Severity::Usual, "has not started yet"))
}

fn is_lasting(event: &Event) -> bool {
    count(event.series.as_ref().and_then(|it| it.count).or(event.count)) >= FAILURES_OF_A_PROBE
}

fn is_of(event: &Event, container: &str) -> bool {
    let path = given(&event.involved_object.field_path);
    path.is_none_or(|it| it.ends_with(&format!("{{{container}}}")))
}

/// The part of a probe's failure that is the kubelet's. The rest is what the program printed.
fn outcome(message: &str) -> Option<&str> {
    const STATUS: &str = "HTTP probe failed with statuscode: ";
    let status = message.find(STATUS).and_then(|at| message.get(at..at + STATUS.len() + 3));
    let known = ["connection refused", "context deadline exceeded", "timed out"];
    status.or_else(|| known.into_iter().find(|it| message.contains(it)))
}
