//! Runs Terraform or OpenTofu for [preapply], and reads its plans. It knows nothing of the cluster.
//!
//! This crate has no public API. Depend on `preapply`.
//!
//! [preapply]: ../preapply/index.html

mod apply;
mod arguments;
mod binary;
mod diagnostics;
mod environment;
mod error;
mod installed;
mod interrupt;
mod layout;
mod made_up;
mod plan;
mod plan_json;
mod probe;
mod process;
mod saved_plan;
mod scratch;
mod shadow;
mod state;
mod terraform;
mod version;

/// What preapply's own crates share. Not public API: it may change in any release.
#[doc(hidden)]
pub mod unstable {
    pub use crate::apply::failure::{ApplyError, ApplyFailure};
    pub use crate::apply::output::{Echo, OUTPUT_TARGET, Phase};
    pub use crate::arguments::PlanArgs;
    pub use crate::arguments::words::{join as join_cli_args, split as split_cli_args};
    pub use crate::error::Error;
    pub use crate::interrupt::Interrupt;
    pub use crate::layout::workspace;
    pub use crate::made_up::Schemas;
    pub use crate::plan::Planned;
    pub use crate::saved_plan::{Difference, SavedPlan};
    pub use crate::state::Pushed;
    pub use crate::terraform::{Setup, Terraform};
    pub use crate::version::{Engine, Provider};

    /// Reads the output of `show -json`, for the fuzzer.
    pub fn parse_plan(json: &[u8]) -> Option<preapply_core::unstable::Plan> {
        crate::plan_json::parse(json)
    }
}
