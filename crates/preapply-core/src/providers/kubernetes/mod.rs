//! hashicorp/kubernetes.

mod changes;
mod entries;
mod manifests;
mod patches;
mod types;
mod waits;
mod writes;

use serde_json::Value;

pub use changes::{Change, Changes};
pub(super) use entries::read_entry;
pub(crate) use entries::seed;
pub use types::{ResourceType, Role, plural};
pub(crate) use waits::{Rollout, mounts_claim};
pub use writes::{MANIFEST_RESULT, Style, Write, provider_arguments};

use super::Subject;

/// The provider's name for `automountServiceAccountToken`.
pub(crate) const AUTOMOUNT: &str = "automount_service_account_token";

/// Where the attributes have an object's name and namespace.
pub(super) const NAME_PATHS: &[&[&str]] = &[
    &["metadata", "name"],
    &["metadata", "namespace"],
    &["manifest", "metadata", "name"],
    &["manifest", "metadata", "namespace"],
];

pub(super) fn subject(resource_type: &str, attributes: &Value, unknown: &Value) -> Option<Subject> {
    match ResourceType::parse(resource_type) {
        Some(resource_type) => {
            resource_type.planned_object(attributes, unknown).map(Subject::whole)
        }
        None => patches::target(resource_type, attributes, unknown)
            .map(|object| Subject { is_patched: true, ..Subject::whole(object) }),
    }
}
