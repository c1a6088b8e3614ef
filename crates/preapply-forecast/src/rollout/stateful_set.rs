//! <https://kubernetes.io/docs/concepts/workloads/controllers/statefulset/>
//!
//! The controller creates the missing pods, removes those beyond its replicas, and only then
//! replaces pods, from the last one down to the partition.

use k8s_openapi::api::apps::v1::StatefulSetSpec;

use super::controller::{Controller, Round, scaled};
use super::pods::Pods;

pub(super) struct StatefulSet {
    replicas: usize,
    /// Whether it waits for each pod to be ready before it does anything else.
    is_ordered: bool,
    /// Pods below this position are not replaced.
    kept_back: usize,
    /// Pods below this position are made from the old template.
    partition: usize,
    /// How many it replaces at once.
    at_once: usize,
}

impl StatefulSet {
    pub(super) fn new(
        spec: &StatefulSetSpec,
        replicas: usize,
        kept_back: usize,
        has_old: bool,
    ) -> Self {
        let rolling = spec.update_strategy.as_ref().and_then(|it| it.rolling_update.as_ref());
        let at_once = rolling.and_then(|it| it.max_unavailable.as_ref());
        Self {
            replicas,
            is_ordered: spec.pod_management_policy.as_deref() != Some("Parallel"),
            kept_back,
            partition: if has_old && rolling.is_some() { kept_back } else { 0 },
            at_once: at_once.map_or(1, |it| scaled(it, replicas, Round::Down).max(1)),
        }
    }
}

impl Controller for StatefulSet {
    fn sync(&mut self, pods: &mut Pods<'_>) -> bool {
        let mut is_ready = vec![None; self.replicas];
        for pod in pods.all.iter().filter(|it| it.place < self.replicas) {
            is_ready[pod.place] = Some(pod.is_ready);
        }
        for (place, is_ready) in is_ready.into_iter().enumerate() {
            let is_refused = is_ready.is_none() && !pods.create(place >= self.partition, place);
            if is_refused || (self.is_ordered && is_ready != Some(true)) {
                return false;
            }
        }
        pods.delete(usize::MAX, |it| it.place >= self.replicas);

        let mut down = 0;
        for place in (self.kept_back..self.replicas).rev() {
            let is_replaced = pods.delete(1, |it| it.place == place && !it.is_new) > 0;
            down += usize::from(is_replaced || pods.at(place).is_none_or(|it| !it.is_ready));
            if down >= self.at_once {
                break;
            }
        }
        false
    }
}
