//! Whether any node could take a pod. Other pods can leave or be preempted, so each node counts as empty.

use std::collections::HashSet;

use preapply_core::unstable::{Quantity, fields, items, text};
use serde_json::Value;

use crate::labels::{self, meets, selects};
use crate::resources;

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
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

/// Why no node takes a pod.
#[derive(Debug)]
pub struct Misfit {
    /// The reason, with its numbers.
    pub why: String,
    /// Whether the nodes lack a device, which a plugin may yet announce.
    pub is_for_a_device: bool,
}

/// The nodes whose labels and taints suit `pod`.
pub fn matching_nodes<'a>(pod: &Value, nodes: &'a [Value]) -> Vec<&'a Value> {
    nodes
        .iter()
        .filter(|node| has_labels(pod, node) && barring_taint(pod, node).is_none())
        .collect()
}

/// What keeps `count` pods like `pod` off these `nodes`, of which there are some.
pub fn misfit(pod: &Value, count: u64, nodes: &[Value]) -> Option<Misfit> {
    let spec = &pod["spec"];
    if text(&spec["nodeName"]).is_some()
        || text(&spec["schedulerName"]).is_some_and(|it| it != "default-scheduler")
    {
        return None;
    }
    let because = |why| Some(Misfit { why, is_for_a_device: false });
    let (matching, all) = (matching_nodes(pod, nodes), nodes.len());
    if matching.is_empty() {
        let selector = &spec["nodeSelector"];
        return because(
            match nodes
                .iter()
                .filter(|it| has_labels(pod, it))
                .find_map(|it| barring_taint(pod, it))
            {
                Some(taint) => format!(
                    "each node that could take them has a taint that they do not tolerate, such as {taint}"
                ),
                None if nodes.iter().any(|it| has_selected_labels(pod, it)) => {
                    format!("none of the {all} nodes meets their required node affinity")
                }
                None => format!(
                    "none of the {all} nodes has {}, which their nodeSelector asks for",
                    labels::describe(selector)
                ),
            },
        );
    }
    let requests = resources::of_pod(pod, "requests");
    let room = |node: &Value, name: &str| {
        Quantity::of(&node["status"]["allocatable"][name]).unwrap_or_default()
    };
    let lacks = |node: &Value| requests.iter().find(|(name, amount)| **amount > room(node, name));
    let fitting = Vec::from_iter(matching.iter().filter(|node| lacks(node).is_none()));
    if fitting.is_empty() {
        let largest =
            |name: &str| matching.iter().map(|node| room(node, name)).max().unwrap_or_default();
        let Some((name, amount)) = requests.iter().find(|(name, amount)| **amount > largest(name))
        else {
            return because("no one node has room for all that each requests".into());
        };
        let why = format!(
            "each requests {amount} of {name}, and the largest node that could take them has {}",
            largest(name)
        );
        return Some(Misfit { why, is_for_a_device: name.contains('/') });
    }
    let avoids_its_like = |term: &&Value| {
        term["labelSelector"].is_object()
            && selects(&term["labelSelector"], &pod["metadata"]["labels"])
            && ["namespaces", "namespaceSelector", "mismatchLabelKeys"]
                .iter()
                .all(|it| term[it].is_null())
    };
    items(&spec["affinity"]["podAntiAffinity"][REQUIRED]).filter(avoids_its_like).find_map(|term| {
        let key = text(&term["topologyKey"])?;
        let places: Option<HashSet<&str>> =
            fitting.iter().map(|node| node["metadata"]["labels"][key].as_str()).collect();
        let places = places?.len();
        let why = format!(
            "their anti-affinity gives each its own {key}, and there are {places} for {count} pods"
        );
        because(why).filter(|_| count > places as u64)
    })
}

fn has_selected_labels(pod: &Value, node: &Value) -> bool {
    fields(&pod["spec"]["nodeSelector"])
        .all(|(key, value)| node["metadata"]["labels"][key] == *value)
}

fn has_labels(pod: &Value, node: &Value) -> bool {
    let (required, metadata) =
        (&pod["spec"]["affinity"]["nodeAffinity"][REQUIRED], &node["metadata"]);
    let is_met = |term: &Value| {
        let by_label = items(&term["matchExpressions"])
            .map(|it| meets(it, &metadata["labels"][text(&it["key"]).unwrap_or_default()]));
        let by_name = items(&term["matchFields"]).map(|it| meets(it, &metadata["name"]));
        by_label.chain(by_name).reduce(|a, b| a && b).unwrap_or(false)
    };
    has_selected_labels(pod, node)
        && (required.is_null() || items(&required["nodeSelectorTerms"]).any(is_met))
}

fn barring_taint(pod: &Value, node: &Value) -> Option<String> {
    items(&node["spec"]["taints"]).find_map(|taint| {
        let (key, effect, value) =
            (text(&taint["key"])?, text(&taint["effect"])?, text(&taint["value"]));
        let tolerates = |it: &Value| {
            text(&it["effect"]).is_none_or(|it| it == effect)
                && text(&it["key"]).is_none_or(|it| it == key)
                && (text(&it["operator"]).is_some_and(|it| it != "Equal")
                    || text(&it["value"]) == value)
        };
        let is_harmless =
            effect == "PreferNoSchedule" || TRANSIENT_TAINTS.iter().any(|it| key.contains(it));
        let value = value.map(|it| format!("={it}")).unwrap_or_default();
        (!is_harmless && !items(&pod["spec"]["tolerations"]).any(tolerates))
            .then(|| format!("{key}{value}:{effect}"))
    })
}
