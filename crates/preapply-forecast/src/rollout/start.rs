//! The pods that a workload has when it is written.

use k8s_openapi::api::core::v1::Pod;

use super::pods::Replica;
use crate::health::{stuck_container, why_stuck};
use crate::pods::{has_ended, node_of, resembles};
use crate::read::given;
use crate::workload::{Kind, Workload};

/// The live workload that a write updates.
pub struct Start {
    /// As it is now.
    pub live: Workload,
    /// A pod of its template, with all that admission adds.
    pub template: Pod,
    /// Whether the write changes that template.
    pub has_new_template: bool,
    /// Its pods. If they have not been read, its status stands in for them.
    pub pods: Option<Vec<Pod>>,
    /// Whether the apply may mend what keeps some of those from becoming ready.
    pub may_recover: bool,
}

impl Start {
    /// `new` is the written template, and `nodes` are those of a DaemonSet.
    pub(super) fn replicas<'a>(
        &'a self,
        new: &Pod,
        nodes: &[String],
        most: usize,
    ) -> Vec<Replica<'a>> {
        let status = &self.live.status;
        let Some(pods) = &self.pods else {
            let running = if matches!(self.live.kind, Kind::Job(_)) { 0 } else { status.present };
            let replica = |place| Replica::new(&self.template, !self.has_new_template, true, place);
            return (0..running.min(most)).map(replica).collect();
        };
        let running =
            pods.iter().filter(|it| it.metadata.deletion_timestamp.is_none() && !has_ended(it));
        let mut running = Vec::from_iter(running);
        // Of pods that look alike, those that hold a rollout up are its latest.
        running.sort_by_key(|it| why_stuck(it).is_none());
        let mut latest = status.updated;
        let replica = |pod: &'a Pod| {
            let is_latest =
                !self.live.has_older_pods() || (latest > 0 && resembles(pod, &self.live.template));
            latest = latest.saturating_sub(is_latest.into());
            // A write may go back to an earlier template, whose pods are still there.
            let is_new =
                if self.has_new_template { !is_latest && resembles(pod, new) } else { is_latest };
            Replica::new(pod, is_new, !self.is_stuck(pod), self.place(pod, nodes))
        };
        running.into_iter().take(most).map(replica).collect()
    }

    /// A pod that is only starting counts as ready.
    pub(super) fn is_stuck(&self, pod: &Pod) -> bool {
        !self.may_recover
            && stuck_container(pod).map_or_else(|| why_stuck(pod).is_some(), |it| it.is_lasting())
    }

    fn place(&self, pod: &Pod, nodes: &[String]) -> usize {
        let place = match self.live.kind {
            Kind::DaemonSet(_) => nodes.iter().position(|it| Some(&**it) == node_of(pod)),
            _ => given(&pod.metadata.name)
                .and_then(|name| name.rsplit('-').next()?.parse::<usize>().ok())
                .and_then(|ordinal| ordinal.checked_sub(self.live.first_ordinal())),
        };
        place.unwrap_or(usize::MAX)
    }
}
