//! The counts of a run, and the bounds that they must keep.

use std::collections::BTreeMap;

use super::judge::{Fault, Judgement};
use super::outcome::Ending;
use crate::table::table;

#[derive(Default)]
pub(super) struct Tally {
    situations: usize,
    failures: usize,
    losses: usize,
    worked: usize,
    faults: BTreeMap<Fault, usize>,
    unrepeated: usize,
}

impl Tally {
    pub(super) fn add(&mut self, judgement: &Judgement) {
        let Judgement { faults, unrepeated, outcome, .. } = judgement;
        let has_failed =
            outcome.ending > Ending::Unfinished && !unrepeated.contains(&Fault::MissedFailure);
        self.situations += 1;
        self.failures += usize::from(has_failed);
        self.losses += usize::from(!outcome.lost.is_empty());
        self.worked += usize::from(outcome.ending == Ending::Worked);
        self.unrepeated += usize::from(!unrepeated.is_empty());
        faults.iter().for_each(|fault| *self.faults.entry(*fault).or_default() += 1);
    }

    pub(super) fn is_within_bounds(&self) -> bool {
        let never = [Fault::FalseBlock, Fault::MissedLoss, Fault::WrongChanges, Fault::SecretShown];
        never.into_iter().all(|it| self.count(it) == 0)
            && self.count(Fault::FalseWarning) * 100 <= self.situations
            && self.count(Fault::MissedFailure) * 20 <= self.failures
    }

    pub(super) fn table(&self) -> String {
        let Self { situations, failures, losses, worked, unrepeated, .. } = *self;
        let rows = [
            ("False blocks", self.count(Fault::FalseBlock), situations, "situations", "0"),
            ("False warnings", self.count(Fault::FalseWarning), situations, "situations", "1%"),
            ("Failures not foretold", self.count(Fault::MissedFailure), failures, "failures", "5%"),
            ("Losses not foretold", self.count(Fault::MissedLoss), losses, "losses", "0"),
            ("Wrong lists of changes", self.count(Fault::WrongChanges), worked, "that worked", "0"),
            ("Secrets shown", self.count(Fault::SecretShown), situations, "situations", "0"),
            ("Disagreements that did not repeat", unrepeated, situations, "situations", ""),
        ];
        let row = |(what, count, all, of, bound): (&str, usize, usize, &str, &str)| {
            [what.into(), count.to_string(), format!("{all} {of}"), bound.into()]
        };
        table(["", "Count", "Of", "At most"], rows.map(row))
    }

    fn count(&self, fault: Fault) -> usize {
        self.faults.get(&fault).copied().unwrap_or_default()
    }
}
