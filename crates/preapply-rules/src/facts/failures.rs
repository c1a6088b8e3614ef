//! Which resource each of a plan's errors is about.

use preapply_core::Address;
use preapply_core::unstable::{Plan, mentions};

/// The errors that have one of `phrases`, each on one line and with its resource instance.
pub(crate) fn with(plan: &Plan, phrases: &[&str]) -> Vec<(Address, String)> {
    let read = |error: &String| {
        let named = |line: &str| line.trim().strip_prefix("with ")?.strip_suffix(',')?.parse().ok();
        let text = error.split_whitespace().collect::<Vec<_>>().join(" ");
        Some((error.lines().find_map(named)?, text))
    };
    plan.errors().iter().filter(|error| mentions(error, phrases)).filter_map(read).collect()
}

/// The quoted text that follows `lead` in `error`.
pub(crate) fn quoted<'a>(error: &'a str, lead: &str) -> Option<&'a str> {
    Some(error.split_once(&format!("{lead} \""))?.1.split_once('"')?.0)
}
