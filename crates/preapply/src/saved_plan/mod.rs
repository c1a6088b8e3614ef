//! All that follows from a saved plan that the user names: when it may be applied as it is, when a
//! new one may stand in for it, and what is said if neither. Whether one plan's changes lie within
//! another's is the judge's question.

mod approved;
mod chart;
mod file;
mod given;
mod record;
mod sources;

pub(crate) use approved::{Approved, Start};
pub(crate) use given::{lapsed_token, observe_given};
pub(crate) use record::with_record;
pub(crate) use sources::Sources;
