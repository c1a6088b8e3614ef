//! Follows the objects of an apply for [preapply], and keeps the evidence of what went wrong: Helm's
//! `atomic` and a hook's policy delete it before anyone can look. It only reads, and knows nothing
//! of Terraform.
//!
//! This crate has no public API. Depend on `preapply`.
//!
//! [preapply]: ../preapply/index.html

mod deletes;
mod dependents;
mod feed;
mod logs;
mod sighting;
mod store;
mod target;
#[cfg(test)]
mod tests;
mod watch;

/// What preapply's own crates share. Not public API: it may change in any release.
#[doc(hidden)]
pub mod unstable {
    pub use crate::sighting::Sighting;
    pub use crate::target::{Expectation, Key, Target};
    pub use crate::watch::Watch;
}
