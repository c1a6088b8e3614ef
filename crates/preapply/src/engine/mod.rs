//! The engine: a line of steps, each a function from values to values.
//!
//! ```text
//! observe → decide → rehearse → dry run → ‖ → perform → observe → verify
//! ```
//!
//! `check` ends at the bar, and `repair` goes round until there is no work. Terraform and the
//! clusters are reached only through [`ports`], and every write goes into the [`Ledger`].
//! docs/architecture.md defines the words.

mod decide;
mod draft;
mod dry_run;
mod ledger;
mod observe;
mod pending_moves;
mod perform;
mod ports;
mod push;
mod rehearse;
mod rounds;
#[cfg(test)]
mod simulation;
mod stage;
mod system;
mod verify;

use std::time::Duration;

use preapply_core::unstable::{Plan, Policy};

pub(crate) use decide::decide;
pub(crate) use draft::Draft;
pub(crate) use dry_run::examine;
pub(crate) use ledger::{Ledger, Secrets, Written};
pub(crate) use observe::{Observation, observe, summarize};
pub(crate) use ports::{Accounts, Clusters, Terraform};
pub(crate) use push::take_back;
pub(crate) use rounds::repair;
pub(crate) use system::{Connections, Contexts, RootModule, not_ready};

/// Each round makes more names known. No real configuration nests them this deep.
const MAX_ROUNDS: usize = 12;

/// What every step of one run is given. None of it changes.
pub(crate) struct Run<'a, T, C> {
    pub(crate) terraform: &'a T,
    pub(crate) clusters: &'a C,
    pub(crate) policy: &'a Policy,
    /// The plan of `--expect`.
    pub(crate) approved: Option<&'a Plan>,
    /// The limit for each wait.
    pub(crate) timeout: Duration,
    pub(crate) secrets: &'a Secrets,
}

fn unsettled() -> crate::Error {
    crate::Error::State(format!(
        "there is still something to repair after {MAX_ROUNDS} rounds; something else may be \
         changing the same objects. `preapply check` shows what is left"
    ))
}
