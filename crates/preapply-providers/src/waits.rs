//! What a provider waits for after a write or a delete.

use std::time::Duration;

use preapply_core::unstable::{Goal, text};
use serde_json::Value;

use crate::attributes::child;

/// A wait that fails the apply when it runs out.
#[derive(Clone, Copy, Debug)]
pub struct Wait {
    /// How far the pods of a workload must get.
    pub goal: Goal,
    /// How long it lasts.
    pub timeout: Duration,
    /// The edit that turns it off.
    pub switch: &'static str,
    /// What is wrong with it.
    pub flaw: Option<Flaw>,
}

/// How a wait goes wrong, whatever the pods do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flaw {
    /// It is that of `kubectl rollout status`, for which the strategy `OnDelete` is an error.
    RejectsOnDelete,
    /// It looks only when the object changes, so it never sees one that is finished already.
    MissesFinishedRollout,
    /// It fails on a progress deadline that an earlier rollout has passed.
    HeedsOldDeadline,
    /// It reads a Deployment again afterwards, whose revision the plan has taken to stay the same.
    RereadsRevision,
}

/// What the `timeouts` block in `attributes` gives `operation`, or else so many `minutes`.
pub(crate) fn timeout(attributes: &Value, operation: &str, minutes: u64) -> Duration {
    let set = text(child(&attributes["timeouts"], operation));
    set.and_then(|it| humantime::parse_duration(it).ok())
        .unwrap_or(Duration::from_secs(minutes * 60))
}
