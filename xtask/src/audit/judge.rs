//! Sets what `check` said of one situation against what came of it.

use std::collections::BTreeSet;
use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use preapply_tests::{items, text};
use serde_json::Value;

use super::changes;
use super::outcome::{Ending, Outcome};
use super::situation::Situation;
use super::snapshot::View;

/// So much of a secret is too much.
const SECRET_PART: usize = 8;

/// All that was seen of a batch, with the cluster as one situation sees it.
pub(super) struct Evidence<'a> {
    pub(super) report: &'a Value,
    pub(super) printed: &'a str,
    pub(super) events: &'a [Value],
    pub(super) before: View<'a>,
    pub(super) after: View<'a>,
    pub(super) evicted: View<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fault {
    FalseBlock,
    FalseWarning,
    MissedFailure,
    MissedLoss,
    WrongChanges,
    SecretShown,
}

pub(super) struct Judgement {
    pub(super) faults: BTreeSet<Fault>,
    /// Those that a second run did not have.
    pub(super) unrepeated: BTreeSet<Fault>,
    pub(super) outcome: Outcome,
    /// What the report said, and where it was wrong.
    notes: Vec<String>,
}

impl Judgement {
    pub(super) fn new(situation: &Situation, evidence: &Evidence) -> Self {
        let &Evidence { report, printed, events, before, after, evicted } = evidence;
        let own = |list: &str| {
            Vec::from_iter(
                items(&report[list]).filter(|it| situation.has_address(text(&it["address"]))),
            )
        };
        let outcome = Outcome::new(situation, events, [before, after, evicted]);
        let findings = own("findings");
        let mut faults = alarm_faults(&findings, outcome.ending, !outcome.lost.is_empty());

        let said = findings.iter().map(|it| {
            let [status, rule, message] = ["status", "rule", "message"].map(|key| text(&it[key]));
            format!("{status}[{rule}] {message}")
        });
        let mut notes = Vec::from_iter(said);
        notes.extend(
            own("unchecked").iter().map(|it| format!("unchecked: {}", text(&it["reason"]))),
        );
        // What a report calls unchecked, it does not claim to know.
        if outcome.ending == Ending::Worked && own("unchecked").is_empty() {
            let wrong = changes::differences(situation, &own("changes"), [before, after]);
            faults.extend((!wrong.is_empty()).then_some(Fault::WrongChanges));
            notes.extend(wrong);
        }
        if let Some(line) = line_with_secret(printed, &situation.secret()) {
            faults.insert(Fault::SecretShown);
            notes.push(format!("shown: {:.300}", line.trim()));
        }
        Self { faults, unrepeated: BTreeSet::new(), outcome, notes }
    }

    pub(super) fn agrees(&self) -> bool {
        self.faults.is_empty() && self.unrepeated.is_empty()
    }

    pub(super) fn may_be_a_race(&self) -> bool {
        self.faults.iter().any(|it| it.must_repeat())
    }

    /// With only those faults that need no second run, or that it has not cleared. It clears none
    /// by a better report on an apply that ends alike.
    pub(super) fn confirmed_by(mut self, again: Option<Self>) -> Self {
        let ending = self.outcome.ending;
        let stands = |fault: &Fault| {
            let ends_alike =
                |it: &Self| *fault != Fault::WrongChanges && it.outcome.ending == ending;
            !fault.must_repeat()
                || again.as_ref().is_none_or(|it| it.faults.contains(fault) || ends_alike(it))
        };
        (self.faults, self.unrepeated) = self.faults.into_iter().partition(stands);
        self
    }
}

impl Fault {
    /// A block, a loss or a leak is wrong if it is wrong once. A hang may be a slow machine.
    fn must_repeat(self) -> bool {
        matches!(self, Self::FalseWarning | Self::MissedFailure | Self::WrongChanges)
    }
}

impl fmt::Display for Judgement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.faults.iter().try_for_each(|it| writeln!(f, "  Fault: {it:?}"))?;
        self.unrepeated.iter().try_for_each(|it| writeln!(f, "  In one run of two: {it:?}"))?;
        self.notes.iter().try_for_each(|it| writeln!(f, "  check: {it}"))?;
        write!(f, "  apply: {}", self.outcome)
    }
}

fn alarm_faults(findings: &[&Value], ending: Ending, has_lost: bool) -> BTreeSet<Fault> {
    // That kubectl overwrites an object is no forecast.
    let is_remark = |it: &Value| it["rule"] == "already-exists" && it["status"] == "warning";
    let alarms = findings.iter().filter(|it| it["status"] != "repairable" && !is_remark(it));
    let (of_loss, of_failure): (Vec<&Value>, Vec<_>) =
        alarms.partition(|it| it["rule"] == "destroys-data");
    let blocks = |some: &[&Value]| some.iter().any(|it| it["status"] == "blocked");
    // An apply that fails may not get as far as the loss.
    let is_spared = !has_lost && ending != Ending::Failed;
    let is_false =
        (!of_failure.is_empty() && ending == Ending::Worked) || (!of_loss.is_empty() && is_spared);
    let is_false_block =
        (blocks(&of_failure) && ending < Ending::Down) || (blocks(&of_loss) && is_spared);
    let faults = [
        (Fault::FalseBlock, is_false_block),
        (Fault::FalseWarning, is_false && !is_false_block),
        (Fault::MissedFailure, ending > Ending::Unfinished && of_failure.is_empty()),
        (Fault::MissedLoss, has_lost && of_loss.is_empty()),
    ];
    faults.into_iter().filter_map(|(fault, holds)| holds.then_some(fault)).collect()
}

fn line_with_secret<'a>(printed: &'a str, secret: &str) -> Option<&'a str> {
    let part = &secret[..SECRET_PART];
    let forms = [part.into(), part.to_uppercase(), BASE64_STANDARD.encode(secret)];
    let at = forms.iter().find_map(|it| printed.find(&**it))?;
    printed[printed[..at].rfind('\n').map_or(0, |it| it + 1)..].lines().next()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_block_needs_a_failure_or_an_outage_and_a_warning_needs_less() {
        use Fault::*;
        for (rule, status, ending, has_lost, expected) in [
            ("would-hang", "blocked", Ending::Down, false, None),
            ("would-hang", "blocked", Ending::Stuck, false, Some(FalseBlock)),
            ("would-hang", "warning", Ending::Unfinished, false, None),
            ("would-hang", "warning", Ending::Worked, false, Some(FalseWarning)),
            ("would-hang", "warning", Ending::Failed, true, Some(MissedLoss)),
            ("destroys-data", "blocked", Ending::Worked, true, None),
            ("destroys-data", "blocked", Ending::Worked, false, Some(FalseBlock)),
            ("destroys-data", "warning", Ending::Failed, true, Some(MissedFailure)),
            ("already-exists", "repairable", Ending::Stranded, false, Some(MissedFailure)),
            ("already-exists", "warning", Ending::Worked, false, None),
        ] {
            let faults =
                alarm_faults(&[&json!({"rule": rule, "status": status})], ending, has_lost);
            assert_eq!(faults, BTreeSet::from_iter(expected), "{status} {rule}, {ending:?}");
        }
    }

    #[test]
    fn a_secret_is_found_in_part_and_encoded() {
        let found = |printed| line_with_secret(printed, "abcdefghijkl");
        assert_eq!(found("one\nkey: ABCDEFGH\nthree"), Some("key: ABCDEFGH"));
        assert_eq!(found("YWJjZGVmZ2hpamts"), Some("YWJjZGVmZ2hpamts"));
        assert_eq!(found("abcdefg"), None);
    }
}
