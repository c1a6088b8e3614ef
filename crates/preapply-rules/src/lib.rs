//! The rules of [preapply]. Each is a pure function from the picture
//! of objects to findings, or to a question for a cluster.
//!
//! This crate has no public API. Depend on `preapply`.
//!
//! [preapply]: ../preapply/index.html

// Each of these uses only those before it in this order: snapshot, facts, remedies, rules, changes.
// `tests/layers.rs` holds them to it.
mod changes;
mod facts;
mod remedies;
mod rules;
mod snapshot;
#[cfg(test)]
mod tests;

/// What preapply's own crates share. Not public API: it may change in any release.
#[doc(hidden)]
pub mod unstable {
    pub use crate::changes::changes;
    pub use crate::facts::{World, cluster_makers};
    pub use crate::remedies::add_rehearsed_effects;
    pub use crate::rules::{
        Decision, Undecided, decide, declined_resends, explained, foretell, refuse_second_holders,
        unapproved_work,
    };
    pub use crate::snapshot::{Cluster, Query, Snapshot, StandIn, Trials, Variant};
}
