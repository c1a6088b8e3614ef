//! What a pod asks for as a whole.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{Pod, ResourceRequirements};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity as Written;
use preapply_core::unstable::Quantity;

use crate::pods::spec_of;
use crate::read::{each, entries};

/// An amount for each name, such as `cpu`.
pub(crate) type Resources = BTreeMap<String, Quantity>;
/// The same, as an object has it.
pub(crate) type ResourceList = Option<BTreeMap<String, Written>>;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Side {
    Requests,
    Limits,
}

impl Side {
    pub(crate) fn of(self, resources: &Option<ResourceRequirements>) -> Resources {
        let list = |it: &ResourceRequirements| match self {
            Self::Requests => amounts(&it.requests),
            Self::Limits => amounts(&it.limits),
        };
        resources.as_ref().map(list).unwrap_or_default()
    }

    /// Init containers run one at a time, each beside the sidecars before it.
    pub(crate) fn of_pod(self, pod: &Pod) -> Resources {
        let spec = spec_of(pod);
        let (mut running, mut peak) = (Resources::new(), Resources::new());
        for container in each(&spec.init_containers) {
            let together = sum(running.clone(), self.of(&container.resources));
            if container.restart_policy.as_deref() == Some("Always") {
                running.clone_from(&together);
            }
            peak = merge(peak, together, Quantity::max);
        }
        let running = spec.containers.iter().map(|it| self.of(&it.resources)).fold(running, sum);
        let mut total = merge(peak, running, Quantity::max);
        total.extend(self.of(&spec.resources));
        let mut overhead = amounts(&spec.overhead);
        overhead.retain(|name, _| self == Self::Requests || total.contains_key(name));
        sum(total, overhead)
    }
}

pub(crate) fn amounts(list: &ResourceList) -> Resources {
    let parse = |it: &Written| Quantity::of(&it.0.as_str().into());
    entries(list).filter_map(|(name, it)| Some((name.clone(), parse(it)?))).collect()
}

pub(crate) fn amount(resources: &Resources, name: &str) -> Quantity {
    resources.get(name).copied().unwrap_or_default()
}

pub(crate) fn sum(a: Resources, b: Resources) -> Resources {
    merge(a, b, |a, b| a + b)
}

pub(crate) fn merge(
    mut a: Resources,
    b: Resources,
    combine: fn(Quantity, Quantity) -> Quantity,
) -> Resources {
    for (name, amount) in b {
        let there = a.entry(name).or_default();
        *there = combine(*there, amount);
    }
    a
}
