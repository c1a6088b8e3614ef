//! The pods that the apply starts, and what hangs on them.

use preapply_core::unstable::{ProviderRef, WORKLOADS, text};
use preapply_picture::unstable::{Timing, Unread, World, Write};
use preapply_providers::unstable::{Until, Wait};
use preapply_workloads::unstable::{
    drops_all_pods_first, matching_nodes, max_unavailable, pod_selector, ready_pods, replicas,
    selector_text, template_of,
};
use serde_json::Value;

use crate::facts::forecast::intended::Forecast;

/// The pods of one workload or hook.
pub(crate) struct Pods<'f> {
    pub(crate) of: &'f Write<'f>,
    /// The workload as it is now; null if it is new.
    pub(crate) live: &'f Value,
    /// How many it is to have.
    pub(crate) count: u64,
    /// How many new ones must come for the apply to do no harm.
    pub(crate) needed: u64,
    pub(crate) has_new_template: bool,
    pub(crate) stake: Stake,
}

/// What comes of it if the pods do not start.
#[derive(Clone, Copy)]
pub(crate) enum Stake {
    /// The apply fails, once this has run out.
    Wait(Wait),
    /// The apply passes, and no pod is left.
    Outage,
    /// The apply passes, as the user has chosen.
    Nothing,
}

impl<'f> Forecast<'f> {
    /// `None` if `of` runs no pods, or has all that it needs.
    pub(crate) fn pods(&'f self, of: &'f Write<'f>) -> Result<Option<Pods<'f>>, Unread> {
        let (world, step, content) = (&self.world, &of.step, of.content());
        if step.is_custom()
            || step.is_kind("CronJob")
            || step.subject.is_patch
            || !WORKLOADS.contains(&&*of.object.kind)
            || template_of(content).is_none()
        {
            return Ok(None);
        }
        let is_new = of.timing != Timing::Main || (step.creates() && !step.keeps_name());
        let live = if is_new { &Value::Null } else { world.whole(&step.provider, &of.object)? };
        let is_recreated = step.creates() || live.is_null();
        let has_new_template = is_recreated || of.restarts_pods();
        let count = match (&*of.object.kind, &content["spec"]["replicas"]) {
            ("DaemonSet", _) if has_new_template => {
                let pod = template_of(content).unwrap_or(content);
                matching_nodes(pod, world.listed(&step.provider, "Node", None, None)?).len() as u64
            }
            ("DaemonSet", _) => replicas(live),
            // An autoscaler keeps its number.
            ("Deployment" | "StatefulSet", Value::Null) if !is_recreated => replicas(live),
            _ => replicas(content),
        };
        let is_settled = !has_new_template
            && (ready_pods(live) >= count || ["Job", "Pod"].contains(&&*of.object.kind))
            && count >= replicas(live);
        if is_settled {
            return Ok(None);
        }
        let awaited = match of.wait {
            Some(Wait { until: Until::Available, .. }) => count - max_unavailable(content, count),
            Some(_) if step.is_kind("Job") => count.min(1),
            Some(_) => count,
            None => 0,
        };
        let loses_all =
            ready_pods(live) > 0 && (is_recreated || drops_all_pods_first(content, count));
        let (needed, stake) = match of.wait {
            Some(wait) if awaited > 0 && (has_new_template || ready_pods(live) < awaited) => {
                (awaited, Stake::Wait(wait))
            }
            wait if has_new_template
                && count > 0
                && (loses_all || (wait.is_some() && is_recreated)) =>
            {
                (1, Stake::Outage)
            }
            _ => (0, Stake::Nothing),
        };
        let live = if is_recreated && !step.keeps_name() { &Value::Null } else { live };
        Ok(Some(Pods { of, live, count, needed, has_new_template, stake }))
    }
}

impl Pods<'_> {
    pub(crate) fn is_at_stake(&self) -> bool {
        !matches!(self.stake, Stake::Nothing)
    }

    /// Whether it is at stake that they get as far as `stage`.
    pub(crate) fn must_get(&self, stage: Until) -> bool {
        match self.stake {
            Stake::Wait(wait) => wait.until >= stage,
            Stake::Outage => true,
            Stake::Nothing => false,
        }
    }

    /// Whether the server has yet to admit some that are needed.
    pub(crate) fn are_yet_to_be_created(&self) -> bool {
        let there = ["replicas", "currentNumberScheduled"]
            .iter()
            .find_map(|it| self.live["status"][it].as_u64());
        self.has_new_template || there.unwrap_or_default() < self.needed
    }

    /// Whether the apply itself sends the one pod, so that a refusal fails it at once.
    pub(crate) fn is_direct(&self) -> bool {
        self.of.step.is_kind("Pod") && self.of.timing == Timing::Main
    }

    pub(crate) fn template(&self) -> &Value {
        template_of(self.of.content()).unwrap_or(&Value::Null)
    }
}

/// The pods of a live workload.
pub(crate) fn pods_of<'a>(
    world: &World<'a>,
    provider: &ProviderRef,
    workload: &Value,
) -> Result<&'a [Value], Unread> {
    let Some(selector) = pod_selector(workload) else { return Ok(&[]) };
    world.listed(
        provider,
        "Pod",
        text(&workload["metadata"]["namespace"]),
        Some(selector_text(&selector)),
    )
}
