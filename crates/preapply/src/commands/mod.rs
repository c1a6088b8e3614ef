//! The commands, one file each, and the one way in which they all end.

mod adopt;
mod approved;
mod check;
mod given_plan;
mod import_blocks;
mod local_state;
mod outputs;
mod repair;
mod saved;
mod state_file;
mod undo;
mod wait;

use std::path::PathBuf;
use std::time::Duration;

use preapply_core::Address;
use preapply_engine::unstable::{Ledger, RunSummary, Secrets, Stop};
use preapply_report::unstable::{Contents, Exception};

use crate::system::RootModule;
use crate::{Error, Options, Report};

pub use adopt::adopt;
pub use check::check;
pub use outputs::{remove_plan, write_reports};
pub use repair::repair;
pub use state_file::adopt_into_file;
pub use undo::undo;
pub use wait::{Wait, wait};

use crate::exceptions;

/// What [`run`] is to do. Each is the function of the same name.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Command {
    /// [`check`].
    Check,
    /// [`repair`].
    Repair,
    /// [`wait`].
    Wait(Wait),
    /// [`adopt`], with the address and the id.
    Adopt(Address, String),
    /// [`adopt_into_file`], with the file, the address and the id.
    AdoptIntoFile(PathBuf, Address, String),
    /// [`undo`], of the run with this number or else of the last one.
    Undo(Option<u64>),
}

/// What a command that has come to its end adds to the ledger's account.
#[derive(Default)]
struct Ending {
    /// What to say when nothing is wrong, if not the usual.
    all_clear: Option<String>,
    plan_file: Option<PathBuf>,
    exceptions: Vec<Exception>,
}

/// Runs a command, and reports however it ends. After an error the report has
/// [`error`](Report::error), and all that was written by then.
pub async fn run(options: &Options, command: &Command) -> Report {
    let (ending, summary) = attempt(options, command).await;
    ending.report(summary, options).0
}

/// Runs a command for a caller who wants its error typed. What was written before that is logged.
async fn run_or_fail(options: &Options, command: Command) -> Result<Report, Error> {
    let (ending, summary) = attempt(options, &command).await;
    if summary.error.is_some() {
        summary.writes.iter().chain(&summary.notes).for_each(|line| tracing::warn!("{line}"));
    }
    let (report, error) = ending.report(summary, options);
    error.map_or(Ok(report), Err)
}

/// With no `lock_timeout`, nothing takes the state lock.
async fn open(
    options: &Options,
    ledger: &mut Ledger,
    lock_timeout: Option<Duration>,
) -> Result<RootModule, Stop> {
    let module = RootModule::open(options, lock_timeout).await?;
    ledger.is_opentofu = module.binary.engine.is_opentofu;
    Ok(module)
}

async fn attempt(options: &Options, command: &Command) -> (Ending, RunSummary) {
    let (mut ledger, secrets) = (Ledger::new(&options.dir), &Secrets::default());
    let mut exceptions = Vec::new();
    let end = async {
        outputs::prepare(options)?;
        let joined;
        let options = match command {
            Command::Check | Command::Repair => {
                (joined, exceptions) = exceptions::gather(options)?;
                &joined
            }
            _ => options,
        };
        dispatch(options, command, &mut ledger, secrets).await
    };
    let (ending, end) = match end.await {
        Ok(ending) => (ending, Ok(())),
        Err(stop) => (Ending::default(), Err(stop)),
    };
    (Ending { exceptions, ..ending }, ledger.close(end, secrets))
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
        Command::Wait(what) => wait::run(options, ledger, what).await,
        Command::Adopt(address, id) => adopt::run(options, ledger, secrets, address, id).await,
        Command::AdoptIntoFile(file, address, id) => {
            state_file::run(options, ledger, secrets, file, address, id).await
        }
        Command::Undo(number) => undo::run(options, ledger, secrets, *number).await,
    }
}

impl Ending {
    fn report(self, summary: RunSummary, options: &Options) -> (Report, Option<Error>) {
        let Self { all_clear, plan_file, mut exceptions } = self;
        exceptions.iter_mut().for_each(|it| exceptions::weigh(it, &summary));
        let contents = Contents {
            findings: summary.findings,
            writes: summary.writes,
            notes: summary.notes,
            coverage: summary.coverage,
            changes: summary.changes,
            plan: summary.plan,
            all_clear,
            exceptions,
            error: summary.error.as_ref().map(Error::to_string),
            caller: options.caller(summary.is_opentofu),
        };
        let mut report = contents.into_report(&options.dir);
        (report.plan_file, report.has_changes) = (plan_file, summary.has_changes);
        let unwritten = write_reports(options, &mut report);
        (report, summary.error.or(unwritten))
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
            ..Options::default()
        };
        let address = "kubernetes_service_account.a".parse().unwrap();
        let all = async move {
            [
                check(&options).await,
                repair(&options).await,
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
