use preapply_core::Status;
use preapply_engine::unstable::{
    Ledger, Observation, Run, Secrets, Stop, Terraform, examine, observe,
};

use super::approved::Approved;
use super::{Command, Ending, outputs, run_or_fail};
use crate::system::{Connections, RootModule};
use crate::{Error, Options, Report};

/// Waits, repairs and verifies, so that the next apply works. A second run writes nothing.
///
/// It is part of the apply, and belongs after any approval: if the change were abandoned, the old
/// configuration would destroy what this has adopted or renamed.
///
/// An error may come after a write. [`run`](crate::run) reports both.
pub async fn repair(options: &Options) -> Result<Report, Error> {
    run_or_fail(options, Command::Repair).await
}

pub(super) async fn run(
    options: &Options,
    ledger: &mut Ledger,
    secrets: &Secrets,
) -> Result<Ending, Stop> {
    if options.plan.is_some() {
        return Err(Error::Input(
            "--plan is for check: a repair would make that plan stale, so pass it with --expect"
                .into(),
        )
        .into());
    } else if options.import_blocks.is_some() {
        let why = "--import-blocks is for check: repair writes the state itself";
        return Err(Error::Input(why.into()).into());
    }
    let policy = &options.policy()?;
    let mut module = super::open(options, ledger, Some(options.lock_timeout)).await?;
    let has_own_arguments = module.binary.args.shapes_the_plan();
    let approved = Approved::follow(options, policy, &mut module).await?;
    let clusters = &Connections::new(options, Some(&module), secrets)?;
    let run =
        clusters.run_with(&module, policy, approved.as_ref().map(|approved| &approved.saved.plan));

    let saved = match &approved {
        Some(approved) if options.out.is_some() => still_current(&run, ledger, approved).await?,
        _ => None,
    };
    // With the same files and arguments, the approved plan spares a first one.
    let is_same = !has_own_arguments
        && approved.as_ref().is_some_and(|it| {
            module.binary.edited_since(&it.saved.basis).is_some_and(|it| it.is_empty())
        });
    let seen = match saved {
        Some(seen) if is_same => seen,
        Some(seen) if needs_nothing(&run, ledger, &seen).await? => {
            return end(options, ledger, seen);
        }
        _ => {
            let seen = observe(&module, &[]).await?;
            if let Some(approved) = &approved {
                secrets.learn(&seen);
                approved.admit(&module, policy, &seen).await?;
            }
            seen
        }
    };
    let last = preapply_engine::unstable::repair(&run, ledger, seen).await?;
    if let Some(approved) = &approved {
        approved.admit_again(&module, &last).await?;
        ledger.open.extend(approved.warning().map(|it| it.finding));
    }
    end(options, ledger, last)
}

fn end(options: &Options, ledger: &mut Ledger, last: Observation) -> Result<Ending, Stop> {
    Ok(Ending { plan_file: outputs::save_plan(options, ledger, last.file)?, ..Ending::default() })
}

/// The approved plan, if Terraform would still apply it.
async fn still_current(
    run: &Run<'_, RootModule, Connections<'_>>,
    ledger: &mut Ledger,
    Approved { saved }: &Approved,
) -> Result<Option<Observation>, Stop> {
    let (state, config) = (run.terraform.pull().await?, run.terraform.config());
    // The rules read today's files, which must then still declare what the plan has.
    let mut declared = saved.plan.changes().filter(|(_, change)| !change.after.is_null());
    let stopped =
        ledger.journal.stopped_runs(state.lineage(), &run.terraform.installation().workspace);
    if !saved.is_current(&state)
        || declared.any(|(address, _)| config.resource(address).is_none())
        || stopped.is_ok_and(|runs| !runs.is_empty())
    {
        return Ok(None);
    }
    Ok(Some(saved.observation(run.terraform, state)?))
}

/// Whether the plan that is `seen` can be applied as it is.
async fn needs_nothing(
    run: &Run<'_, RootModule, Connections<'_>>,
    ledger: &mut Ledger,
    seen: &Observation,
) -> Result<bool, Stop> {
    let work = examine(run, ledger, seen).await?;
    let is_ready = !work.has(Status::Blocked) && !work.has(Status::Repairable);
    if is_ready {
        ledger.leave_open(work.proposals);
        ledger.end_with(&seen.plan);
    }
    Ok(is_ready)
}
