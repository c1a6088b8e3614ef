//! From a write to the rollout that follows it.

use preapply_core::unstable::{Denied, ProviderRef, Step, WORKLOADS, text};
use preapply_forecast::unstable::{
    Kind, Pod, PodSelector, Rollout, Start, Workload, daemon_nodes, read_all,
};
use preapply_picture::unstable::{Optional, Unread, World, Write, all_at_once};
use serde_json::Value;

use crate::facts::forecast::intended::Forecast;

/// How much is read of a workload whose pods are all ready. Those of any other are always read.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Detail {
    /// Its status, which tells how many pods it has.
    Status,
    /// Its pods too, which tell where they are and what they ask for.
    Pods,
}

impl Forecast<'_> {
    /// `None` if `of` runs no pods, or has all that it needs.
    pub(crate) fn rollout(
        &self,
        of: &Write<'_>,
        detail: Detail,
    ) -> Result<Option<Rollout>, Unread> {
        let Some(workload) = workload_of(of)? else { return Ok(None) };
        let (step, old) = (&of.step, self.earlier_version(of)?);
        let live = Workload::read(old);
        let has_new_template = of.has_new_template();
        let is_at_rest = |live: &Workload| match workload.kind {
            Kind::Pod => true,
            Kind::DaemonSet(_) => live.is_settled(),
            _ => {
                live.is_settled()
                    && workload.replicas().is_none_or(|it| Some(it) == live.replicas())
            }
        };
        let kept = live.clone().filter(|_| !step.creates());
        if matches!(workload.kind, Kind::CronJob)
            || (!has_new_template && kept.as_ref().is_some_and(is_at_rest))
        {
            return Ok(None);
        }

        let pods = match &kept {
            Some(_) if detail == Detail::Pods => {
                pods_of(&self.world, &step.provider, old).map(Some)
            }
            Some(live) if !live.is_settled() => {
                pods_of(&self.world, &step.provider, old).if_allowed()
            }
            _ => Ok(None),
        };
        let nodes = matches!(workload.kind, Kind::DaemonSet(_)).then(|| self.nodes(step));
        let (pod, nodes) = (self.admitted(of, &workload), nodes.transpose());
        all_at_once([unread(&pod), unread(&pods), unread(&nodes)])?;
        let (pod, pods, nodes) = (pod?, pods?, nodes?.unwrap_or_default());

        let start = |live: Workload| {
            Ok(Start {
                template: self.with_defaults(of, live.template.clone())?,
                may_recover: self.may_recover(
                    of,
                    &workload,
                    pods.as_deref().unwrap_or_default(),
                )?,
                live,
                has_new_template,
                pods,
            })
        };
        let mut rollout = Rollout {
            start: kept.map(start).transpose()?,
            replaces_ready_pods: step.creates() && live.is_some_and(|it| it.ready_pods() > 0),
            daemon_nodes: daemon_nodes(&pod, &nodes).iter().map(|it| it.name.clone()).collect(),
            new_claims: Vec::new(),
            goal: of.wait.map(|it| it.goal),
            workload,
            pod,
        };
        rollout.new_claims = self.new_claims(of, &rollout).if_allowed()?.unwrap_or_default();
        Ok(Some(rollout))
    }

    /// The live workload that `of` updates, or replaces under its name; else null.
    pub(crate) fn earlier_version(&self, of: &Write<'_>) -> Result<&Value, Unread> {
        match !of.step.creates() || of.step.keeps_name() {
            true => self.world.whole(&of.step.provider, &of.object),
            false => Ok(&Value::Null),
        }
    }
}

pub(crate) fn runs_pods(step: &Step) -> bool {
    !step.is_custom() && !step.subject.is_patch && WORKLOADS.contains(&&*step.subject.kind)
}

/// What `of` writes, if that runs pods.
pub(crate) fn workload_of(of: &Write<'_>) -> Result<Option<Workload>, Unread> {
    if !runs_pods(&of.step) || !of.content()["spec"].is_object() {
        return Ok(None);
    }
    let unreadable = || Unread::Denied(Denied("its pod template cannot be read".into()));
    Workload::read(of.content()).map(Some).ok_or_else(unreadable)
}

/// The pods of a live workload.
pub(crate) fn pods_of(
    world: &World<'_>,
    provider: &ProviderRef,
    workload: &Value,
) -> Result<Vec<Pod>, Unread> {
    let Some(selector) = PodSelector::of(workload) else { return Ok(Vec::new()) };
    let namespace = text(&workload["metadata"]["namespace"]);
    Ok(read_all(world.listed(provider, "Pod", namespace, Some(selector.to_string()))?))
}

/// The question in `answer`, so that it can be asked together with those of another type.
pub(crate) fn unread<T>(answer: &Result<T, Unread>) -> Result<(), Unread> {
    answer.as_ref().map(drop).map_err(Clone::clone)
}
