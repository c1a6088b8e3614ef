//! A loopback proxy to a Kubernetes API server, through which nothing can be changed. [preapply]
//! points a provider at it to learn what the server would say. It knows nothing of Terraform.
//!
//! To audit it, read `policy/mod.rs`, which decides, and `upstream.rs`, the only file that sends.
//!
//! This crate has no public API. Depend on `preapply`.
//!
//! [preapply]: ../preapply/index.html

mod exchange;
mod gate;
mod memo;
mod policy;
mod target;
mod upstream;

/// What preapply's own crates share. Not public API: it may change in any release.
#[doc(hidden)]
pub mod unstable {
    pub use crate::exchange::{Exchange, Failure, Reply};
    pub use crate::gate::{Gate, ReplyMode, Script};
    pub use crate::memo::Memo;
    pub use crate::policy::{Denial, Permit, decide};
    pub use crate::target::{Resource, Target};
    pub use crate::upstream::Upstream;
}
