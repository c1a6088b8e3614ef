//! The report of a [preapply] run, and one module for each of its forms.
//!
//! This crate has no public API. Depend on `preapply`.
//!
//! [preapply]: ../preapply/index.html

mod annotations;
mod caller;
mod changes;
mod checkout;
mod coverage;
mod exceptions;
mod format;
mod gitlab;
mod groups;
mod inert;
mod json;
mod markdown;
mod markup;
mod pieces;
mod report;
mod sarif;
#[cfg(test)]
mod tests;
mod text;
mod totals;

/// What preapply's own crates share. Not public API: it may change in any release.
#[doc(hidden)]
pub mod unstable {
    pub use crate::caller::Caller;
    pub use crate::exceptions::Exception;
    pub use crate::format::{Format, UnknownFormat, is_report};
    pub use crate::inert::inert;
    pub use crate::markup::markdown_text;
    pub use crate::pieces::{Respell, respell};
    pub use crate::report::{Outcome, Report};
    pub use crate::totals::PlanTotals;
}
