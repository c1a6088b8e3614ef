//! The commands, one file each.

mod adopt;
mod check;
mod import_blocks;
mod local_state;
mod repair;
mod state_file;
mod undo;
mod wait;

pub use adopt::adopt;
pub use check::check;
pub use repair::repair;
pub use state_file::adopt_into_file;
pub use undo::undo;
pub use wait::{Wait, wait};

use crate::error::Stop;
use crate::{Error, Options, Report};

/// Turns a stop for a person into a report, and quotes the configuration in it.
fn conclude(options: &Options, result: Result<Report, Stop>) -> Result<Report, Error> {
    let report = result.or_else(|stop| stop.into_findings().map(Report::new))?;
    Ok(report.with_source_lines(&options.dir))
}
