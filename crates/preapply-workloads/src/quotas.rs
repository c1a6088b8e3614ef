//! What an object counts for in a ResourceQuota.

use preapply_core::unstable::{Quantity, fields, items, text};
use serde_json::{Value, json};

use crate::labels::meets;
use crate::pods::containers;
use crate::resources::{self, Resources, amounts};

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

/// What `object` uses, by the names in a quota. `resource` is such as `pods` or `deployments.apps`.
pub fn usage(resource: &str, object: &Value) -> Resources {
    let (spec, one) = (&object["spec"], Quantity::from(1));
    let mut used = Resources::from([(format!("count/{resource}"), one)]);
    if resource == "pods"
        && matches!(text(&object["status"]["phase"]), Some("Succeeded" | "Failed"))
    {
        return used;
    }
    used.extend(COUNTED_BARE.contains(&resource).then(|| (resource.into(), one)));
    match resource {
        "pods" => {
            for (name, amount) in resources::of_pod(object, "requests") {
                used.extend([(format!("requests.{name}"), amount), (name, amount)]);
            }
            used.extend(
                resources::of_pod(object, "limits")
                    .into_iter()
                    .map(|(name, it)| (format!("limits.{name}"), it)),
            );
        }
        "services" => {
            let is_balanced = spec["type"] == "LoadBalancer";
            let has_node_ports = spec["type"] == "NodePort"
                || (is_balanced && spec["allocateLoadBalancerNodePorts"] != false);
            let ports = items(&spec["ports"])
                .filter(|it| has_node_ports || (is_balanced && it["nodePort"].is_number()));
            used.insert("services.nodeports".into(), ports.map(|_| one).sum());
            used.extend(is_balanced.then(|| ("services.loadbalancers".into(), one)));
        }
        "persistentvolumeclaims" => {
            let size =
                amounts(&spec["resources"]["requests"]).remove("storage").unwrap_or_default();
            used.insert("requests.storage".into(), size);
            if let Some(class) = text(&spec["storageClassName"]) {
                let of_class = |name| format!("{class}.storageclass.storage.k8s.io/{name}");
                used.extend([(of_class("requests.storage"), size), (of_class(resource), one)]);
            }
        }
        _ => {}
    }
    used
}

/// Whether `quota` counts `object`, by its scopes.
pub fn is_in_scope(quota: &Value, resource: &str, object: &Value) -> bool {
    let named =
        items(&quota["spec"]["scopes"]).map(|it| json!({"scopeName": it, "operator": "Exists"}));
    let spec = &object["spec"];
    let is_best_effort = || {
        let asked =
            ["requests", "limits"].into_iter().flat_map(|which| resources::of_pod(object, which));
        !asked
            .into_iter()
            .any(|(name, amount)| ["cpu", "memory"].contains(&&*name) && amount > Quantity::ZERO)
    };
    named.chain(items(&quota["spec"]["scopeSelector"]["matchExpressions"]).cloned()).all(|scope| {
        match (resource, text(&scope["scopeName"]).unwrap_or_default()) {
            ("pods", "Terminating") => spec["activeDeadlineSeconds"].is_number(),
            ("pods", "NotTerminating") => !spec["activeDeadlineSeconds"].is_number(),
            ("pods", "BestEffort") => is_best_effort(),
            ("pods", "NotBestEffort") => !is_best_effort(),
            ("pods", "PriorityClass") => meets(&scope, &spec["priorityClassName"]),
            ("pods", "CrossNamespacePodAffinity") => looks_across_namespaces(&spec["affinity"]),
            ("persistentvolumeclaims", "VolumeAttributesClass") => {
                meets(&scope, &spec["volumeAttributesClassName"])
            }
            _ => false,
        }
    })
}

/// Why `quota` refuses `pod` whatever is left of it: a container leaves out what it limits.
pub fn missing_amount(quota: &Value, pod: &Value) -> Option<String> {
    let is_judged = is_in_scope(quota, "pods", pod) && pod["spec"]["resources"].is_null();
    fields(&quota["spec"]["hard"]).filter(|_| is_judged).find_map(|(limited, _)| {
        let (which, name) = limited.split_once('.').unwrap_or(("requests", limited));
        let container = containers(pod).find(|it| {
            ["cpu", "memory"].contains(&name) && it["resources"][which][name].is_null()
        })?;
        Some(format!("container {} must set {which}.{name}", text(&container["name"])?))
    })
}

fn looks_across_namespaces(affinity: &Value) -> bool {
    let terms = ["podAffinity", "podAntiAffinity"]
        .into_iter()
        .flat_map(|it| fields(&affinity[it]))
        .flat_map(|(_, list)| items(list));
    terms.flat_map(|term| [term, &term["podAffinityTerm"]]).any(|term| {
        term["namespaceSelector"].is_object() || items(&term["namespaces"]).next().is_some()
    })
}
