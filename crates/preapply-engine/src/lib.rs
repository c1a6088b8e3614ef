//! The engine of [preapply]: a line of steps, each a function from values to values.
//!
//! ```text
//! observe → decide → rehearse → dry run → ‖ → perform → observe → verify
//! ```
//!
//! `check` ends at the bar, `repair` goes round until there is no work, and `apply` then applies the
//! plan. Terraform, the clusters and whoever approves are reached only through a trait each, and every
//! write goes into the ledger.
//! docs/architecture.md defines the words.
//!
//! This crate has no public API. Depend on `preapply`.
//!
//! [preapply]: ../preapply/index.html

mod apply;
mod applying;
mod draft;
mod error;
mod examine;
mod inquiry;
mod journal;
mod ledger;
mod observation;
mod observe;
mod pending_moves;
mod perform;
mod ports;
mod push;
mod questions;
mod rehearse;
mod rounds;
mod run;
mod secrets;
#[cfg(test)]
mod simulation;
mod stage;
mod undo;
mod unknowns;
mod unrehearsed;
mod verify;
mod worklist;

/// What preapply's own crates share. Not public API: it may change in any release.
#[doc(hidden)]
pub mod unstable {
    pub use crate::apply::{Mandate, apply};
    pub use crate::draft::{Draft, Imported};
    pub use crate::error::{Error, Stop};
    pub use crate::examine::examine;
    pub use crate::inquiry::Inquiry;
    pub use crate::journal::{Journal, write_private};
    pub use crate::ledger::{Application, Ledger, RunSummary, Written};
    pub use crate::observation::{Observation, PlanFile, Source, summarize};
    pub use crate::observe::{observe, observe_at_once};
    pub use crate::ports::{
        Accounts, Approver, Clusters, Installation, Lookup, MadeUpScope, Proposed, Question,
        Rehearsal, RehearsalScope, Sources, Terraform,
    };
    pub use crate::rounds::repair;
    pub use crate::run::{PROGRESS_TARGET, Run};
    pub use crate::secrets::Secrets;
    pub use crate::undo::undo;
    pub use crate::worklist::Worklist;
}
