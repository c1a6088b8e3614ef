//! `repair`: the steps, round after round, until there is no work.

use preapply_core::Status;

use crate::error::Stop;
use crate::examine::{examine_with, new_inquiry};
use crate::journal::Journal;
use crate::ledger::Ledger;
use crate::observe::{Observation, Source, observe};
use crate::perform::{Round, perform, withdraws};
use crate::ports::{Clusters, Terraform};
use crate::push::{MAX_RACES, outrun};
use crate::run::{MAX_ROUNDS, Run, unsettled};
use crate::stage::Stages;
use crate::verify::{recover, verify};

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

    let (mut lost_races, mut stages) = (0, Stages::default());
    let (mut rounds, mut inquiry) = (0, new_inquiry(run));
    while rounds < MAX_ROUNDS + MAX_RACES {
        let mut work = examine_with(run, &mut inquiry, ledger, &seen).await?;
        let stays_in_state =
            work.proposals.iter().all(|it| it.repairs.is_empty() || it.edits_only_state());
        if stays_in_state && !stages.is_open() {
            inquiry.keep_only_trials();
        } else {
            inquiry = new_inquiry(run);
        }
        // Only the state can be rolled back, so any other work waits for a plan of today.
        if seen.source != Source::Planned && !stays_in_state {
            seen = observe(run.terraform, &[]).await?;
            continue;
        }
        // All or nothing: half a repair would change the state for an apply that cannot run.
        let is_blocked = work.has(Status::Blocked) && !withdraws(&work);
        if let Some(stage) = work.stage.take().filter(|_| !withdraws(&work)) {
            let whole = std::mem::replace(&mut seen, stage);
            stages.enter(ledger, whole, work.proposals)?;
            continue;
        } else if stages.is_open() && !is_blocked && !work.has(Status::Repairable) {
            let outer = stages.apply(run, ledger, &seen).await?;
            seen = observe(run.terraform, &outer).await?;
            ledger.open.clear();
            continue;
        }
        // No stage is gone through twice, so only the other rounds need counting.
        rounds += 1;
        if is_blocked || !work.has(Status::Repairable) {
            ledger.leave_open(stages.waiting().chain(work.proposals));
            if is_blocked {
                ledger.stop_at(&seen.plan);
                return Err(Stop::Blocked(Vec::new()));
            }
            ledger.end_with(&seen.plan);
            stopped.iter_mut().chain([&mut ledger.journal]).try_for_each(Journal::finish)?;
            return Ok(seen);
        }
        if perform(run, ledger, &seen, work).await? == Round::Overtaken {
            tracing::info!("someone else got there first; starting again");
            lost_races += 1;
            if lost_races == MAX_RACES {
                return Err(outrun());
            }
        }
        // Only the plan is needed from here on, and a state can be large.
        let Observation { plan: before, stage, .. } = { seen };
        seen = observe(run.terraform, &stage).await?;
        ledger.open.clear();
        verify(run, ledger, &before, &seen).await?;
    }
    Err(unsettled().into())
}
