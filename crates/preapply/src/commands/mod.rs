//! The commands, one file each, and the one way in which they all end.

mod adopt;
mod apply;
mod check;
mod ending;
mod import_blocks;
mod local_state;
mod outputs;
mod repair;
mod state_file;
mod undo;
mod wait;

use std::path::{Path, PathBuf};

use preapply_core::Address;
use preapply_engine::unstable::{Application, Ledger, Secrets, Stop};

use crate::{Error, Options, PlanTotals, Report, exceptions};
use ending::Ending;
pub use outputs::{prepare as prepare_outputs, remove_plan, write_reports};
pub use wait::Wait;

/// What [`run`] is to do. Each is the function of the same name.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Command {
    /// [`check`].
    Check,
    /// [`repair`].
    Repair,
    /// [`apply`].
    Apply,
    /// [`wait`].
    Wait(Wait),
    /// [`adopt`], with the address and the id.
    Adopt(Address, String),
    /// [`adopt_into_file`], with the file, the address and the id.
    AdoptIntoFile(PathBuf, Address, String),
    /// [`undo`], of the run with this number or else of the last one.
    Undo(Option<u64>),
}

/// Reports what [`repair`] would do. It writes to neither the state nor the
/// cluster, where it makes only dry runs, and asks for no lock.
pub async fn check(options: &Options) -> Result<Report, Error> {
    run_or_fail(options, Command::Check).await
}

/// Waits, repairs and verifies, so that the next apply works. A second run writes nothing.
///
/// It is part of the apply, and belongs after any approval: if the change were abandoned, the old
/// configuration would destroy what this has adopted or renamed.
///
/// An error may come after a write. [`run`] reports both.
pub async fn repair(options: &Options) -> Result<Report, Error> {
    run_or_fail(options, Command::Repair).await
}

/// Repairs, applies the plan that it has judged, and watches the objects meanwhile. It applies a first
/// stage where one is needed, and tries again where that is safe.
///
/// It needs [`Options::auto_approve`] or [`Options::expect`], and never prompts. A step that fails is no
/// error: the report's outcome is [`Failed`](crate::Outcome::Failed), with a finding for each.
/// Terraform's output is logged line by line, with the target `preapply::terraform`.
pub async fn apply(options: &Options) -> Result<Report, Error> {
    run_or_fail(options, Command::Apply).await
}

/// Waits until each namespace is Active and has its account. It runs no Terraform, and finds the
/// cluster as kubectl does.
pub async fn wait(options: &Options, wait: &Wait) -> Result<Report, Error> {
    run_or_fail(options, Command::Wait(wait.clone())).await
}

/// Puts one live object or Helm release into state at `address`, where `terraform import` fails.
///
/// `id` is as for `terraform import`. Naming the address is consent, even for an object that has
/// another owner. The configuration must declare that object at that address.
pub async fn adopt(options: &Options, address: &Address, id: &str) -> Result<Report, Error> {
    run_or_fail(options, Command::Adopt(address.clone(), id.into())).await
}

/// Puts the service account `id` (`namespace/name`) into the state in `file`, at `address`.
///
/// It runs no Terraform. The cluster is the one that an empty provider block would use, unless
/// the options name another. `file` is relative to [`Options::dir`], and is left as UTF-8.
pub async fn adopt_into_file(
    options: &Options,
    file: &Path,
    address: &Address,
    id: &str,
) -> Result<Report, Error> {
    run_or_fail(options, Command::AdoptIntoFile(file.into(), address.clone(), id.into())).await
}

/// Takes back the last repair's edits to this state, with those of any stopped runs that it
/// finished, and keeps whatever else has been written since.
///
/// It is blocked if one of the edited entries has changed or moved, or if an entry that it would
/// restore names an object that another holds by now. Entries of objects that were
/// created ahead stay, because the objects do. [`Command::Undo`] reaches earlier repairs.
pub async fn undo(options: &Options) -> Result<Report, Error> {
    run_or_fail(options, Command::Undo(None)).await
}

/// Runs a command, and reports however it ends. After an error the report has
/// [`error`](Report::error), and all that was written by then.
pub async fn run(options: &Options, command: &Command) -> Report {
    attempt(options, command).await.0
}

/// Runs a command for a caller who wants its error typed. What was written before that is logged.
async fn run_or_fail(options: &Options, command: Command) -> Result<Report, Error> {
    let (report, error) = attempt(options, &command).await;
    if error.is_some() {
        report.writes.iter().chain(&report.notes).for_each(|line| tracing::warn!("{line}"));
    }
    error.map_or(Ok(report), Err)
}

/// Runs a command to whichever end, and writes the files of its report.
async fn attempt(options: &Options, command: &Command) -> (Report, Option<Error>) {
    let (mut ledger, secrets) = (Ledger::new(&options.dir), &Secrets::default());
    let mut exceptions = Vec::new();
    let end = async {
        outputs::prepare(options)?;
        let mut options = options.clone();
        if matches!(command, Command::Check | Command::Repair | Command::Apply) {
            (options, exceptions) = exceptions::gather(&options)?;
        }
        options.apply_first |= matches!(command, Command::Apply);
        dispatch(&options, command, &mut ledger, secrets).await
    };
    let mut report = Report::default();
    let end = end.await.map(|ending| match ending {
        Ending::Usual => {}
        Ending::Saved(file) => report.plan_file = Some(file),
        Ending::AllClear(sentence) => report.all_clear = Some(sentence),
    });
    let summary = ledger.close(end, secrets);
    exceptions.iter_mut().for_each(|it| exceptions::weigh(it, &summary));

    (report.findings, report.changes) = (summary.findings, summary.changes);
    (report.writes, report.notes, report.exceptions) = (summary.writes, summary.notes, exceptions);
    (report.checked, report.unchecked) = (summary.coverage.checked, summary.coverage.unchecked);
    report.plan = summary.plan.as_ref().and_then(PlanTotals::of);
    report.has_changes = summary.has_changes;
    report.attempts = matches!(command, Command::Apply).then_some(summary.attempts);
    report.is_applied = summary.application == Application::Finished;
    report.error = summary.error.as_ref().map(Error::to_string);
    let mut report = report.for_caller(options.caller(summary.is_opentofu), &options.dir);
    let unwritten = write_reports(options, &mut report);
    (report, summary.error.or(unwritten))
}

async fn dispatch(
    options: &Options,
    command: &Command,
    ledger: &mut Ledger,
    secrets: &Secrets,
) -> Result<Ending, Stop> {
    match command {
        Command::Check => check::run(options, ledger, secrets).await,
        Command::Repair => repair::run(options, ledger, secrets).await,
        Command::Apply => apply::run(options, ledger, secrets).await,
        Command::Wait(what) => wait::run(options, ledger, what).await,
        Command::Adopt(address, id) => adopt::run(options, ledger, secrets, address, id).await,
        Command::AdoptIntoFile(file, address, id) => {
            state_file::run(options, ledger, secrets, file, address, id).await
        }
        Command::Undo(number) => undo::run(options, ledger, secrets, *number).await,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Callers may spawn these, so that each future is `Send` is part of the API.
    #[tokio::test]
    async fn every_command_can_be_spawned_and_names_a_missing_folder() {
        let options = Options {
            dir: "no-such-folder".into(),
            kubeconfig: Some("no-such-folder/config".into()),
            auto_approve: true,
            ..Options::default()
        };
        let address = "kubernetes_service_account.a".parse().unwrap();
        let all = async move {
            [
                check(&options).await,
                repair(&options).await,
                apply(&options).await,
                undo(&options).await,
                wait(&options, &Wait::default()).await,
                adopt(&options, &address, "a/b").await,
                adopt_into_file(&options, "no-such-folder/state".as_ref(), &address, "a/b").await,
            ]
        };
        for result in tokio::spawn(all).await.unwrap() {
            let message = result.unwrap_err().to_string();
            assert!(message.contains("no-such-folder"), "{message}");
        }
    }
}
