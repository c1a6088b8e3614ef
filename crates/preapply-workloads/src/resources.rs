//! What a pod asks for as a whole.

use std::collections::BTreeMap;

use preapply_core::unstable::{Quantity, fields, items};
use serde_json::Value;

/// An amount for each name, such as `cpu`.
pub type Resources = BTreeMap<String, Quantity>;

pub(crate) fn amounts(list: &Value) -> Resources {
    fields(list).filter_map(|(name, value)| Some((name.clone(), Quantity::of(value)?))).collect()
}

/// The `requests` or the `limits` of a pod. Init containers run one at a time, each beside the
/// sidecars before it.
pub(crate) fn of_pod(pod: &Value, which: &str) -> Resources {
    let spec = &pod["spec"];
    let (mut running, mut peak) = (Resources::new(), Resources::new());
    for container in items(&spec["initContainers"]) {
        let together = sum(running.clone(), amounts(&container["resources"][which]));
        if container["restartPolicy"] == "Always" {
            running.clone_from(&together);
        }
        peak = larger(peak, together);
    }
    let running =
        items(&spec["containers"]).map(|it| amounts(&it["resources"][which])).fold(running, sum);
    let mut total = larger(peak, running);
    total.extend(amounts(&spec["resources"][which]));
    let mut overhead = amounts(&spec["overhead"]);
    overhead.retain(|name, _| which == "requests" || total.contains_key(name));
    sum(total, overhead)
}

fn sum(a: Resources, b: Resources) -> Resources {
    merge(a, b, |a, b| a + b)
}

fn larger(a: Resources, b: Resources) -> Resources {
    merge(a, b, Quantity::max)
}

fn merge(mut a: Resources, b: Resources, combine: fn(Quantity, Quantity) -> Quantity) -> Resources {
    for (name, amount) in b {
        let there = a.entry(name).or_default();
        *there = combine(*there, amount);
    }
    a
}
