//! What one object counts for in a ResourceQuota.

use k8s_openapi::api::core::v1::{
    PersistentVolumeClaim, Pod, PodAffinityTerm, ResourceQuota, ResourceQuotaSpec, Service,
};
use preapply_core::unstable::Quantity;
use serde_json::Value;

use crate::claims::{named_class, requested_storage};
use crate::labels::meets;
use crate::pods::{containers, has_ended, spec_of};
use crate::read::{each, given, read};
use crate::resources::{Side, amount, amounts};

/// The kinds that a quota also counts without `count/`.
const COUNTED_BARE: [&str; 7] = [
    "configmaps",
    "persistentvolumeclaims",
    "pods",
    "replicationcontrollers",
    "resourcequotas",
    "secrets",
    "services",
];
/// A quota counts the limits of these alone. It accepts `limits.` of others, and ignores it.
const STANDARD: [&str; 3] = ["cpu", "ephemeral-storage", "memory"];

/// An object, as far as a quota looks at it.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "each is the kind of that name")]
pub enum Counted {
    Pod(Box<Pod>),
    Service(Box<Service>),
    Claim(Box<PersistentVolumeClaim>),
    /// By its resource, such as `deployments.apps`.
    Other(String),
}

/// One line of a quota.
#[derive(Clone, Debug)]
pub struct Limit<'a> {
    /// Such as `requests.cpu`.
    pub name: String,
    /// How much is allowed.
    pub hard: Quantity,
    /// How much is in use, if the controller has counted that.
    pub used: Option<Quantity>,
    spec: &'a ResourceQuotaSpec,
}

impl Counted {
    /// `object`, whose `resource` is such as `pods` or `deployments.apps`.
    pub fn read(resource: &str, object: &Value) -> Self {
        let typed = match resource {
            "pods" => read(object).map(Self::Pod),
            "services" => read(object).map(Self::Service),
            "persistentvolumeclaims" => read(object).map(Self::Claim),
            _ => None,
        };
        typed.unwrap_or_else(|| Self::Other(resource.into()))
    }

    /// Such as `pods` or `deployments.apps`.
    pub fn resource(&self) -> &str {
        match self {
            Self::Pod(_) => "pods",
            Self::Service(_) => "services",
            Self::Claim(_) => "persistentvolumeclaims",
            Self::Other(resource) => resource,
        }
    }
}

/// The lines of `quota`.
pub fn limits_of(quota: &ResourceQuota) -> Vec<Limit<'_>> {
    let Some(spec) = &quota.spec else { return Vec::new() };
    let used = quota.status.as_ref().map(|it| amounts(&it.used)).unwrap_or_default();
    let limit = |(name, hard)| Limit { used: used.get(&name).copied(), name, hard, spec };
    amounts(&spec.hard).into_iter().map(limit).collect()
}

/// Why `quota` refuses `pod` whatever is left of it: a container leaves out what it limits.
pub fn missing_amount(quota: &ResourceQuota, pod: &Pod) -> Option<String> {
    let is_judged = |it: &Limit<'_>| it.covers_pod(pod) && spec_of(pod).resources.is_none();
    limits_of(quota).into_iter().filter(is_judged).find_map(|limit| {
        let (which, name) = limit.name.split_once('.').unwrap_or(("requests", &limit.name));
        let side = if which == "limits" { Side::Limits } else { Side::Requests };
        let lacking = containers(pod).find(|it| !side.of(&it.resources).contains_key(name));
        let lacking = lacking.filter(|_| ["cpu", "memory"].contains(&name))?;
        Some(format!("container {} must set {which}.{name}", lacking.name))
    })
}

impl Limit<'_> {
    /// What it counts, such as `pods` or `deployments.apps`.
    pub fn resource(&self) -> &str {
        match &*self.name {
            name if COUNTED_BARE.contains(&name) => name,
            name if name.starts_with("services.") => "services",
            name if name == "requests.storage"
                || name.contains(".storageclass.storage.k8s.io/") =>
            {
                "persistentvolumeclaims"
            }
            name => name.strip_prefix("count/").unwrap_or("pods"),
        }
    }

    /// What `object` takes of it.
    pub fn amount(&self, object: &Counted) -> Quantity {
        match object {
            Counted::Pod(pod) => self.of_pod(pod),
            Counted::Claim(claim) => self.of_claim(claim),
            _ if self.scopes().next().is_some() => Quantity::ZERO,
            Counted::Service(service) => self.of_service(service),
            Counted::Other(resource) => self.by_count(resource),
        }
    }

    /// What `pod` takes of it.
    pub fn of_pod(&self, pod: &Pod) -> Quantity {
        let of = |side: Side, name| amount(&side.of_pod(pod), name);
        match (&*self.name, self.name.split_once('.')) {
            _ if !self.covers_pod(pod) => Quantity::ZERO,
            ("count/pods", _) => 1.into(),
            _ if has_ended(pod) => Quantity::ZERO,
            ("pods", _) => 1.into(),
            (_, Some(("requests", name))) => of(Side::Requests, name),
            (_, Some(("limits", name))) if STANDARD.contains(&name) => of(Side::Limits, name),
            (name, _) if STANDARD.contains(&name) || name.starts_with("hugepages-") => {
                of(Side::Requests, name)
            }
            _ => Quantity::ZERO,
        }
    }

    pub(crate) fn of_claim(&self, claim: &PersistentVolumeClaim) -> Quantity {
        let attributes = claim.spec.as_ref().and_then(|it| given(&it.volume_attributes_class_name));
        let is_covered = self.scopes().all(|(scope, operator, values)| {
            scope == "VolumeAttributesClass" && meets(operator, values, attributes)
        });
        let name = match self.name.split_once(".storageclass.storage.k8s.io/") {
            Some((class, name)) if named_class(claim) == Some(class) => name,
            _ => &self.name,
        };
        match name {
            "requests.storage" if is_covered => requested_storage(claim),
            "persistentvolumeclaims" | "count/persistentvolumeclaims" if is_covered => 1.into(),
            _ => Quantity::ZERO,
        }
    }

    fn of_service(&self, service: &Service) -> Quantity {
        let spec = service.spec.clone().unwrap_or_default();
        let is_balanced = given(&spec.type_) == Some("LoadBalancer");
        let allocates = given(&spec.type_) == Some("NodePort")
            || (is_balanced && spec.allocate_load_balancer_node_ports != Some(false));
        let node_ports =
            each(&spec.ports).filter(|it| allocates || (is_balanced && it.node_port.is_some()));
        match &*self.name {
            "services.nodeports" => (node_ports.count() as u64).into(),
            "services.loadbalancers" => u64::from(is_balanced).into(),
            _ => self.by_count("services"),
        }
    }

    fn by_count(&self, resource: &str) -> Quantity {
        let is_bare = self.name == resource && COUNTED_BARE.contains(&resource);
        u64::from(is_bare || self.name.strip_prefix("count/") == Some(resource)).into()
    }

    fn covers_pod(&self, pod: &Pod) -> bool {
        let spec = spec_of(pod);
        let is_best_effort = || {
            let asked = [Side::Requests, Side::Limits].map(|side| side.of_pod(pod));
            asked.iter().all(|it| amount(it, "cpu") + amount(it, "memory") == Quantity::ZERO)
        };
        self.scopes().all(|(scope, operator, values)| match scope {
            "Terminating" => spec.active_deadline_seconds.is_some(),
            "NotTerminating" => spec.active_deadline_seconds.is_none(),
            "BestEffort" => is_best_effort(),
            "NotBestEffort" => !is_best_effort(),
            "PriorityClass" => meets(operator, values, given(&spec.priority_class_name)),
            "CrossNamespacePodAffinity" => looks_across_namespaces(pod),
            _ => false,
        })
    }

    /// Each scope that an object must be in, with its operator and values.
    fn scopes(&self) -> impl Iterator<Item = (&str, &str, &Option<Vec<String>>)> {
        let selected = self.spec.scope_selector.iter().flat_map(|it| each(&it.match_expressions));
        let named = each(&self.spec.scopes).map(|it| (&**it, "Exists", &None));
        named.chain(selected.map(|it| (&*it.scope_name, &*it.operator, &it.values)))
    }
}

fn looks_across_namespaces(pod: &Pod) -> bool {
    let Some(affinity) = &spec_of(pod).affinity else { return false };
    let near = affinity.pod_affinity.iter().map(|it| {
        (
            &it.required_during_scheduling_ignored_during_execution,
            &it.preferred_during_scheduling_ignored_during_execution,
        )
    });
    let apart = affinity.pod_anti_affinity.iter().map(|it| {
        (
            &it.required_during_scheduling_ignored_during_execution,
            &it.preferred_during_scheduling_ignored_during_execution,
        )
    });
    let looks_across = |it: &PodAffinityTerm| {
        it.namespace_selector.is_some() || each(&it.namespaces).next().is_some()
    };
    near.chain(apart).any(|(required, preferred)| {
        each(required).chain(each(preferred).map(|it| &it.pod_affinity_term)).any(looks_across)
    })
}
