//! `repair`: the steps, round after round, until there is no work.

use preapply_core::unstable::Proposal;
use preapply_core::{Finding, Status};

use crate::applying::apply_plan;
use crate::error::{Error, Stop};
use crate::examine::{examine_with, new_inquiry};
use crate::inquiry::Inquiry;
use crate::journal::{Journal, Standing};
use crate::ledger::Ledger;
use crate::observation::{Observation, Source};
use crate::observe::observe;
use crate::perform::{Round, perform, withdraws};
use crate::ports::{Approver, Clusters, Proposed, Question, Terraform};
use crate::push::{MAX_RACES, too_many_races};
use crate::run::{MAX_ROUNDS, Run, unsettled};
use crate::stage::Stages;
use crate::verify::{recover, verify};
use crate::worklist::Worklist;

const NO_UNDO: &str = "`preapply undo` does not take back what the first stage applied.";

/// What lasts from one round to the next.
pub(crate) struct Rounds {
    pub(crate) stages: Stages,
    /// The runs that this one goes on from.
    stopped: Vec<Journal>,
    /// No stage is gone through twice, so only the rounds that perform need counting.
    performed: usize,
    lost_races: usize,
}

/// A plan that needs no more repair: that of the innermost stage, or else the whole.
pub(crate) struct Settled<'a, C> {
    pub(crate) seen: Observation,
    /// All that was asked to judge it.
    pub(crate) inquiry: Inquiry<'a, C>,
    /// Its warnings.
    pub(crate) findings: Vec<Finding>,
}

/// `repair` has its consent from its flags.
struct Flags;

/// Repairs from what is `seen` on. Returns the plan to apply, and the state that it is of.
pub async fn repair<T: Terraform, C: Clusters>(
    run: &Run<'_, T, C>,
    ledger: &mut Ledger,
    mut seen: Observation,
) -> Result<Observation, Stop> {
    let mut rounds = Rounds::start(run, &Flags, ledger, &mut seen).await?;
    loop {
        let Settled { seen: plan, mut inquiry, .. } =
            rounds.settle(run, None::<&Flags>, ledger, seen).await?;
        if rounds.stages.depth() == 0 {
            return Ok(plan);
        } else if rounds.stages.is_due(run, ledger, &plan)? {
            tracing::info!("applying the first stage");
            let applied = apply_plan(run, &mut inquiry, ledger, &plan, false).await?;
            if !ledger.notes.iter().any(|note| note == NO_UNDO) {
                ledger.notes.push(NO_UNDO.into());
            }
            if let Some(failure) = applied.end? {
                let command = run.terraform.installation().command;
                return Err(Error::Terraform(format!(
                    "`{command} apply` failed:\n{}",
                    failure.output
                ))
                .into());
            }
        }
        seen = rounds.stages.leave(run, ledger).await?;
    }
}

impl Rounds {
    /// Deals with what stopped runs have left, which may change what is `seen`.
    pub(crate) async fn start<T: Terraform, C: Clusters>(
        run: &Run<'_, T, C>,
        approver: &impl Approver,
        ledger: &mut Ledger,
        seen: &mut Observation,
    ) -> Result<Self, Stop> {
        run.secrets.learn(seen);
        let workspace = &run.terraform.installation().workspace;
        let stopped = ledger.journal.stopped_runs(seen.state.lineage(), workspace);
        let mut stopped =
            stopped.inspect_err(|error| tracing::warn!("{error}")).unwrap_or_default();
        if stopped.iter().any(|it| it.writes(Standing::is_unverified).next().is_some()) {
            approver.admit(Question::Recovery).await?;
        }
        if recover(run, ledger, &mut stopped, seen).await? {
            *seen = observe(run.terraform, &[]).await?;
        }
        ledger.journal.continues(stopped.first());
        Ok(Self { stages: Stages::default(), stopped, performed: 0, lost_races: 0 })
    }

    /// Goes round until there is a plan to apply. The `approver`, if any, is asked before each write.
    pub(crate) async fn settle<'a, T: Terraform, C: Clusters>(
        &mut self,
        run: &Run<'a, T, C>,
        approver: Option<&impl Approver>,
        ledger: &mut Ledger,
        mut seen: Observation,
    ) -> Result<Settled<'a, C>, Stop> {
        let mut inquiry = new_inquiry(run);
        loop {
            let mut work = examine_with(run, &mut inquiry, ledger, &seen).await?;
            let stays_in_state =
                work.proposals.iter().all(|it| it.repairs.is_empty() || it.edits_only_state());
            // Only the state can be rolled back, so any other work waits for a plan of today.
            if seen.source != Source::Planned && !stays_in_state {
                (seen, inquiry) = (observe(run.terraform, &[]).await?, new_inquiry(run));
                continue;
            }
            let findings = Vec::from_iter(work.proposals.iter().map(|it| it.finding.clone()));
            let stage = work.stage.take().filter(|_| !withdraws(&work));
            if stage.is_none() && !withdraws(&work) {
                // All or nothing: half a repair would change the state for an apply that cannot run.
                if work.has(Status::Blocked) {
                    ledger.stop_at(&seen.plan);
                    return Err(ledger.block_on(self.stages.waiting().chain(work.proposals)));
                } else if !work.has(Status::Repairable) {
                    self.conclude(ledger, &seen, work.proposals)?;
                    return Ok(Settled { seen, inquiry, findings });
                }
            }

            if let Some(approver) = approver {
                // Of a plan that fails, only its first stage can be shown.
                let shown = stage.as_ref().filter(|_| seen.plan.failure.is_some()).unwrap_or(&seen);
                approver.admit(question(run, ledger, shown, findings)).await?;
            }
            if stays_in_state && self.stages.depth() == 0 {
                inquiry.keep_only_trials();
            } else {
                inquiry = new_inquiry(run);
            }
            seen = match stage {
                Some(stage) => self.stages.enter(ledger, seen, work.proposals).map(|()| stage)?,
                None => self.perform(run, ledger, seen, work).await?,
            };
        }
    }

    /// Ends the repair, unless the plan that is `seen` is only that of a stage.
    fn conclude(
        &mut self,
        ledger: &mut Ledger,
        seen: &Observation,
        warnings: Vec<Proposal>,
    ) -> Result<(), Error> {
        if self.stages.depth() > 0 {
            return Ok(());
        }
        ledger.leave_open(warnings);
        ledger.end_with(&seen.plan);
        self.stopped.iter_mut().chain([&mut ledger.journal]).try_for_each(Journal::finish)
    }

    /// Returns what is seen after the work, once that is verified.
    async fn perform<T: Terraform, C: Clusters>(
        &mut self,
        run: &Run<'_, T, C>,
        ledger: &mut Ledger,
        seen: Observation,
        work: Worklist,
    ) -> Result<Observation, Stop> {
        if perform(run, ledger, &seen, work).await? == Round::Overtaken {
            tracing::info!("someone else got there first; starting again");
            self.lost_races += 1;
            if self.lost_races == MAX_RACES {
                return Err(too_many_races());
            }
        }
        // Only the plan is needed from here on, and a state can be large.
        let Observation { plan: before, stage, .. } = { seen };
        let after = observe(run.terraform, &stage).await?;
        ledger.open.clear();
        verify(run, ledger, &before, &after).await?;
        self.performed += 1;
        if self.performed < MAX_ROUNDS + MAX_RACES { Ok(after) } else { Err(unsettled().into()) }
    }
}

/// Whether to go on with the plan that is `seen`.
pub(crate) fn question<'s, T, C>(
    run: &Run<'_, T, C>,
    ledger: &Ledger,
    seen: &'s Observation,
    mut findings: Vec<Finding>,
) -> Question<'s> {
    let (names, mut changes) = (run.secrets.names(), ledger.changes.clone());
    findings.iter_mut().for_each(|it| names.hide_in(it));
    changes.iter_mut().for_each(|it| names.hide_in_change(it));
    let needs_repair = findings.iter().any(|it| it.status == Status::Repairable);
    Question::Plan(Proposed { seen, needs_repair, findings, changes })
}

impl Approver for Flags {
    type Sources = ();

    async fn admit(&self, _: Question<'_>) -> Result<(), Stop> {
        Ok(())
    }

    fn sources(&self, _: &Observation) -> Result<(), Stop> {
        Ok(())
    }

    async fn hold_to(&self, (): &(), _: &Observation) -> Result<(), Stop> {
        Ok(())
    }
}
