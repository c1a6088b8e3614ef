//! What a provider waits for after a write or a delete.

use std::time::Duration;

use preapply_core::unstable::text;
use serde_json::Value;

use crate::attributes::child;

/// A wait that fails the apply when it runs out.
#[derive(Clone, Copy, Debug)]
pub struct Wait {
    /// How far the pods of a workload must get.
    pub until: Until,
    /// How long it lasts.
    pub timeout: Duration,
    /// The edit that turns it off.
    pub switch: &'static str,
}

/// How far the pods of a workload must get, in rising order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Until {
    /// They exist.
    Created,
    /// They are on nodes.
    Scheduled,
    /// They are ready, but for those that a rolling update lets be down.
    Available,
    /// All are ready, or have completed.
    Ready,
    /// `kubectl rollout status` would pass, which knows no `OnDelete` strategy.
    RolledOut,
}

/// What the `timeouts` block in `attributes` gives `operation`, or else so many `minutes`.
pub(crate) fn timeout(attributes: &Value, operation: &str, minutes: u64) -> Duration {
    let set = text(child(&attributes["timeouts"], operation));
    set.and_then(|it| humantime::parse_duration(it).ok())
        .unwrap_or(Duration::from_secs(minutes * 60))
}
