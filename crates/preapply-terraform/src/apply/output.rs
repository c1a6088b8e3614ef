//! What an apply prints. `-json` would replace that, and Terraform 0.12 has none, so the steps are
//! read from the lines that are meant for people.

use std::sync::LazyLock;

use preapply_core::Address;
use preapply_core::unstable::pattern;
use regex::Regex;

/// The target of the log events that are Terraform's own lines.
pub const OUTPUT_TARGET: &str = "preapply::terraform";

/// How each kind of progress begins, and the phase that it starts.
const PROGRESS: [(&str, Option<Phase>); 14] = [
    ("Creating...", Some(Phase::Writing)),
    ("Modifying...", Some(Phase::Writing)),
    ("Reading...", Some(Phase::Writing)),
    ("Destroying...", Some(Phase::Destroying)),
    ("Creation complete", Some(Phase::Written)),
    ("Modifications complete", Some(Phase::Written)),
    ("Read complete", Some(Phase::Written)),
    ("Destruction complete", Some(Phase::Destroyed)),
    ("Still creating...", None),
    ("Still modifying...", None),
    ("Still reading...", None),
    ("Still destroying...", None),
    ("Provisioning with", None),
    ("Import complete", None),
];

static DEPOSED: LazyLock<Regex> = LazyLock::new(|| pattern(r" \((deposed object )?[0-9a-f]{8}\)$"));

/// How much of Terraform's output goes to the log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Echo {
    /// Only how far each step is. Ids, outputs and what provisioners print may be secret.
    Progress,
    /// All of it.
    Plain,
    /// All of it, in Terraform's colours.
    Coloured,
}

/// How far the apply is with one address. A replacement goes through all four.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// It creates, updates or reads it.
    Writing,
    /// That has worked.
    Written,
    /// It destroys it.
    Destroying,
    /// That has worked.
    Destroyed,
}

/// A line that says how far a step is.
pub(super) struct Progress {
    pub(super) address: Address,
    pub(super) phase: Option<Phase>,
    /// What it says, without the id.
    news: String,
}

impl Progress {
    /// Both a key of the address and the id may hold a colon.
    pub(super) fn of(line: &str) -> Option<Self> {
        line.match_indices(": ").find_map(|(at, colon)| {
            let said = line[at + colon.len()..].trim_end();
            let &(_, phase) = PROGRESS.iter().find(|(lead, _)| said.starts_with(lead))?;
            let address = DEPOSED.replace(&line[..at], "").parse().ok()?;
            let (what, details) = said.split_once(" [").unwrap_or((said, ""));
            let elapsed = details.strip_suffix(" elapsed]").and_then(|it| it.rsplit(' ').next());
            let news = elapsed.map_or(what.into(), |time| format!("{what} {time}"));
            Some(Self { address, phase, news })
        })
    }
}

impl Echo {
    pub(super) fn show(self, line: &str, progress: Option<&Progress>) {
        match (self, progress) {
            (Self::Progress, Some(it)) => tracing::info!("{}: {}", it.address, it.news),
            (Self::Progress, None) => {}
            (Self::Plain | Self::Coloured, _) => tracing::info!(target: OUTPUT_TARGET, "{line}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn progress_is_told_from_other_lines_and_holds_no_id() {
        use Phase::*;
        for (line, expected) in [
            ("a.b[\"k: v\"]: Creating...", Some(("a.b[\"k: v\"]: Creating...", Some(Writing)))),
            (
                "a.b: Still modifying... [id=secret, 10s elapsed]",
                Some(("a.b: Still modifying... 10s", None)),
            ),
            (
                "a.b: Creation complete after 1s [id=se: cret]",
                Some(("a.b: Creation complete after 1s", Some(Written))),
            ),
            (
                "a.b (deposed object 0a1b2c3d): Destroying... [id=x]",
                Some(("a.b: Destroying...", Some(Destroying))),
            ),
            ("a.b (local-exec): Creating... secret", None),
            ("a.b (local-exec): c.d: Creation complete after 1s", None),
            ("token = \"secret\"", None),
        ] {
            let told =
                Progress::of(line).map(|it| (format!("{}: {}", it.address, it.news), it.phase));
            assert_eq!(told, expected.map(|(text, phase)| (text.to_owned(), phase)), "{line}");
        }
    }
}
