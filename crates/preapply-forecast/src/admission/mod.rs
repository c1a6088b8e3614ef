//! What the API server adds to a pod, and why it refuses one.

pub(crate) mod limit_ranges;
pub(crate) mod pod_security;
pub(crate) mod stand_in;
pub(crate) mod webhooks;
