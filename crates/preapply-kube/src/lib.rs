//! Waits until Kubernetes namespaces are Active and have their `default` service account.
//!
//! ```no_run
//! # async fn example(client: kube::Client) -> Result<(), preapply_kube::Error> {
//! use std::time::Duration;
//! use preapply_kube::Wait;
//!
//! let late = Wait::namespaces(["team-a", "team-b"]).run(&client, Duration::from_secs(60)).await?;
//! assert!(late.is_empty(), "not ready: {late:?}");
//! # Ok(()) }
//! ```
//!
//! This crate picks no version feature of `k8s-openapi`; the final binary must.

mod api;
mod connect;
mod error;
mod inventory;
mod limits;
mod read;
mod releases;
mod selection;
mod wait;
mod write;

pub use error::Error;
pub use wait::{Missing, NotReady, Wait};

/// What preapply's own crates share. Not public API: it may change in any release.
#[doc(hidden)]
pub mod unstable {
    pub use crate::api::Api;
    pub use crate::connect::{Connection, current_environment, kubectl_settings};
    pub use crate::read::{CONCURRENCY, Readable};

    pub use crate::write::Creation;
}
