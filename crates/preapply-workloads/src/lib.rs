//! How Kubernetes admits, counts, schedules and rolls out pods, for [preapply]. These are pure
//! functions of objects as JSON, for what no dry run can ask the server.
//!
//! This crate has no public API. Depend on `preapply`.
//!
//! [preapply]: ../preapply/index.html

mod claims;
mod labels;
mod limit_ranges;
mod needs;
mod pod_security;
mod pods;
mod quotas;
mod rbac;
mod resources;
mod rollouts;
mod scheduling;
#[cfg(test)]
mod tests;
mod webhooks;

/// What preapply's own crates share. Not public API: it may change in any release.
#[doc(hidden)]
pub mod unstable {
    pub use crate::claims::{class_of, is_offered, why_unprovisioned};
    pub use crate::labels::{pod_selector, selector_text, selects};
    pub use crate::limit_ranges::{range_violation, with_defaults};
    pub use crate::needs::{Need, needs};
    pub use crate::pod_security::{ENFORCE_LABEL, security_violation};
    pub use crate::pods::{containers, stand_in_pod, template_of};
    pub use crate::quotas::{is_in_scope, missing_amount, usage};
    pub use crate::rbac::grants_writes;
    pub use crate::resources::Resources;
    pub use crate::rollouts::{
        StuckContainer, drops_all_pods_first, max_unavailable, ready_pods, replicas,
        rollout_failure, rolls_out, stuck_container,
    };
    pub use crate::scheduling::{Misfit, matching_nodes, misfit};
    pub use crate::webhooks::{Intercepted, fails_closed, intercepts, service_of};
}
