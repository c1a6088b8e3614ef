use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use preapply_core::Status;
use preapply_core::unstable::shell_word;
use preapply_engine::unstable::{
    Ledger, Observation, PlanFile, Run, Secrets, Stop, Terraform, examine, observe, write_private,
};

use super::approved::Approved;
use super::{Command, Ending, run_or_fail};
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
    remove_plan(options)?;
    if options.import_blocks.is_some() {
        let why = "--import-blocks is for check: repair writes the state itself";
        return Err(Error::Input(why.into()).into());
    }
    let policy = &options.policy()?;
    let mut module = super::open(options, ledger, Some(options.lock_timeout)).await?;
    let out =
        options.out.as_deref().map(|file| destination(&module.binary.dir, file)).transpose()?;
    let approved = Approved::follow(options, policy, &mut module).await?;
    let clusters = &Connections::new(options, Some(&module), secrets)?;
    let run = clusters.run_with(&module, policy, approved.as_ref().map(|approved| &approved.plan));

    let final_plan = match approved.as_ref().filter(|_| out.is_some()) {
        Some(approved) if needs_nothing(&run, ledger, approved).await? => {
            Some(Arc::new(approved.file.clone()) as PlanFile)
        }
        _ => {
            let seen = observe(&module, &[]).await?;
            if let Some(approved) = &approved {
                secrets.learn(&seen);
                approved.admit(&module, policy, &seen).await?;
            }
            let last = preapply_engine::unstable::repair(&run, ledger, seen).await?;
            if let Some(approved) = &approved {
                approved.admit_again(&module, &last).await?;
                ledger.open.extend(approved.warning().map(|it| it.finding));
            }
            last.file
        }
    };
    let mut ending = Ending::default();
    if let Some(((shown, out), file)) = options.out.as_ref().zip(out).zip(final_plan) {
        let copy = |to: &mut dyn io::Write| io::copy(&mut fs::File::open(&*file)?, to).map(drop);
        write_private(&out, copy).map_err(Error::io("save the plan as", &out))?;
        ledger.notes.push(saved_note(module.installation().command, &options.dir, shown));
        ending.plan_file = Some(out);
    }
    Ok(ending)
}

/// Removes the `--out` file, unless it is the approved plan: after a failure, a pipeline must find
/// nothing there to apply.
pub fn remove_plan(options: &Options) -> Result<(), Error> {
    let Some(name) = &options.out else { return Ok(()) };
    let out = options.dir.join(name);
    let real = |path: PathBuf| fs::canonicalize(path).ok();
    let approved = options.expect.as_ref().and_then(|file| real(options.dir.join(file)));
    if !out.is_file() || (approved.is_some() && approved == real(out.clone())) {
        return Ok(());
    }
    fs::remove_file(out).map_err(Error::io("remove the earlier plan", name))
}

fn saved_note(command: &str, dir: &Path, plan: &Path) -> String {
    let chdir = (dir != ".").then(|| format!(" -chdir={}", shell_word(dir.display())));
    let (chdir, plan) = (chdir.unwrap_or_default(), plan.display());
    let show = format!("{command}{chdir} show {}", shell_word(&plan));
    format!("The plan to apply is saved as {plan}. `{show}` prints it.")
}

/// Whether the approved plan can be applied as it is. The rules then judge that very plan.
async fn needs_nothing(
    run: &Run<'_, RootModule, Connections<'_>>,
    ledger: &mut Ledger,
    approved: &Approved,
) -> Result<bool, Stop> {
    let (state, config) = (run.terraform.pull().await?, run.terraform.config());
    // The rules read today's files, which must then still declare what the plan has.
    let mut declared = approved.plan.changes().filter(|(_, change)| !change.after.is_null());
    let stopped =
        ledger.journal.stopped_runs(state.lineage(), &run.terraform.installation().workspace);
    if !approved.is_current(&state)
        || declared.any(|(address, _)| config.resource(address).is_none())
        || stopped.is_ok_and(|runs| !runs.is_empty())
    {
        return Ok(false);
    }
    let seen = Observation::new(
        config,
        state,
        approved.plan.clone(),
        &run.terraform.installation().versions,
    )?;
    let work = examine(run, ledger, &seen).await?;
    let is_ready = !work.has(Status::Blocked) && !work.has(Status::Repairable);
    if is_ready {
        ledger.leave_open(work.proposals);
        ledger.end_with(&seen.plan);
    }
    Ok(is_ready)
}

/// Finds out before any write that the plan has somewhere to go.
fn destination(dir: &Path, file: &Path) -> Result<PathBuf, Error> {
    let path = dir.join(file);
    if path.is_dir() {
        return Err(Error::Input(format!("--out {} is a folder; name a file", file.display())));
    }
    tempfile::tempfile_in(path.parent().unwrap_or(dir))
        .map_err(Error::io("save the plan as", file))?;
    Ok(path)
}
