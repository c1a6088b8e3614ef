//! The pods of one workload while its controller works, and what becomes of each that it creates.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use preapply_core::unstable::Quantity;

use crate::pods::node_of;
use crate::quota::usage::Limit;
use crate::resources::{Resources, Side, merge, sum};
use crate::scheduling::{Node, avoids};

/// The one thing that stands in the way of a rollout. Each is tried by itself.
#[derive(Clone, Copy)]
pub enum Hurdle<'a> {
    /// Every pod starts.
    None,
    /// The server refuses the pods of the new template.
    Refused,
    /// They are admitted, and never become ready.
    NotReady,
    /// A StatefulSet's new claims are never bound.
    Unbound,
    /// The workload may have so much of this limit.
    Quota(&'a Limit<'a>, Quantity),
    /// The pods must fit onto these.
    Nodes(&'a [Node]),
}

#[derive(Clone, Copy)]
pub(super) struct Replica<'a> {
    pub(super) pod: &'a Pod,
    /// Whether it is of the template that the write gives.
    pub(super) is_new: bool,
    pub(super) is_ready: bool,
    /// Its position in a StatefulSet, or among the nodes of a DaemonSet.
    pub(super) place: usize,
    /// Whether it is yet to find a node.
    is_pending: bool,
    node: Option<usize>,
}

/// What the controllers make pods from.
#[derive(Clone, Copy)]
pub(super) struct Templates<'a> {
    pub(super) new: &'a Pod,
    pub(super) old: &'a Pod,
    /// Whether a further pod of the old one would become ready.
    pub(super) old_works: bool,
    /// The claims that a StatefulSet is yet to make, each with the position of its pod.
    pub(super) claims: &'a [(usize, PersistentVolumeClaim)],
    /// The names of a DaemonSet's nodes.
    pub(super) daemon_nodes: &'a [String],
}

pub(super) struct Pods<'a> {
    pub(super) all: Vec<Replica<'a>>,
    /// How many have run to completion.
    pub(super) succeeded: usize,
    /// How often a pod was created or deleted.
    pub(super) changes: usize,
    /// What the workload would have had of the quota, with the last pod that it refused.
    pub(super) refused: Option<Quantity>,
    templates: Templates<'a>,
    hurdle: Hurdle<'a>,
    /// Of the quota.
    used: Quantity,
    /// The positions in `templates.claims` of those that have been made.
    claimed: BTreeSet<usize>,
    /// Of each node.
    taken: Vec<Resources>,
}

impl<'a> Replica<'a> {
    pub(super) fn new(pod: &'a Pod, is_new: bool, is_ready: bool, place: usize) -> Self {
        Self { pod, is_new, is_ready, place, is_pending: false, node: None }
    }
}

impl<'a> Pods<'a> {
    pub(super) fn new(
        live: Vec<Replica<'a>>,
        templates: Templates<'a>,
        hurdle: Hurdle<'a>,
    ) -> Self {
        let mut pods = Self {
            all: live,
            succeeded: 0,
            changes: 0,
            refused: None,
            templates,
            hurdle,
            used: Quantity::ZERO,
            claimed: BTreeSet::new(),
            taken: Vec::new(),
        };
        match hurdle {
            Hurdle::Quota(limit, _) => pods.used = pods.in_use(limit),
            Hurdle::Nodes(nodes) => {
                pods.taken = vec![Resources::new(); nodes.len()];
                for at in 0..pods.all.len() {
                    let name = node_of(pods.all[at].pod);
                    if let Some(node) = nodes.iter().position(|it| Some(&*it.name) == name) {
                        pods.bind(at, node);
                    }
                }
            }
            _ => {}
        }
        pods
    }

    pub(super) fn count(&self, test: impl Fn(&Replica<'a>) -> bool) -> usize {
        self.all.iter().filter(|it| test(it)).count()
    }

    pub(super) fn at(&self, place: usize) -> Option<Replica<'a>> {
        self.all.iter().find(|it| it.place == place).copied()
    }

    pub(super) fn in_use(&self, limit: &Limit<'_>) -> Quantity {
        let claims = self.claimed.iter().map(|at| limit.of_claim(&self.templates.claims[*at].1));
        self.all.iter().map(|it| limit.of_pod(it.pod)).chain(claims).sum()
    }

    /// Creates the claims of `place`, and then its pod. Returns whether the server admits them.
    pub(super) fn create(&mut self, is_new: bool, place: usize) -> bool {
        let Templates { new, old, old_works, claims, .. } = self.templates;
        let own = || claims.iter().enumerate().filter(|(_, (position, _))| *position == place);
        for (at, (_, claim)) in own() {
            if !self.claimed.contains(&at) && !self.charge(|limit| limit.of_claim(claim)) {
                return false;
            }
            self.claimed.insert(at);
        }
        let pod = if is_new { new } else { old };
        let is_refused = is_new && matches!(self.hurdle, Hurdle::Refused);
        if is_refused || !self.charge(|limit| limit.of_pod(pod)) {
            return false;
        }
        let starts = match self.hurdle {
            Hurdle::NotReady if is_new => false,
            Hurdle::Unbound if own().next().is_some() => false,
            _ => is_new || old_works,
        };
        self.all.push(Replica { is_pending: starts, ..Replica::new(pod, is_new, false, place) });
        self.changes += 1;
        true
    }

    /// Deletes up to `most` of those that pass `test`, the unready ones first. Returns how many.
    pub(super) fn delete(&mut self, most: usize, test: impl Fn(&Replica<'a>) -> bool) -> usize {
        for deleted in 0..most {
            let candidates = self.all.iter().enumerate().rev().filter(|(_, it)| test(it));
            let Some((at, _)) = candidates.min_by_key(|(_, it)| it.is_ready) else {
                return deleted;
            };
            let gone = self.all.remove(at);
            self.changes += 1;
            if let Hurdle::Quota(limit, _) = self.hurdle {
                self.used = self.used - limit.of_pod(gone.pod);
            } else if let Some(node) = gone.node {
                let taken = std::mem::take(&mut self.taken[node]);
                self.taken[node] = merge(taken, Side::Requests.of_pod(gone.pod), |a, b| a - b);
            }
        }
        most
    }

    /// Creates or deletes pods of one template, as a ReplicaSet does.
    pub(super) fn scale(&mut self, is_new: bool, replicas: usize) {
        let present = self.count(|it| it.is_new == is_new);
        self.delete(present.saturating_sub(replicas), |it| it.is_new == is_new);
        (present..replicas).all(|_| self.create(is_new, usize::MAX));
    }

    /// Has the scheduler and the kubelets do their part.
    pub(super) fn start(&mut self) {
        for at in 0..self.all.len() {
            if !self.all[at].is_pending {
                continue;
            } else if let Hurdle::Nodes(nodes) = self.hurdle {
                let Some(node) = self.find_node(self.all[at], nodes) else { continue };
                self.bind(at, node);
            }
            (self.all[at].is_pending, self.all[at].is_ready) = (false, true);
            self.changes += 1;
        }
    }

    fn charge(&mut self, amount: impl Fn(&Limit<'_>) -> Quantity) -> bool {
        let Hurdle::Quota(limit, allowed) = self.hurdle else { return true };
        let amount = amount(limit);
        let fits = amount == Quantity::ZERO || self.used + amount <= allowed;
        match fits {
            true => self.used = self.used + amount,
            false => self.refused = Some(self.used + amount),
        }
        fits
    }

    /// The scheduler prefers the emptiest node that fits.
    fn find_node(&self, replica: Replica<'a>, nodes: &[Node]) -> Option<usize> {
        let requests = Side::Requests.of_pod(replica.pod);
        let tied = self.templates.daemon_nodes.get(replica.place);
        let placed = self.all.iter().filter_map(|it| Some((it.pod, &nodes[it.node?])));
        let barred = placed.flat_map(|(other, node)| {
            let keys = avoids(replica.pod, other).chain(avoids(other, replica.pod));
            keys.filter_map(|key| node.labels.get_key_value(key))
        });
        let barred = BTreeSet::from_iter(barred);
        let fits = |(at, node): &(usize, &Node)| {
            tied.map_or_else(|| node.suits(replica.pod), |it| *it == node.name)
                && node.lacks(&requests, &self.taken[*at]).is_none()
                && barred.iter().all(|(key, value)| node.labels.get(*key) != Some(value))
        };
        nodes
            .iter()
            .enumerate()
            .filter(fits)
            .min_by_key(|(at, _)| &self.taken[*at])
            .map(|(at, _)| at)
    }

    fn bind(&mut self, at: usize, node: usize) {
        self.all[at].node = Some(node);
        let taken = std::mem::take(&mut self.taken[node]);
        self.taken[node] = sum(taken, Side::Requests.of_pod(self.all[at].pod));
    }
}
