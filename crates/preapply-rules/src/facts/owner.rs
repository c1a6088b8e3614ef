//! Recognises objects that something other than Terraform looks after.

use preapply_core::ObjectId;
use preapply_core::unstable::Live;

/// Label or annotation keys that only one tool writes. One that ends in `/` is a prefix.
const MARKS: &[(&str, &str)] = &[
    // Flux and Argo CD come first: they also drive Helm.
    ("kustomize.toolkit.fluxcd.io/", "Flux"),
    ("helm.toolkit.fluxcd.io/", "Flux"),
    ("fluxcd.io/sync-checksum", "Flux"),
    ("argocd.argoproj.io/tracking-id", "Argo CD"),
    ("argocd.argoproj.io/instance", "Argo CD"),
    ("meta.helm.sh/", "Helm"),
    ("eks.amazonaws.com/component", "an EKS add-on"),
    ("components.gke.io/", "a GKE add-on"),
    ("kubernetes.azure.com/managedby", "an AKS add-on"),
    ("addonmanager.kubernetes.io/mode", "the add-on manager (GKE or AKS)"),
    ("kubernetes.io/cluster-service", "a cluster add-on"),
];

/// Why a mistake with `object` would do more harm than with others, if it would.
pub(crate) fn vital_role(object: &ObjectId) -> Option<&'static str> {
    (*object == ObjectId::new("v1", "ConfigMap", Some("kube-system"), "aws-auth")).then_some(
        "EKS reads who may use the cluster from it: nodes and people whom the \
         configuration leaves out are locked out.",
    )
}

/// Who else manages `live`, if anyone.
pub(crate) fn owner(live: &Live) -> Option<String> {
    let metadata = &live.metadata;
    if let Some(owner) = metadata.owner_references.first() {
        return Some(format!("{} {}", owner.kind, owner.name));
    }
    let has = |mark: &str| {
        let mut keys = metadata.labels.keys().chain(metadata.annotations.keys());
        keys.any(|key| key == mark || (mark.ends_with('/') && key.starts_with(mark)))
    };
    if let Some((_, tool)) = MARKS.iter().find(|(mark, _)| has(mark)) {
        return Some((*tool).into());
    }
    // Helm below 3.2 writes no annotation.
    if metadata.labels.get("heritage").is_some_and(|tool| tool == "Helm" || tool == "Tiller") {
        return Some("Helm".into());
    }
    let manager = metadata.labels.get("app.kubernetes.io/managed-by")?;
    let is_us = ["terraform", "opentofu", "tofu", "terragrunt"]
        .iter()
        .any(|us| manager.to_lowercase().contains(us));
    (!is_us && !manager.is_empty()).then(|| manager.clone())
}
