//! Decides for [preapply] whether edits of a state stand, and whether a plan lies within an
//! approved one. It compares plans, and knows no rule.
//!
//! This crate has no public API. Depend on `preapply`.
//!
//! [preapply]: ../preapply/index.html

mod approved;
mod edits;
mod stage;
#[cfg(test)]
mod tests;
mod values;

/// What preapply's own crates share. Not public API: it may change in any release.
#[doc(hidden)]
pub mod unstable {
    pub use crate::approved::{Approval, excess};
    pub use crate::edits::{Edited, Evidence, Objection, Ruling, judge};
    pub use crate::stage::judge_stage;
}
