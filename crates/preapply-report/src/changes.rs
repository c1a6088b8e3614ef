//! The changes that the plan does not show: those to the objects of releases.

use indexmap::IndexMap;
use preapply_core::{Address, Change, ChangeAction};

use crate::inert::one_line;
use crate::report::Report;

/// How many lines of one action a release gets. All that is deleted or replaced is listed.
const LISTED: usize = 15;
const FIELDS_LISTED: usize = 4;

/// What one release does.
pub(crate) struct Section {
    pub(crate) address: String,
    /// Such as "1 to delete, 2 to update".
    pub(crate) totals: String,
    /// Each begins as in a unified diff: `-`, `+`, `!` or a space.
    pub(crate) lines: Vec<String>,
}

impl Report {
    /// Releases that delete something come first.
    pub(crate) fn sections(&self, with_values: bool) -> Vec<Section> {
        let mut by_release = IndexMap::<_, Vec<&Change>>::new();
        for change in self.changes.iter().filter(|it| it.is_in_release) {
            by_release.entry(&change.address).or_default().push(change);
        }
        let section = |(address, changes): (&Address, Vec<&Change>)| {
            let by_action = || changes.chunk_by(|a, b| a.action == b.action);
            let totals = by_action().map(|it| format!("{} to {}", it.len(), it[0].action));
            Section {
                address: address.to_string(),
                totals: totals.collect::<Vec<_>>().join(", "),
                lines: by_action().flat_map(|it| lines(it, with_values)).collect(),
            }
        };
        by_release.into_iter().map(section).collect()
    }
}

fn lines(changes: &[&Change], with_values: bool) -> Vec<String> {
    let action = changes[0].action;
    let sign = match action {
        ChangeAction::Delete => '-',
        ChangeAction::Create => '+',
        _ => '!',
    };
    let mut changes = changes.to_vec();
    changes.sort_by_key(|change| !change.restarts_pods);
    let is_whole = action <= ChangeAction::Replace
        || (with_values && changes.iter().any(|it| it.diff.is_some()));
    let (listed, rest) =
        changes.split_at(if is_whole { changes.len() } else { changes.len().min(LISTED) });
    let mut lines = Vec::new();
    for change in listed {
        let note = match () {
            () if change.is_hook => " (hook)",
            () if change.restarts_pods => " (restarts pods)",
            () => "",
        };
        let diff = change.diff.as_ref().filter(|_| with_values);
        let fields = if diff.is_none() { fields(&change.fields) } else { String::new() };
        lines.push(one_line(&format!("{sign} {action} {}{note}{fields}", change.object)));
        for line in diff.iter().flat_map(|diff| diff.lines()) {
            let (sign, yaml) = line.split_at_checked(1).unwrap_or((" ", line));
            // A runner takes an indented `::` for a command too, so the bar comes first.
            lines.push(one_line(&format!("{sign}   |{yaml}")));
        }
    }
    lines.extend(
        (!rest.is_empty())
            .then(|| format!("{sign} {action} {} more, which the JSON report lists", rest.len())),
    );
    lines
}

fn fields(all: &[String]) -> String {
    let (listed, rest) = all.split_at(all.len().min(FIELDS_LISTED));
    match (listed.join(", "), rest.len()) {
        (listed, _) if listed.is_empty() => listed,
        (listed, 0) => format!(": {listed}"),
        (listed, more) => format!(": {listed} and {more} more"),
    }
}
