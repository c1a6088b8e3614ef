//! What the server's answers mean for the apply.

mod assessment;
pub(crate) mod cause;
mod chart;
mod custom;
pub(crate) mod earlier_changes;
pub(crate) mod helm_error;
pub(crate) mod judged;

use std::collections::HashSet;

use preapply_core::Unchecked;
use preapply_core::unstable::{Coverage, Verb, WORKLOADS};

use crate::snapshot::{Unread, all_at_once};
use crate::world::World;
use crate::writes::Writes;
use assessment::Assessment;
use cause::Cause;
use earlier_changes::EarlierChanges;
use judged::{Judged, Refusal, Verdict};

/// The writes of a plan, and the verdict on each address that makes any.
#[expect(missing_docs)]
pub struct Verdicts<'a> {
    pub all: Vec<Judged<'a>>,
    pub writes: &'a Writes<'a>,
    pub earlier_changes: EarlierChanges<'a>,
}

impl<'a> Verdicts<'a> {
    /// Weighs each answer against what else the apply does.
    pub fn new(world: &World<'a>, writes: &'a Writes<'a>) -> Result<Self, Unread> {
        let earlier_changes = EarlierChanges::new(world, writes);
        let all = all_at_once(world.tried_steps().map(|step| {
            let (earlier_changes, trial) = (&earlier_changes, world.trial(step)?);
            let verdict = Assessment { world, earlier_changes, step, trial }.verdict()?;
            Ok(Judged { step, trial, verdict })
        }))?;
        Ok(Self { all, writes, earlier_changes })
    }

    /// The refusals whose cause `is_wanted`.
    pub fn refused(
        &self,
        is_wanted: impl Fn(Cause) -> bool,
    ) -> impl Iterator<Item = (&Judged<'a>, &Refusal<'a>)> {
        self.all.iter().filter_map(move |judged| match &judged.verdict {
            Verdict::Refused(refusal) if is_wanted(refusal.cause) => Some((judged, refusal)),
            _ => None,
        })
    }

    /// How much of the plan is judged. What is not known of a write, and would be needed to list
    /// its changes or to follow its wait, leaves its address unchecked.
    pub fn coverage(&self) -> Coverage {
        let mut coverage = Coverage { checked: self.all.len(), unchecked: Vec::new() };
        coverage.doubt(self.all.iter().filter_map(|Judged { step, verdict, .. }| {
            let reason = match verdict {
                Verdict::Passed | Verdict::Refused(_) => return None,
                Verdict::Unchecked(reason) => reason,
                Verdict::Forbidden(_) => "this identity may not make the write",
            };
            Some(Unchecked::new(step.address.clone(), reason))
        }));
        let passed = self.all.iter().filter(|it| matches!(it.verdict, Verdict::Passed));
        let passed = HashSet::<_>::from_iter(passed.map(|it| &it.step.address));
        let writes = self.writes.iter().filter(|it| passed.contains(&it.step.address));
        coverage.doubt(writes.filter_map(|write| {
            let before = write.before.reason().filter(|_| write.step.verb == Verb::Updates);
            let has_pods = WORKLOADS.iter().any(|kind| write.step.is_kind(kind));
            let reason =
                before.or(write.after.reason().filter(|_| write.wait.is_some() || has_pods))?;
            Some(Unchecked::new(write.step.address.clone(), reason))
        }));
        coverage
    }
}
