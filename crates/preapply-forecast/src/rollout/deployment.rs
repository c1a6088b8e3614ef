//! <https://kubernetes.io/docs/concepts/workloads/controllers/deployment/>
//!
//! The controller sets the sizes of the old and the new ReplicaSet, and those make the pods. All
//! earlier ReplicaSets count as one here.

use k8s_openapi::api::apps::v1::DeploymentSpec;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::controller::{Controller, Round, scaled};
use super::pods::Pods;

pub(super) struct Deployment {
    replicas: usize,
    strategy: Strategy,
    /// The sizes of the ReplicaSets, whether or not their pods could be made.
    old: usize,
    new: usize,
    /// Whether the new ReplicaSet gets in before the old one has grown.
    is_new_faster: bool,
}

#[derive(Clone, Copy)]
enum Strategy {
    Paused,
    Recreate,
    Rolling { max_surge: usize, max_unavailable: usize },
}

impl Deployment {
    /// `has_new_template` is `None` if the Deployment itself is new.
    pub(super) fn new(
        spec: &DeploymentSpec,
        replicas: usize,
        has_new_template: Option<bool>,
        pods: &Pods<'_>,
        is_new_faster: bool,
    ) -> Self {
        let (mut old, mut new) = (pods.count(|it| !it.is_new), pods.count(|it| it.is_new));
        // A change of replicas goes to the ReplicaSet that is there, before any rollout.
        match (has_new_template, old, new) {
            (Some(true), 0, 0) if spec.paused == Some(true) => old = replicas,
            (Some(_), 1.., 0) => old = replicas,
            (Some(false), 0, _) => new = replicas,
            _ => {}
        }
        Self { replicas, strategy: strategy(spec, replicas), old, new, is_new_faster }
    }

    fn roll(&mut self, pods: &Pods<'_>, max_surge: usize, max_unavailable: usize) {
        let room = (self.replicas + max_surge).saturating_sub(self.old + self.new);
        let grown = self.replicas.min(self.new + room);
        if grown != self.new {
            self.new = grown;
            return;
        }
        let ready = |is_new| pods.count(|it| it.is_new == is_new && it.is_ready);
        let must_stay = self.replicas - max_unavailable;
        // New pods that are not ready do not count, and old ones that are not ready go first.
        self.old = self.old.min(must_stay.saturating_sub(ready(true)));
    }
}

impl Controller for Deployment {
    fn sync(&mut self, pods: &mut Pods<'_>) -> bool {
        let before = (self.old, self.new);
        if !std::mem::take(&mut self.is_new_faster) {
            pods.scale(false, self.old);
        }
        match self.strategy {
            Strategy::Paused => {}
            Strategy::Recreate if self.old > 0 => self.old = 0,
            Strategy::Recreate => self.new = self.replicas,
            Strategy::Rolling { max_surge, max_unavailable } => {
                self.roll(pods, max_surge, max_unavailable)
            }
        }
        pods.scale(true, self.new);
        pods.scale(false, self.old);
        before != (self.old, self.new)
    }

    fn max_unavailable(&self) -> usize {
        match self.strategy {
            Strategy::Rolling { max_unavailable, .. } => max_unavailable,
            Strategy::Paused | Strategy::Recreate => 0,
        }
    }
}

fn strategy(spec: &DeploymentSpec, replicas: usize) -> Strategy {
    let strategy = spec.strategy.clone().unwrap_or_default();
    let rolling = strategy.rolling_update.unwrap_or_default();
    let or_quarter = |it: Option<_>| it.unwrap_or_else(|| IntOrString::String("25%".into()));
    let max_surge = scaled(&or_quarter(rolling.max_surge), replicas, Round::Up);
    let max_unavailable = scaled(&or_quarter(rolling.max_unavailable), replicas, Round::Down);
    // With neither, nothing could ever move.
    let max_unavailable = max_unavailable.max((max_surge == 0).into()).min(replicas);
    match strategy.type_.as_deref() {
        _ if spec.paused == Some(true) => Strategy::Paused,
        Some("Recreate") => Strategy::Recreate,
        _ => Strategy::Rolling { max_surge, max_unavailable },
    }
}
