//! The step before `terraform apply`: finds what would make the kubernetes, helm or kubectl
//! provider fail, repairs what it safely can, and tells the rest beforehand.
//!
//! ```no_run
//! # async fn example() -> Result<(), preapply::Error> {
//! use preapply::{Options, Outcome};
//!
//! let mut options = Options::default();
//! options.dir = "infra".into();
//! options.out = Some("tfplan".into());
//!
//! let report = preapply::repair(&options).await?;
//! for finding in &report.findings {
//!     println!("{} {}: {}", finding.status, finding.rule, finding.message);
//! }
//! assert_ne!(report.outcome(), Outcome::Blocked);
//! # Ok(()) }
//! ```
//!
//! [`apply`] does that and the apply in one, and says why a step has failed.
//!
//! An error can come after a write. [`run`] always returns a report, with both.
//!
//! The functions need a Tokio runtime with I/O and time enabled. They log their progress through
//! `tracing`. To wait with your own `kube::Client`, see `preapply-kube`; to edit a state with no
//! cluster, see `preapply-tfstate`.
//!
//! # Features
//!
//! - `cli` (default): the `preapply` binary and the `cli` module. Without it, your binary must
//!   choose a version feature of `k8s-openapi`.
//! - `schema`: `Report::json_schema`.

mod approval;
#[cfg(feature = "cli")]
pub mod cli;
mod commands;
mod exceptions;
mod interrupt;
mod options;
mod policy_file;
mod repeats;
mod saved_plan;
mod system;

pub use commands::{Command, Wait, adopt, adopt_into_file, apply, check, repair, run, undo, wait};

pub use interrupt::Interrupt;
pub use options::{Options, workspace};
pub use preapply_core::{
    Address, AddressError, Change, ChangeAction, Finding, Highlight, Key, Location, ObjectId, Rule,
    Status, Topic, Unchecked, UnknownRule,
};
pub use preapply_engine::unstable::Error;
pub use preapply_kube::Error as ClusterError;
pub use preapply_providers::unstable::kubernetes::ResourceType;
pub use preapply_report::unstable::{
    Exception, Format, Outcome, PlanTotals, Report, UnknownFormat, markdown_text,
};

/// What the Action shares with this crate. Not public API: it may change in any release.
#[doc(hidden)]
pub mod unstable {
    pub use crate::repeats::Repeats;
    pub use preapply_core::unstable::RuleScope;

    pub use crate::commands::{prepare_outputs, remove_plan, write_reports};
    pub use crate::options::{parse_report, split_scopes};
    pub use crate::policy_file::parse as parse_policy_file;
    pub use preapply_report::unstable::{Respell, respell};
}
