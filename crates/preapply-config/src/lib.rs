//! Reads and edits a configuration's HCL and JSON for [preapply]. A plan's own account of it has no
//! lines, no locals and no `moved` blocks, and a plan that fails has none at all. It runs no process.
//!
//! This crate has no public API. Depend on `preapply`.
//!
//! [preapply]: ../preapply/index.html

mod clock;
mod configuration;
mod edit;
mod error;
mod expression;
mod graph;
mod json;
mod limits;
mod module;
mod native;
mod provider;
mod reach;
mod reads;
mod recover;
mod resource;
mod syntax;
#[cfg(test)]
mod tests;
mod tokens;

/// What preapply's own crates share. Not public API: it may change in any release.
#[doc(hidden)]
pub mod unstable {
    pub use crate::configuration::Configuration;
    pub use crate::edit::insert;
    pub use crate::error::Error;
    pub use crate::module::{InstalledModule, source_files};
    pub use crate::provider::{Evaluation, Probe};
}
