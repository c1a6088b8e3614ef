//! The end of a report: how far its verdict reaches, and how to make it reach further.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use preapply_core::Address;
use preapply_core::unstable::listing;

use crate::report::Report;

const BEHIND_A_STEP: &str = "Apply what it waits for first, with `-target`, and check again.";
/// Words of a reason, and how such a write becomes checkable. The first that fits counts.
const REMEDIES: [(&[&str], &str); 12] = [
    (&["dry run is turned off"], "Leave out --no-dry-run."),
    (&["could not fetch"], "Make the repository reachable from here, with its credentials."),
    (&["dependencies"], "Run `helm dependency build` on the chart first."),
    (&["fits its quota only if"], "Raise that quota, or apply the delete first, with `-target`."),
    (&["write-only"], "No plan holds such a value, so only the apply can tell."),
    (&["storage driver"], "Only the drivers `secret` and `configmap` can be tried."),
    (
        &[
            "may not make",
            "may not read",
            "may not list",
            "cannot be read",
            "cannot be listed",
            "forbidden",
        ],
        "Check with the identity of the apply, or grant this one those rights.",
    ),
    (&["will not do a dry run"], "Have its webhook declare `sideEffects: None` or `NoneOnDryRun`."),
    (&["its cluster", "a cluster of"], "Apply the cluster first, or name it with --kubeconfig."),
    (
        &["is there now", "in its way", "is pending", "being deleted"],
        "Resolve the finding about it, and check again.",
    ),
    (
        &["stopped answering", "did not answer", "in time", "not yet counted"],
        "Run again, with a longer --timeout.",
    ),
    (
        &[
            "until the apply",
            "first does to",
            "not there yet",
            "not known yet",
            "not installed yet",
        ],
        BEHIND_A_STEP,
    ),
];

/// The writes that are unchecked for one reason.
pub(crate) struct UncheckedGroup<'a> {
    reason: &'a str,
    addresses: Vec<&'a Address>,
}

impl UncheckedGroup<'_> {
    /// The addresses, the reason and the remedy.
    pub(crate) fn sentences(&self) -> String {
        let is_meant =
            |(words, _): &&(&[&str], &str)| words.iter().any(|it| self.reason.contains(it));
        let remedy = REMEDIES.iter().find(is_meant).map_or("Only the apply can tell.", |it| it.1);
        let addresses = listing(&self.addresses);
        format!("{addresses}: {}. {remedy}", self.reason.trim_end_matches('.'))
    }
}

impl Report {
    /// `None` if there is no write to speak of.
    pub(crate) fn coverage_line(&self) -> Option<String> {
        let all = self.checked + self.unchecked.len();
        let writes = if all == 1 { "write" } else { "writes" };
        (all > 0).then(|| format!("The server checked {} of {all} planned {writes}.", self.checked))
    }

    /// The commonest reason comes first.
    pub(crate) fn unchecked_groups(&self) -> Vec<UncheckedGroup<'_>> {
        let mut by_reason = BTreeMap::<_, Vec<_>>::new();
        for unchecked in &self.unchecked {
            by_reason.entry(&*unchecked.reason).or_default().push(&unchecked.address);
        }
        let groups =
            by_reason.into_iter().map(|(reason, addresses)| UncheckedGroup { reason, addresses });
        let mut groups = Vec::from_iter(groups);
        groups.sort_by_key(|it| Reverse(it.addresses.len()));
        groups
    }
}

#[cfg(test)]
mod tests {
    use preapply_core::{Finding, Rule, Status, Unchecked};

    use super::*;

    #[test]
    fn the_headline_is_plain_only_if_all_is_checked_and_nothing_foretold() {
        let headline = |statuses: &[Status], unchecked: usize| {
            let findings = statuses.iter().map(|&it| Finding::new(Rule::Refused, it, "a", "b"));
            let mut report = Report::new(findings.collect());
            let unchecked = vec![Unchecked::new("a.b".parse().unwrap(), "why"); unchecked];
            (report.checked, report.unchecked) = (2, unchecked);
            let headline = report.verdict().0;
            assert!(report.to_markdown().starts_with(&format!("**{headline}:** ")));
            assert!(report.to_text().contains(&format!("{headline}: ")));
            headline
        };
        assert_eq!(headline(&[], 0), "Ready");
        assert_eq!(headline(&[Status::Repaired], 0), "Ready");
        assert_eq!(headline(&[Status::Warning; 2], 0), "Ready, with 2 warnings");
        assert_eq!(headline(&[Status::Repaired], 1), "Ready, with 1 of 3 writes unchecked");
        assert_eq!(
            headline(&[Status::Warning], 2),
            "Ready, with 1 warning and 2 of 4 writes unchecked"
        );
    }

    #[test]
    fn every_unchecked_write_is_listed_by_its_reason_with_the_way_to_check_it() {
        let mut report = Report::default();
        assert_eq!(report.coverage_line(), None);
        let off = "the dry run is turned off";
        let reasons = ["w", "x", "y", off, off].into_iter().enumerate();
        let unchecked =
            reasons.map(|(at, why)| Unchecked::new(format!("a.b[{at}]").parse().unwrap(), why));
        (report.checked, report.unchecked) = (2, unchecked.collect());
        let end = "The server checked 2 of 7 planned writes. Unchecked:\n  \
                   - a.b[3] and a.b[4]: the dry run is turned off. Leave out --no-dry-run.\n  \
                   - a.b[0]: w. Only the apply can tell.\n";
        assert!(report.to_text().contains(end), "{}", report.to_text());
        let page = report.to_markdown();
        let (open, folded) = page.split_once("<details>").unwrap();
        assert!(
            open.contains("2 of 7") && (0..5).all(|at| folded.contains(&format!("`a.b[{at}]`")))
        );
    }
}
