//! Steps through a rollout as its controller does, until nothing moves any more.

mod controller;
mod daemon_set;
mod deployment;
mod job;
mod pods;
mod progress;
mod replica_set;
mod start;
mod stateful_set;

use std::collections::HashSet;

use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use preapply_core::unstable::{Goal, Quantity};

use crate::pods::{is_ending, spec_of};
use crate::quota::usage::Limit;
use crate::scheduling::{Node, has_ample_room};
use crate::workload::{Kind, Workload};
use controller::Controller;
use daemon_set::DaemonSet;
use deployment::Deployment;
use job::Job;
pub use pods::Hurdle;
use pods::{Pods, Templates};
use progress::Progress;
use replica_set::ReplicaSet;
pub use start::Start;
use stateful_set::StatefulSet;

/// A larger workload is stepped through as one of this size.
const MOST_PODS: usize = 500;

/// One write to a workload.
pub struct Rollout {
    /// As it is written.
    pub workload: Workload,
    /// One of its pods, with all that admission adds.
    pub pod: Pod,
    /// `None` if it is created, or replaced.
    pub start: Option<Start>,
    /// Whether it replaces a workload that has ready pods.
    pub replaces_ready_pods: bool,
    /// The names of the nodes that a DaemonSet is for.
    pub daemon_nodes: Vec<String>,
    /// The claims that a StatefulSet is yet to make, each with the position of its pod.
    pub new_claims: Vec<(usize, PersistentVolumeClaim)>,
    /// What the apply waits for.
    pub goal: Option<Goal>,
}

/// What comes of a rollout, the best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Consequence {
    /// It finishes, or nobody waits for it and some pods stay ready.
    Nothing,
    /// The wait is content, and the rollout never finishes.
    Unfinished,
    /// The apply passes, and no pod is ready.
    Outage,
    /// The wait never ends.
    Fails,
}

/// How a rollout ends.
#[derive(Clone, Copy, Debug)]
pub struct Run {
    /// What that means for the apply.
    pub consequence: Consequence,
    /// Whether it is a failure or an outage however the controllers race.
    pub is_certain: bool,
    /// What it would have had of a quota with the pod that is refused, and whether old pods have
    /// part of that.
    pub(crate) refused: Option<(Quantity, bool)>,
}

impl Rollout {
    /// How many pods it is to have. Without `replicas`, an autoscaler keeps its number.
    pub fn wanted(&self) -> usize {
        match self.workload.kind {
            Kind::DaemonSet(_) => self.daemon_nodes.len(),
            _ => self
                .workload
                .replicas()
                .or_else(|| self.start.as_ref()?.live.replicas())
                .unwrap_or(1),
        }
    }

    /// Whether pods are made from a template that they have not had.
    pub fn has_new_template(&self) -> bool {
        self.start.as_ref().is_none_or(|it| it.has_new_template)
    }

    /// A pod that is there, and does not become ready by itself.
    pub fn stuck_pod(&self) -> Option<&Pod> {
        let start = self.start.as_ref()?;
        start.pods.iter().flatten().find(|it| start.is_stuck(it))
    }

    /// What comes of it, with `hurdle` in its way.
    pub fn run(&self, hurdle: Hurdle<'_>) -> Run {
        let likely = self.race(hurdle, false);
        // A pod that is stuck may yet come up.
        let is_exact = self.wanted() <= MOST_PODS
            && self.stuck_pod().is_none()
            && self
                .start
                .as_ref()
                .is_none_or(|it| !(it.has_new_template && it.live.has_older_pods()));
        let is_certain = likely.is_certain && is_exact && self.race(hurdle, true).is_certain;
        Run { is_certain, ..likely }
    }

    /// Whether its controller has nothing to do but say that it has finished.
    pub fn is_instant(&self) -> bool {
        let makes_replica_set =
            matches!(self.workload.kind, Kind::Deployment(_)) && self.has_new_template();
        !makes_replica_set
            && self.stuck_pod().is_none()
            && self.step_through(Hurdle::None, false, |_, _| {}).0.changes == 0
    }

    /// Whether `nodes` take its old pods and its new ones at once, wherever those are put.
    pub fn has_ample_room(&self, nodes: &[Node]) -> bool {
        let (old, there) = match &self.start {
            Some(start) => (&start.template, start.live.status.present.max(self.wanted())),
            None => (&self.pod, 0),
        };
        // An old pod counts for its size alone, wherever it may run.
        let mut large = self.pod.clone();
        large.spec.get_or_insert_default().containers.clone_from(&spec_of(old).containers);
        let fits =
            |count, nodes| [&self.pod, &large].iter().all(|it| has_ample_room(it, count, nodes));
        match self.workload.kind {
            Kind::DaemonSet(_) => {
                let own = HashSet::<_>::from_iter(&self.daemon_nodes);
                let mut each = nodes.chunks(1).filter(|it| own.contains(&it[0].name));
                each.all(|it| fits(1 + there.min(1), it))
            }
            _ => fits((self.wanted() + there).min(2 * MOST_PODS), nodes),
        }
    }

    /// Whether the apply goes on only once its pods have got somewhere.
    pub(crate) fn is_awaited(&self) -> bool {
        self.goal.is_some_and(|it| it != Goal::Accepted)
    }

    /// What its pods have of `limit` now.
    pub(crate) fn in_use(&self, limit: &Limit<'_>) -> Quantity {
        self.pods(Hurdle::None).in_use(limit)
    }

    /// What they have once nothing has hindered them.
    pub(crate) fn in_use_afterwards(&self, limit: &Limit<'_>) -> Quantity {
        match is_ending(&self.pod) {
            true => Quantity::ZERO,
            false => self.step_through(Hurdle::None, false, |_, _| {}).0.in_use(limit),
        }
    }

    /// No less than what they have at any time.
    pub(crate) fn least(&self, limit: &Limit<'_>) -> Quantity {
        let (staying, _) = self.step_through(Hurdle::Refused, false, |_, _| {});
        let is_there = staying.all.iter().take(self.pods(Hurdle::None).all.len());
        is_there.map(|it| limit.of_pod(it.pod).min(limit.of_pod(&self.pod))).sum()
    }

    /// What the new pods and claims have that the wait needs, and that then stay.
    pub(crate) fn awaited(&self, limit: &Limit<'_>) -> Quantity {
        let lasts = !matches!(self.workload.kind, Kind::Job(_) | Kind::Pod);
        let Some(goal) = self.goal.filter(|_| lasts) else { return Quantity::ZERO };
        let pods = self.pods(Hurdle::None);
        let progress = self.progress(&*self.controller(&pods, false));
        let old = if self.start.is_some() && self.has_new_template() {
            progress.wanted
        } else {
            pods.count(|it| !it.is_new)
        };
        let (there, needed) =
            (pods.all.iter().filter(|it| it.is_new), progress.new_pods_for(goal, old));
        let sizes = there.map(|it| it.pod).chain(std::iter::repeat(&self.pod)).take(needed);
        let claims = self.new_claims.iter().filter(|_| goal == Goal::RolledOut);
        sizes.map(|it| limit.of_pod(it)).chain(claims.map(|(_, it)| limit.of_claim(it))).sum()
    }

    /// No more than it adds to what is in use, at any time.
    pub(crate) fn most_added(&self, limit: &Limit<'_>) -> Quantity {
        let wanted = self.wanted() as u64;
        let more_old = self.start.iter().map(|it| {
            limit.of_pod(&it.template) * wanted.saturating_sub(it.live.status.present as u64).into()
        });
        let claims = self.new_claims.iter().map(|(_, it)| limit.of_claim(it));
        limit.of_pod(&self.pod) * wanted.into() + more_old.chain(claims).sum()
    }

    fn race(&self, hurdle: Hurdle<'_>, is_new_faster: bool) -> Run {
        // A wait may look at a lucky moment. One for a condition finds that left from before.
        let was_available = |it: &Start| it.live.has_condition("MinimumReplicasAvailable");
        let mut may_pass =
            self.goal == Some(Goal::MostReady) && self.start.as_ref().is_some_and(was_available);
        let look = |progress: Progress, pods: &Pods<'_>| {
            may_pass = may_pass || self.goal.is_none_or(|it| progress.has_reached(it, pods));
        };
        let (pods, progress) = self.step_through(hurdle, is_new_faster, look);
        let had_pods = self.replaces_ready_pods
            || self.start.as_ref().is_some_and(|it| it.live.ready_pods() > 0);
        let is_down = progress.wanted > 0
            && !matches!(self.workload.kind, Kind::Job(_))
            && pods.count(|it| it.is_ready) == 0
            && (had_pods || self.goal.is_some());
        let finish = if self.workload.is_paused() { Goal::AllReady } else { Goal::RolledOut };
        let consequence = match self.goal {
            Some(goal) if !may_pass && !progress.has_reached(goal, &pods) => Consequence::Fails,
            _ if is_down => Consequence::Outage,
            Some(_) if !progress.has_reached(finish, &pods) => Consequence::Unfinished,
            _ => Consequence::Nothing,
        };
        let has_old = pods.count(|it| !it.is_new) > progress.kept_back;
        let refused = pods.refused.map(|it| (it, has_old));
        Run { consequence, is_certain: consequence >= Consequence::Outage, refused }
    }

    fn step_through<'a>(
        &'a self,
        hurdle: Hurdle<'a>,
        is_new_faster: bool,
        mut look: impl FnMut(Progress, &Pods<'a>),
    ) -> (Pods<'a>, Progress) {
        let mut pods = self.pods(hurdle);
        let mut controller = self.controller(&pods, is_new_faster);
        let progress = self.progress(&*controller);
        loop {
            look(progress, &pods);
            let before = pods.changes;
            pods.refused = None;
            let has_moved = controller.sync(&mut pods);
            pods.start();
            if !has_moved && pods.changes == before {
                return (pods, progress);
            }
        }
    }

    fn pods<'a>(&'a self, hurdle: Hurdle<'a>) -> Pods<'a> {
        let (start, nodes) = (self.start.as_ref(), &*self.daemon_nodes);
        let live = start.map(|it| it.replicas(&self.workload.template, nodes, 2 * MOST_PODS));
        let live = live.unwrap_or_default();
        let templates = Templates {
            new: &self.pod,
            old: start.map_or(&self.pod, |it| &it.template),
            old_works: live.iter().all(|it| it.is_new || it.is_ready),
            claims: &self.new_claims,
            daemon_nodes: nodes,
        };
        let mut pods = Pods::new(live, templates, hurdle);
        if let (Kind::Job(_), Some(start)) = (&self.workload.kind, start) {
            pods.succeeded = start.live.ready_pods();
        }
        pods
    }

    fn controller(&self, pods: &Pods<'_>, is_new_faster: bool) -> Box<dyn Controller> {
        let (workload, replicas) = (&self.workload, self.wanted().min(MOST_PODS));
        let is_update = self.start.as_ref().is_some_and(|it| it.has_new_template);
        match &workload.kind {
            Kind::Deployment(spec) => {
                let scaled = self.start.as_ref().map(|_| is_update);
                Box::new(Deployment::new(spec, replicas, scaled, pods, is_new_faster))
            }
            Kind::StatefulSet(spec) => {
                let has_old = is_update || pods.count(|it| !it.is_new) > 0;
                Box::new(StatefulSet::new(spec, replicas, workload.kept_back(replicas), has_old))
            }
            Kind::DaemonSet(spec) => {
                Box::new(DaemonSet::new(spec, replicas, !workload.updates_on_delete()))
            }
            Kind::Job(spec) => Box::new(Job::new(spec, replicas)),
            Kind::ReplicaSet(_) | Kind::CronJob | Kind::Pod => Box::new(ReplicaSet { replicas }),
        }
    }

    fn progress(&self, controller: &dyn Controller) -> Progress {
        let wanted = self.wanted().min(MOST_PODS);
        Progress {
            wanted,
            max_unavailable: controller.max_unavailable(),
            kept_back: self.workload.kept_back(wanted),
        }
    }
}
