//! The user's provider and the gate, put together for [preapply]: dry runs of a plan's writes, and
//! imports. It knows how to drive a provider, and asks `preapply-providers` which way suits a type.
//!
//! This crate has no public API. Depend on `preapply`.
//!
//! [preapply]: ../preapply/index.html

mod batch;
mod chart;
mod coming_kinds;
mod definitions;
mod discovery;
mod first_write;
mod helm_record;
mod helm_script;
mod import;
mod last_write;
mod launch;
mod local_chart;
mod plan_and_apply;
mod pods;
mod pool;
mod progress;
mod provider_process;
mod render;
mod secrets;
mod server;

#[cfg(test)]
mod tests;
mod uninstall;
mod values;
mod writes;

/// How many writes or imports are under way at a time.
const AT_ONCE: usize = 16;
/// Every cluster has it, and unlike `default` it seldom has limits that would change an object.
const STAND_IN: &str = "kube-public";

/// What preapply's own crates share. Not public API: it may change in any release.
#[doc(hidden)]
pub mod unstable {
    pub use preapply_plugin::unstable::Error as ProviderError;

    pub use crate::definitions::Definitions;
    pub use crate::import::{ImportError, import_all};
    pub use crate::launch::Launch;
    pub use crate::local_chart::read_chart;
    pub use crate::pods::try_pods;
    pub use crate::render::{Wanted, render_all};
    pub use crate::server::Server;
    pub use crate::uninstall::review_uninstall;
    pub use crate::writes::try_writes;
}
