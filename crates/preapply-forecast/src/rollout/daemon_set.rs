//! <https://kubernetes.io/docs/tasks/manage-daemon/update-daemon-set/>
//!
//! Each node has one pod. Without a surge the old one goes first, and with one it stays until the
//! new one is ready.

use k8s_openapi::api::apps::v1::DaemonSetSpec;

use super::controller::{Controller, Round, scaled};
use super::pods::{Pods, Replica};

pub(super) struct DaemonSet {
    nodes: usize,
    updates: bool,
    max_surge: usize,
    max_unavailable: usize,
}

/// Whether a node's old pod and its new one are ready, if it has them.
#[derive(Clone, Copy, Default)]
struct OnNode {
    old: Option<bool>,
    new: Option<bool>,
}

impl DaemonSet {
    pub(super) fn new(spec: &DaemonSetSpec, nodes: usize, updates: bool) -> Self {
        let rolling =
            spec.update_strategy.clone().and_then(|it| it.rolling_update).unwrap_or_default();
        let [max_surge, max_unavailable] = [rolling.max_surge, rolling.max_unavailable]
            .map(|it| it.map(|it| scaled(&it, nodes, Round::Up)));
        Self {
            nodes,
            updates,
            max_surge: max_surge.unwrap_or(0),
            max_unavailable: max_unavailable.unwrap_or(1),
        }
    }

    fn on_nodes(&self, pods: &Pods<'_>) -> Vec<OnNode> {
        let mut all = vec![OnNode::default(); self.nodes];
        for pod in &pods.all {
            let node = &mut all[pod.place];
            *(if pod.is_new { &mut node.new } else { &mut node.old }) = Some(pod.is_ready);
        }
        all
    }
}

impl Controller for DaemonSet {
    fn sync(&mut self, pods: &mut Pods<'_>) -> bool {
        pods.delete(usize::MAX, |it| it.place >= self.nodes);
        let on_nodes = self.on_nodes(pods);
        let in_progress = |it: &&OnNode| match self.max_surge {
            0 => it.old != Some(true) && it.new != Some(true),
            _ => it.old.is_some() && it.new == Some(false),
        };
        let most = if self.max_surge > 0 { self.max_surge } else { self.max_unavailable.max(1) };
        let mut room = most.saturating_sub(on_nodes.iter().filter(in_progress).count());
        for (place, OnNode { old, new }) in on_nodes.into_iter().enumerate() {
            let is_old = |it: &Replica<'_>| it.place == place && !it.is_new;
            match (old, new) {
                (None, None) => drop(pods.create(true, place)),
                _ if !self.updates => {}
                (Some(false), None) if self.max_surge > 0 => drop(pods.create(true, place)),
                (Some(false), None) | (Some(_), Some(true)) => drop(pods.delete(1, is_old)),
                (Some(true), None) if room > 0 => {
                    room -= 1;
                    match self.max_surge {
                        0 => drop(pods.delete(1, is_old)),
                        _ => drop(pods.create(true, place)),
                    }
                }
                _ => {}
            }
        }
        false
    }

    fn max_unavailable(&self) -> usize {
        self.max_unavailable
    }
}
