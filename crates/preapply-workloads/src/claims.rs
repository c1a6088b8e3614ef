//! Whether anything can bind a claim.

use preapply_core::unstable::{Quantity, items, text};
use serde_json::Value;

use crate::labels::selects;

const DEFAULT_MARKS: [&str; 2] = [
    "storageclass.kubernetes.io/is-default-class",
    "storageclass.beta.kubernetes.io/is-default-class",
];

/// The one of `classes` that `claim` names, or else gets by default.
pub fn class_of<'a>(claim: &Value, classes: &[&'a Value]) -> Option<&'a Value> {
    let is_meant = |class: &&Value| match named_class(claim) {
        Some(name) => class["metadata"]["name"] == name,
        None => DEFAULT_MARKS.iter().any(|mark| class["metadata"]["annotations"][mark] == "true"),
    };
    classes
        .iter()
        .copied()
        .filter(is_meant)
        .max_by_key(|class| text(&class["metadata"]["creationTimestamp"]))
}

/// Why no volume is made for `claim`, if none is.
pub fn why_unprovisioned(claim: &Value, classes: &[&Value]) -> Option<String> {
    if let Some(volume) = text(&claim["spec"]["volumeName"]) {
        return Some(format!("it waits for the volume {volume}"));
    }
    match (class_of(claim, classes), named_class(claim)) {
        (Some(class), _) if class["provisioner"] != "kubernetes.io/no-provisioner" => None,
        (Some(class), _) => Some(format!(
            "the storage class {} makes no volumes",
            text(&class["metadata"]["name"])?
        )),
        (None, Some("")) => Some("its storageClassName is empty".into()),
        (None, Some(name)) => Some(format!("there is no storage class {name}")),
        (None, None) => Some("it names no storage class, the cluster has no default one".into()),
    }
}

/// Whether `volume` could be bound to a new `claim` in `namespace`.
pub fn is_offered(volume: &Value, namespace: &str, claim: &Value, classes: &[&Value]) -> bool {
    let (offer, wanted) = (&volume["spec"], &claim["spec"]);
    let reserved = &offer["claimRef"];
    let is_named = text(&wanted["volumeName"]).map(|name| volume["metadata"]["name"] == name);
    if is_named == Some(false)
        || matches!(text(&volume["status"]["phase"]), Some("Released" | "Failed"))
    {
        return false;
    } else if reserved.is_object() {
        return reserved["namespace"] == namespace && reserved["name"] == claim["metadata"]["name"];
    }
    let class = named_class(claim).or_else(|| text(&class_of(claim, classes)?["metadata"]["name"]));
    Quantity::of(&offer["capacity"]["storage"])
        >= Quantity::of(&wanted["resources"]["requests"]["storage"])
        && items(&wanted["accessModes"])
            .all(|mode| items(&offer["accessModes"]).any(|it| it == mode))
        && named_class(volume).unwrap_or_default() == class.unwrap_or_default()
        && (is_named.is_some() || selects(&wanted["selector"], &volume["metadata"]["labels"]))
}

fn named_class(object: &Value) -> Option<&str> {
    let old_form = &object["metadata"]["annotations"]["volume.beta.kubernetes.io/storage-class"];
    old_form.as_str().or(object["spec"]["storageClassName"].as_str())
}
