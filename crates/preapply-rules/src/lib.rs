//! The rules of [preapply]. Each is a pure function from the picture
//! of objects to findings, or to a question for a cluster.
//!
//! This crate has no public API. Depend on `preapply`.
//!
//! [preapply]: ../preapply/index.html

// Each of these uses only those before it in this order: facts, remedies, rules.
// `tests/layers.rs` holds them to it.

mod facts;
mod remedies;
mod rules;

#[cfg(test)]
mod tests;

/// What preapply's own crates share. Not public API: it may change in any release.
#[doc(hidden)]
pub mod unstable {

    pub use crate::facts::cluster_makers;
    pub use crate::remedies::add_rehearsed_effects;
    pub use crate::rules::{
        decide, declined_resends, explained, foretell, is_veto, refuse_second_holders,
        unapproved_work,
    };
}
