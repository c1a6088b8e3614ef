//! What Kubernetes' admission, quotas, controllers and scheduler do with pods, for [preapply].
//! These are pure functions of objects, for what no dry run can ask the server.
//!
//! This crate has no public API. Depend on `preapply`.
//!
//! [preapply]: ../preapply/index.html

mod admission;
mod claims;
mod health;
mod labels;
mod needs;
mod pods;
mod quota;
mod rbac;
mod read;
mod resources;
mod rollout;
mod scheduling;
#[cfg(test)]
mod tests;
mod workload;

/// What preapply's own crates share. Not public API: it may change in any release.
#[doc(hidden)]
pub mod unstable {
    pub use k8s_openapi::api::admissionregistration::v1::ValidatingWebhook as Webhook;
    pub use k8s_openapi::api::core::v1::{
        LimitRange, PersistentVolume, PersistentVolumeClaim, Pod, PodSpec, ResourceQuota, Service,
    };
    pub use k8s_openapi::api::storage::v1::StorageClass;

    pub use crate::admission::limit_ranges::{
        claim_violation, pod_violation, with_defaults, with_resources_of,
    };
    pub use crate::admission::pod_security::{ENFORCE_LABEL, security_violation};
    pub use crate::admission::stand_in::stand_in_pod;
    pub use crate::admission::webhooks::{
        Intercepted, api_service_of, fails_closed, intercepts, is_conditional,
        is_for_some_namespaces, service_of, webhooks_of,
    };
    pub use crate::claims::{class_of, is_offered, why_unprovisioned};
    pub use crate::health::object::{Dependents, Health, health_of};
    pub use crate::health::trouble::{Reason, Severity, Trouble};
    pub use crate::health::{StuckContainer, rollout_failure, stuck_container, why_stuck};
    pub use crate::labels::{Labels, PodSelector, labels_of};
    pub use crate::needs::{Need, keys_of, needs};
    pub use crate::pods::{account_of, containers, has_ended, is_ending, spec_of};
    pub use crate::quota::budget::{Budget, Excess, Party, Shortfall};
    pub use crate::quota::usage::{Counted, Limit, limits_of, missing_amount};
    pub use crate::rbac::{grants_writes, reconciled_kinds, role_for};
    pub use crate::read::{read, read_all};
    pub use crate::rollout::{Consequence, Hurdle, Rollout, Run, Start};
    pub use crate::scheduling::{Misfit, Node, daemon_nodes, misfit, why_crowded};
    pub use crate::workload::{Kind, Workload};
}
