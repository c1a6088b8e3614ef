//! `repair`: the steps, round after round, until there is no work.

use preapply_core::Status;
use preapply_core::unstable::Proposal;

use crate::error::Stop;
use crate::examine::{examine_with, new_inquiry};
use crate::inquiry::Inquiry;
use crate::journal::Journal;
use crate::ledger::Ledger;
use crate::observation::{Observation, Source};
use crate::observe::observe;
use crate::perform::{Round, perform, withdraws};
use crate::ports::{Clusters, Terraform};
use crate::push::{MAX_RACES, too_many_races};
use crate::run::{MAX_ROUNDS, Run, unsettled};
use crate::stage::Stages;
use crate::verify::{recover, verify};
use crate::worklist::Worklist;

/// What one round's worklist calls for.
enum Next {
    /// Only the state can be rolled back, so any other work waits for a plan of today.
    Replan,
    /// Narrow the run to the first stage that has this plan.
    EnterStage(Box<Observation>, Vec<Proposal>),
    /// The innermost stage needs no more repair.
    ApplyStage,
    Perform(Box<Worklist>),
    /// All or nothing: half a repair would change the state for an apply that cannot run.
    Blocked(Vec<Proposal>),
    Ready(Vec<Proposal>),
}

/// What lasts from one round to the next.
struct Rounds<'a, T, C> {
    run: &'a Run<'a, T, C>,
    inquiry: Inquiry<'a, C>,
    stages: Stages,
    /// No stage is gone through twice, so only the rounds that perform need counting.
    performed: usize,
    lost_races: usize,
}

/// Repairs from what is `seen` on. Returns the plan to apply, and the state that it is of.
pub async fn repair<T: Terraform, C: Clusters>(
    run: &Run<'_, T, C>,
    ledger: &mut Ledger,
    mut seen: Observation,
) -> Result<Observation, Stop> {
    run.secrets.learn(&seen);
    let workspace = &run.terraform.installation().workspace;
    let stopped = ledger.journal.stopped_runs(seen.state.lineage(), workspace);
    let mut stopped = stopped.inspect_err(|error| tracing::warn!("{error}")).unwrap_or_default();
    if recover(run, ledger, &mut stopped, &seen).await? {
        seen = observe(run.terraform, &[]).await?;
    }
    ledger.journal.continues(stopped.first());

    let (inquiry, stages) = (new_inquiry(run), Stages::default());
    let mut rounds = Rounds { run, inquiry, stages, performed: 0, lost_races: 0 };
    loop {
        seen = match rounds.examine(ledger, &seen).await? {
            Next::Replan => observe(run.terraform, &[]).await?,
            Next::EnterStage(stage, proposals) => {
                rounds.stages.enter(ledger, seen, proposals)?;
                *stage
            }
            Next::ApplyStage => {
                let outer = rounds.stages.apply(run, ledger, &seen).await?;
                observe(run.terraform, &outer).await.inspect(|_| ledger.open.clear())?
            }
            Next::Perform(work) => rounds.perform(ledger, seen, *work).await?,
            Next::Blocked(proposals) => {
                ledger.stop_at(&seen.plan);
                return Err(ledger.block_on(rounds.stages.waiting().chain(proposals)));
            }
            Next::Ready(proposals) => {
                ledger.leave_open(proposals);
                ledger.end_with(&seen.plan);
                stopped.iter_mut().chain([&mut ledger.journal]).try_for_each(Journal::finish)?;
                return Ok(seen);
            }
        };
    }
}

impl<T: Terraform, C: Clusters> Rounds<'_, T, C> {
    async fn examine(&mut self, ledger: &mut Ledger, seen: &Observation) -> Result<Next, Stop> {
        let mut work = examine_with(self.run, &mut self.inquiry, ledger, seen).await?;
        let stays_in_state =
            work.proposals.iter().all(|it| it.repairs.is_empty() || it.edits_only_state());
        if stays_in_state && !self.stages.is_open() {
            self.inquiry.keep_only_trials();
        } else {
            self.inquiry = new_inquiry(self.run);
        }
        Ok(match work.stage.take() {
            _ if seen.source != Source::Planned && !stays_in_state => Next::Replan,
            _ if withdraws(&work) => Next::Perform(work.into()),
            Some(stage) => Next::EnterStage(stage.into(), work.proposals),
            None if work.has(Status::Blocked) => Next::Blocked(work.proposals),
            None if work.has(Status::Repairable) => Next::Perform(work.into()),
            None if self.stages.is_open() => Next::ApplyStage,
            None => Next::Ready(work.proposals),
        })
    }

    /// Returns what is seen after the work, once that is verified.
    async fn perform(
        &mut self,
        ledger: &mut Ledger,
        seen: Observation,
        work: Worklist,
    ) -> Result<Observation, Stop> {
        if perform(self.run, ledger, &seen, work).await? == Round::Overtaken {
            tracing::info!("someone else got there first; starting again");
            self.lost_races += 1;
            if self.lost_races == MAX_RACES {
                return Err(too_many_races());
            }
        }
        // Only the plan is needed from here on, and a state can be large.
        let Observation { plan: before, stage, .. } = { seen };
        let after = observe(self.run.terraform, &stage).await?;
        ledger.open.clear();
        verify(self.run, ledger, &before, &after).await?;
        self.performed += 1;
        if self.performed < MAX_ROUNDS + MAX_RACES { Ok(after) } else { Err(unsettled().into()) }
    }
}
