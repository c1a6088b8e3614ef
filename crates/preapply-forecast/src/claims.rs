//! Whether anything can bind a claim.

use k8s_openapi::api::core::v1::{PersistentVolume, PersistentVolumeClaim};
use k8s_openapi::api::storage::v1::StorageClass;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use preapply_core::unstable::Quantity;

use crate::labels::{labels_of, selects};
use crate::read::{each, given};
use crate::resources::{amount, amounts};

const DEFAULT_MARKS: [&str; 2] = [
    "storageclass.kubernetes.io/is-default-class",
    "storageclass.beta.kubernetes.io/is-default-class",
];
const CLASS_ANNOTATION: &str = "volume.beta.kubernetes.io/storage-class";

/// The one of `classes` that `claim` names, or else gets by default.
pub fn class_of<'a>(
    claim: &PersistentVolumeClaim,
    classes: &'a [StorageClass],
) -> Option<&'a StorageClass> {
    let is_meant = |class: &&StorageClass| match named_class(claim) {
        Some(name) => given(&class.metadata.name) == Some(name),
        None => DEFAULT_MARKS.iter().any(|mark| annotation(&class.metadata, mark) == Some("true")),
    };
    // The newest default wins, and one that is yet to be made has no time.
    let age = |it: &&'a StorageClass| {
        (it.metadata.creation_timestamp.is_none(), it.metadata.creation_timestamp.as_ref())
    };
    classes.iter().filter(is_meant).max_by_key(age)
}

/// Why no volume is made for `claim`, if none is.
pub fn why_unprovisioned(
    claim: &PersistentVolumeClaim,
    classes: &[StorageClass],
) -> Option<String> {
    if let Some(volume) = given(&claim.spec.as_ref()?.volume_name) {
        return Some(format!("it waits for the volume {volume}"));
    }
    match (class_of(claim, classes), named_class(claim)) {
        (Some(class), _) if class.provisioner != "kubernetes.io/no-provisioner" => None,
        (Some(class), _) => {
            Some(format!("the storage class {} makes no volumes", given(&class.metadata.name)?))
        }
        (None, Some("")) => Some("its storageClassName is empty".into()),
        (None, Some(name)) => Some(format!("there is no storage class {name}")),
        (None, None) => Some("it names no storage class, the cluster has no default one".into()),
    }
}

/// Whether `volume` could be bound to a new `claim` in `namespace`.
pub fn is_offered(
    volume: &PersistentVolume,
    namespace: &str,
    claim: &PersistentVolumeClaim,
    classes: &[StorageClass],
) -> bool {
    let (Some(offer), Some(wanted)) = (&volume.spec, &claim.spec) else { return false };
    let is_named =
        given(&wanted.volume_name).map(|name| given(&volume.metadata.name) == Some(name));
    let phase = volume.status.as_ref().and_then(|it| given(&it.phase));
    if is_named == Some(false) || matches!(phase, Some("Released" | "Failed")) {
        return false;
    } else if let Some(reserved) = &offer.claim_ref {
        return given(&reserved.namespace) == Some(namespace)
            && reserved.name == claim.metadata.name;
    }
    let class = named_class(claim).or_else(|| given(&class_of(claim, classes)?.metadata.name));
    let own_class =
        annotation(&volume.metadata, CLASS_ANNOTATION).or(given(&offer.storage_class_name));
    amount(&amounts(&offer.capacity), "storage") >= requested_storage(claim)
        && each(&wanted.access_modes).all(|mode| each(&offer.access_modes).any(|it| it == mode))
        && own_class.unwrap_or_default() == class.unwrap_or_default()
        && (is_named.is_some() || selects(&wanted.selector, labels_of(&volume.metadata)))
}

pub(crate) fn requested_storage(claim: &PersistentVolumeClaim) -> Quantity {
    let resources = claim.spec.as_ref().and_then(|it| it.resources.as_ref());
    resources.map(|it| amount(&amounts(&it.requests), "storage")).unwrap_or_default()
}

/// An empty name asks for a volume without a class.
pub(crate) fn named_class(claim: &PersistentVolumeClaim) -> Option<&str> {
    annotation(&claim.metadata, CLASS_ANNOTATION)
        .or_else(|| claim.spec.as_ref()?.storage_class_name.as_deref())
}

fn annotation<'a>(metadata: &'a ObjectMeta, key: &str) -> Option<&'a str> {
    metadata.annotations.as_ref()?.get(key).map(String::as_str)
}
