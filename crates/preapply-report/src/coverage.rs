//! The last line of a report: how far its verdict reaches.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::report::Report;

const REASONS_SHOWN: usize = 3;

impl Report {
    /// `None` if there is no write to speak of.
    pub(crate) fn coverage_line(&self) -> Option<String> {
        let all = self.checked + self.unchecked.len();
        let writes = if all == 1 { "write" } else { "writes" };
        let line = format!("The server checked {} of {all} planned {writes}.", self.checked);

        let mut by_reason = BTreeMap::<_, Vec<_>>::new();
        for unchecked in &self.unchecked {
            by_reason.entry(&unchecked.reason).or_default().push(&unchecked.address);
        }
        let mut by_reason = Vec::from_iter(by_reason);
        by_reason.sort_by_key(|(_, addresses)| Reverse(addresses.len()));
        let (shown, more) = by_reason.split_at(by_reason.len().min(REASONS_SHOWN));
        let shown = shown.iter().map(|(reason, addresses)| match addresses.len() - 1 {
            0 => format!("{} ({reason})", addresses[0]),
            others => format!("{} and {others} more ({reason})", addresses[0]),
        });
        let more: usize = more.iter().map(|(_, addresses)| addresses.len()).sum();
        let more = (more > 0).then(|| format!("{more} for other reasons, in the JSON report"));
        let reasons = shown.chain(more).collect::<Vec<_>>().join("; ");
        (all > 0).then(|| {
            if reasons.is_empty() { line } else { format!("{line} Unchecked: {reasons}.") }
        })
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
    fn the_commonest_reasons_come_first_and_the_line_comes_last() {
        let mut report = Report::default();
        assert_eq!(report.coverage_line(), None);
        let reasons = ["w", "x", "y", "z", "z"].into_iter().enumerate();
        let unchecked =
            reasons.map(|(at, why)| Unchecked::new(format!("a.b[{at}]").parse().unwrap(), why));
        (report.checked, report.unchecked) = (2, unchecked.collect());
        report.notes.push("A note.".into());
        let line = "The server checked 2 of 7 planned writes. Unchecked: a.b[3] and 1 more (z); \
                    a.b[0] (w); a.b[1] (x); 1 for other reasons, in the JSON report.";
        assert_eq!(report.to_text().lines().last(), Some(line));
        let page = report.to_markdown();
        assert_eq!(page.lines().last().unwrap().replace('`', ""), line);
    }
}
