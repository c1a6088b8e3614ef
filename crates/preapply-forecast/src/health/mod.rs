//! Why a workload's pods are not ready: for a rollout that is past, and for one that is watched.

pub(crate) mod object;
mod pod;
pub(crate) mod trouble;

use k8s_openapi::api::core::v1::{Container, Pod};

use crate::pods::{containers, spec_of};
use crate::read::{count, each, entries, given};
use crate::resources::{Side, amount};
use crate::workload::{Kind, Workload};
use trouble::Reason;

/// A container that keeps crashing while its database starts is not stuck yet.
const RESTARTS_OF_A_CRASH: usize = 4;
const CRASH: &str = "CrashLoopBackOff";

/// A container that waits for something which does not come by itself.
#[derive(Clone, Copy, Debug)]
pub struct StuckContainer<'a> {
    /// Its pod.
    pub pod: &'a Pod,
    /// Its name.
    pub name: &'a str,
    /// Such as `ImagePullBackOff`.
    pub reason: &'a str,
    restarts: usize,
}

impl StuckContainer<'_> {
    /// Whether its image is the cause.
    pub fn cannot_pull(&self) -> bool {
        self.reason.contains("Image")
    }

    /// Whether it starts, and then fails.
    pub fn crashes(&self) -> bool {
        self.reason == CRASH
    }

    /// Whether it has failed often enough to count on its failing again.
    pub fn is_lasting(&self) -> bool {
        if self.crashes() {
            self.restarts >= RESTARTS_OF_A_CRASH
        } else {
            self.reason != "ErrImagePull"
        }
    }

    /// Its image.
    pub fn image(&self) -> Option<&str> {
        given(&self.within(self.pod)?.image)
    }

    /// Whether a pod of the template `new` has the same cause to fail, where this one is of `old`.
    pub fn would_recur(&self, old: &Pod, new: &Pod) -> bool {
        let (Some(was), Some(is)) = (self.within(old), self.within(new)) else { return false };
        let (before, after) = (spec_of(old), spec_of(new));
        let pulls_alike = given(&is.image) == self.image()
            && (&before.image_pull_secrets, &before.service_account_name)
                == (&after.image_pull_secrets, &after.service_account_name);
        let memory = |it: &Container| amount(&Side::Limits.of(&it.resources), "memory");
        let without_amounts = |it: &Container| Container { resources: None, ..it.clone() };
        // A checksum in an annotation stands for new settings.
        let runs_alike = without_amounts(was) == without_amounts(is)
            && memory(was) == memory(is)
            && (&before.volumes, &before.security_context)
                == (&after.volumes, &after.security_context)
            && entries(&old.metadata.annotations).eq(entries(&new.metadata.annotations));
        pulls_alike && (self.cannot_pull() || (self.crashes() && runs_alike))
    }

    fn within<'p>(&self, pod: &'p Pod) -> Option<&'p Container> {
        containers(pod).find(|it| it.name == self.name)
    }
}

/// The first container of `pod` that is stuck.
pub fn stuck_container(pod: &Pod) -> Option<StuckContainer<'_>> {
    let status = pod.status.as_ref().filter(|_| pod.metadata.deletion_timestamp.is_none())?;
    each(&status.init_container_statuses).chain(each(&status.container_statuses)).find_map(|it| {
        let (state, restarts) = (it.state.as_ref()?, count(it.restart_count));
        // Between its back-offs, a crashing container is seen to have ended.
        let has_crashed =
            state.terminated.as_ref().is_some_and(|it| it.exit_code != 0) && restarts > 0;
        let reason = state.waiting.as_ref().and_then(|it| given(&it.reason));
        let reason = reason.or(has_crashed.then_some(CRASH))?;
        let is_starting = ["ContainerCreating", "PodInitializing"].contains(&reason);
        (!is_starting).then_some(StuckContainer { pod, name: &it.name, reason, restarts })
    })
}

/// Why `pod` does not become ready by itself, in its own words.
pub fn why_stuck(pod: &Pod) -> Option<String> {
    let trouble = pod::trouble_of(pod, &[])?;
    let is_stuck = stuck_container(pod).is_some() || trouble.reason == Reason::Unschedulable;
    is_stuck.then(|| trouble.describe(true, str::to_owned))
}

/// Why the last rollout of a `live` workload has failed, if it has. `pods` is asked only if that
/// rollout is unfinished.
pub fn rollout_failure<E>(
    live: &Workload,
    pods: impl FnOnce() -> Result<Vec<Pod>, E>,
) -> Result<Option<String>, E> {
    let (status, wanted) = (&live.status, live.replicas().unwrap_or(1));
    let is_unfinished = match live.kind {
        Kind::Deployment(_) => !live.has_condition("NewReplicaSetAvailable"),
        _ => status.ready == 0 || status.updated < wanted || live.has_older_pods(),
    };
    let rolls_out = !live.is_paused() && live.kept_back(wanted) < wanted;
    let is_current = status.observed_generation == live.metadata.generation;
    if !(is_unfinished && is_current && rolls_out) || live.is_settled() {
        return Ok(None);
    }
    let mut pods = pods()?;
    pods.retain(|it| it.metadata.deletion_timestamp.is_none());
    let lasting = pods.iter().filter_map(stuck_container).filter(StuckContainer::is_lasting);
    if lasting.count() < status.updated.max(1) && !live.is_overdue() {
        return Ok(None);
    }
    pods.sort_by_key(|it| stuck_container(it).is_none());
    let otherwise = match live.has_condition("FailedCreate") {
        true => "the server refuses its new pods (FailedCreate)",
        false => "its new pods did not become ready within its progress deadline",
    };
    Ok(Some(pods.iter().find_map(why_stuck).unwrap_or_else(|| otherwise.into())))
}
