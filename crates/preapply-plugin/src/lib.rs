//! Starts a Terraform provider for [preapply], and speaks the plugin protocol, versions 5 and 6.
//! It knows nothing of Kubernetes.
//!
//! This crate has no public API. Depend on `preapply`.
//!
//! [preapply]: ../preapply/index.html

mod consistency;
mod error;
mod process;
mod provider;
mod rpc;
mod schema;
mod types;
mod value;
mod wire;

/// What preapply's own crates share. Not public API: it may change in any release.
#[doc(hidden)]
pub mod unstable {
    pub use crate::consistency::{Inconsistency, inconsistencies};
    pub use crate::error::Error;
    pub use crate::provider::{Instance, Provider};
    pub use crate::schema::{Schema, Unknowns};
    pub use crate::value::Value;
}
