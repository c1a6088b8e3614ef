//! What stays the same from the first step of a run to its last.

use std::time::Duration;

use preapply_core::unstable::Policy;
use preapply_judge::unstable::Approval;

use crate::error::Error;
use crate::secrets::Secrets;

/// Each round makes more names known. No real configuration nests them this deep.
pub(crate) const MAX_ROUNDS: usize = 12;

/// The target of the log events that say how far an address is, as `ADDRESS: TEXT`. One at the level
/// `TRACE`, with no text, says that there is no more to tell of it.
pub const PROGRESS_TARGET: &str = "preapply::progress";

/// What every step of one run is given.
pub struct Run<'a, T, C> {
    /// Terraform, in the root module.
    pub terraform: &'a T,
    /// The clusters behind its provider blocks.
    pub clusters: &'a C,
    /// What the user has allowed.
    pub policy: &'a Policy,
    /// The plan of `--expect`.
    pub approved: Option<&'a Approval>,
    /// The limit for each wait.
    pub timeout: Duration,
    /// The names that must not be printed.
    pub secrets: &'a Secrets,
}

pub(crate) fn unsettled() -> Error {
    Error::State(format!(
        "there is still something to repair after {MAX_ROUNDS} rounds; something else may be \
         changing the same objects. `preapply check` shows what is left"
    ))
}
