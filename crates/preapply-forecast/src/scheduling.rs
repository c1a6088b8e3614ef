//! Which nodes take a pod. Other workloads' pods can leave or be preempted, so they do not count.

use std::collections::HashSet;

use k8s_openapi::api::core::v1::{
    NodeSelectorRequirement, NodeSelectorTerm, Pod, PodAffinityTerm, Taint, Toleration,
};
use preapply_core::unstable::{Quantity, listing};
use serde_json::Value;

use crate::labels::{Labels, labels_of, meets, selects};
use crate::pods::spec_of;
use crate::read::{each, entries, given, read};
use crate::resources::{Resources, Side, amount, amounts};

/// Parts of the keys of taints that a node has only for a while.
const TRANSIENT_TAINTS: [&str; 7] = [
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "readiness.k8s.io/",
    "ClusterAutoscaler",
    "cluster-autoscaler.kubernetes.io/",
    "karpenter.sh/",
    "not-ready",
];
/// The taints that the controller makes a DaemonSet's pods tolerate.
const TOLERATED_BY_DAEMONS: [(&str, &str); 6] = [
    ("node.kubernetes.io/disk-pressure", "NoSchedule"),
    ("node.kubernetes.io/memory-pressure", "NoSchedule"),
    ("node.kubernetes.io/not-ready", "NoExecute"),
    ("node.kubernetes.io/pid-pressure", "NoSchedule"),
    ("node.kubernetes.io/unreachable", "NoExecute"),
    ("node.kubernetes.io/unschedulable", "NoSchedule"),
];

/// What the scheduler needs of a node.
#[derive(Clone, Debug)]
pub struct Node {
    /// Its name.
    pub name: String,
    /// Its labels.
    pub labels: Labels,
    /// Its taints.
    pub taints: Vec<Taint>,
    pub(crate) allocatable: Resources,
}

/// Why no node takes even one pod.
#[derive(Debug)]
pub struct Misfit {
    /// The reason, with its numbers.
    pub why: String,
    /// Whether the nodes lack a device, which a plugin may yet announce.
    pub is_for_a_device: bool,
}

impl Node {
    /// Most of a node is its list of images, which is left unread.
    pub fn read(node: &Value) -> Self {
        Self {
            name: read(&node["metadata"]["name"]).unwrap_or_default(),
            labels: read(&node["metadata"]["labels"]).unwrap_or_default(),
            taints: read(&node["spec"]["taints"]).unwrap_or_default(),
            allocatable: amounts(&read(&node["status"]["allocatable"])),
        }
    }

    /// Whether its labels and lasting taints let `pod` on.
    pub(crate) fn suits(&self, pod: &Pod) -> bool {
        self.has_labels(pod) && self.lasting_taint(pod).is_none()
    }

    /// The first of `requests` for which it has no room, beside what is `taken`.
    pub(crate) fn lacks<'a>(&self, requests: &'a Resources, taken: &Resources) -> Option<&'a str> {
        let exceeds = |name: &str, it: Quantity| {
            it > Quantity::ZERO && amount(taken, name) + it > amount(&self.allocatable, name)
        };
        requests.iter().find(|(name, it)| exceeds(name, **it)).map(|(name, _)| &**name)
    }

    fn has_selected_labels(&self, pod: &Pod) -> bool {
        entries(&spec_of(pod).node_selector).all(|(key, value)| self.labels.get(key) == Some(value))
    }

    fn has_labels(&self, pod: &Pod) -> bool {
        let is_met = |term: &NodeSelectorTerm| {
            let holds =
                |it: &NodeSelectorRequirement, value| meets(&it.operator, &it.values, value);
            let by_label = each(&term.match_expressions)
                .map(|it| holds(it, self.labels.get(&it.key).map(String::as_str)));
            let by_name = each(&term.match_fields).map(|it| holds(it, Some(&self.name)));
            by_label.chain(by_name).reduce(|a, b| a && b).unwrap_or(false)
        };
        let affinity = spec_of(pod).affinity.as_ref().and_then(|it| it.node_affinity.as_ref());
        let required =
            affinity.and_then(|it| it.required_during_scheduling_ignored_during_execution.as_ref());
        self.has_selected_labels(pod)
            && required.is_none_or(|it| it.node_selector_terms.iter().any(is_met))
    }

    fn barring_taints(&self, pod: &Pod) -> impl Iterator<Item = &Taint> {
        self.taints.iter().filter(|taint| {
            let tolerates = |it: &Toleration| {
                given(&it.effect).is_none_or(|it| it == taint.effect)
                    && given(&it.key).is_none_or(|it| it == taint.key)
                    && (given(&it.operator).is_some_and(|it| it != "Equal")
                        || given(&it.value) == given(&taint.value))
            };
            taint.effect != "PreferNoSchedule" && !each(&spec_of(pod).tolerations).any(tolerates)
        })
    }

    fn lasting_taint(&self, pod: &Pod) -> Option<&Taint> {
        self.barring_taints(pod)
            .find(|taint| !TRANSIENT_TAINTS.iter().any(|it| taint.key.contains(it)))
    }
}

/// The nodes for which a DaemonSet makes a `pod` now. A taint that may lift keeps it off meanwhile.
pub fn daemon_nodes<'a>(pod: &Pod, nodes: &'a [Node]) -> Vec<&'a Node> {
    let spec = spec_of(pod);
    let is_tolerated = |it: &Taint| {
        TOLERATED_BY_DAEMONS.contains(&(&it.key, &it.effect))
            || (spec.host_network == Some(true)
                && it.key == "node.kubernetes.io/network-unavailable")
    };
    let is_for = |node: &&Node| {
        given(&spec.node_name).is_none_or(|it| it == node.name)
            && node.has_labels(pod)
            && node.barring_taints(pod).all(is_tolerated)
    };
    nodes.iter().filter(is_for).collect()
}

/// Whether the `nodes` take `count` pods like `pod` wherever those are put, or another scheduler decides.
pub(crate) fn has_ample_room(pod: &Pod, count: usize, nodes: &[Node]) -> bool {
    let spec = spec_of(pod);
    if given(&spec.node_name).is_some()
        || given(&spec.scheduler_name).is_some_and(|it| it != "default-scheduler")
    {
        return true;
    }
    let requests = Side::Requests.of_pod(pod);
    let places = |node: &Node| {
        let fits = |times: &u64| {
            let all = requests.iter().map(|(name, it)| (name.clone(), *it * (*times).into()));
            node.lacks(&all.collect(), &Resources::new()).is_none()
        };
        (1..=count as u64).take_while(fits).count()
    };
    let mut sums = nodes.iter().filter(|it| it.suits(pod)).scan(0, |sum, node| {
        *sum += places(node);
        Some(*sum)
    });
    spreading_keys(pod).next().is_none() && sums.any(|sum| sum >= count)
}

/// What keeps even one `pod` off all of these `nodes`.
pub fn misfit(pod: &Pod, nodes: &[Node]) -> Option<Misfit> {
    let (suiting, requests) =
        (Vec::from_iter(nodes.iter().filter(|it| it.suits(pod))), Side::Requests.of_pod(pod));
    if suiting.is_empty() {
        return Some(Misfit { why: why_none_suits(pod, nodes), is_for_a_device: false });
    } else if suiting.iter().any(|it| it.lacks(&requests, &Resources::new()).is_none()) {
        return None;
    }
    let largest = |name: &str| {
        suiting.iter().map(|it| amount(&it.allocatable, name)).max().unwrap_or_default()
    };
    Some(match requests.iter().find(|(name, it)| **it > largest(name)) {
        Some((name, amount)) => Misfit {
            why: format!(
                "each requests {amount} of {name}, and the largest node that could take them has {}",
                largest(name)
            ),
            is_for_a_device: name.contains('/'),
        },
        None => Misfit {
            why: "no one node has room for all that each requests".into(),
            is_for_a_device: false,
        },
    })
}

/// Why the `nodes`, which take one `pod`, do not take all that a rollout needs at once.
pub fn why_crowded(pod: &Pod, nodes: &[Node]) -> String {
    let suiting = Vec::from_iter(nodes.iter().filter(|it| it.suits(pod)));
    if let Some(key) = spreading_keys(pod).next() {
        let places: HashSet<_> = suiting.iter().filter_map(|it| it.labels.get(key)).collect();
        return format!(
            "their anti-affinity gives each its own {key}, and there are only {}",
            places.len()
        );
    }
    let requests = Side::Requests.of_pod(pod);
    let in_all =
        |name: &str| suiting.iter().map(|it| amount(&it.allocatable, name)).sum::<Quantity>();
    let amounts =
        requests.iter().map(|(name, it)| format!("{it} of {name} out of {}", in_all(name)));
    format!(
        "each requests {}, and the {} nodes that could take them cannot hold as many as must run at once",
        listing(amounts),
        suiting.len()
    )
}

/// The topology keys by which `pod` keeps away from `other`, in its own namespace.
pub(crate) fn avoids<'a>(pod: &'a Pod, other: &Pod) -> impl Iterator<Item = &'a str> {
    let affinity = spec_of(pod).affinity.as_ref().and_then(|it| it.pod_anti_affinity.as_ref());
    let terms = affinity
        .into_iter()
        .flat_map(|it| each(&it.required_during_scheduling_ignored_during_execution));
    let is_other_template = !std::ptr::eq(pod, other);
    let applies = move |term: &&PodAffinityTerm| {
        term.label_selector.is_some()
            && selects(&term.label_selector, labels_of(&other.metadata))
            && (&term.namespaces, &term.namespace_selector, &term.mismatch_label_keys) == (&None, &None, &None)
            // These are there to tell one revision from another.
            && !(is_other_template && term.match_label_keys.is_some())
    };
    terms.filter(applies).map(|it| &*it.topology_key)
}

fn spreading_keys(pod: &Pod) -> impl Iterator<Item = &str> {
    avoids(pod, pod)
}

fn why_none_suits(pod: &Pod, nodes: &[Node]) -> String {
    let all = nodes.len();
    if let Some(taint) =
        nodes.iter().filter(|it| it.has_labels(pod)).find_map(|it| it.lasting_taint(pod))
    {
        let value = given(&taint.value).map(|it| format!("={it}")).unwrap_or_default();
        let taint = format!("{}{value}:{}", taint.key, taint.effect);
        format!(
            "each node that could take them has a taint that they do not tolerate, such as {taint}"
        )
    } else if nodes.iter().any(|it| it.has_selected_labels(pod)) {
        format!("none of the {all} nodes meets their required node affinity")
    } else {
        let wanted =
            entries(&spec_of(pod).node_selector).map(|(key, value)| format!("{key}={value}"));
        format!(
            "none of the {all} nodes has {}, which their nodeSelector asks for",
            listing(wanted)
        )
    }
}
