use preapply_core::Status;
use preapply_core::unstable::Policy;
use preapply_engine::unstable::{Ledger, Secrets, Stop, examine, observe_at_once};

use super::approved::Approved;
use super::import_blocks::ImportBlocks;
use super::{Command, Ending, outputs, run_or_fail};
use crate::commands::given_plan::observe_saved;
use crate::system::Connections;
use crate::{Error, Options, Report};

/// Reports what [`repair`](crate::repair) would do. It writes to neither the state nor the
/// cluster, where it makes only dry runs, and asks for no lock.
pub async fn check(options: &Options) -> Result<Report, Error> {
    run_or_fail(options, Command::Check).await
}

pub(super) async fn run(
    options: &Options,
    ledger: &mut Ledger,
    secrets: &Secrets,
) -> Result<Ending, Stop> {
    let policy = &Policy { is_check: true, ..options.policy()? };
    let mut module = super::open(options, ledger, None).await?;
    let given = match &options.plan {
        Some(name) => Some(observe_saved(name, &mut module, ledger).await?),
        None => None,
    };
    let approved = Approved::follow(options, policy, &mut module).await?;
    let blocks = options
        .import_blocks
        .as_ref()
        .map(|file| ImportBlocks::open(file, &module.binary))
        .transpose()?;
    let clusters = &Connections::new(options, Some(&module), secrets)?;
    let run =
        clusters.run_with(&module, policy, approved.as_ref().map(|approved| &approved.saved.plan));

    let (seen, mut edited) = match given {
        Some(given) => given,
        None => (observe_at_once(&module).await?, None),
    };
    edited.take_if(|it| policy.skips(it.rule, None));
    edited.iter_mut().for_each(|it| ledger.deny(policy, it));
    if let Some(approved) = &approved {
        secrets.learn(&seen);
        approved.admit(&module, policy, &seen).await?;
    }
    let proposals = examine(&run, ledger, &seen).await?.proposals;
    ledger
        .leave_open(proposals.iter().cloned().chain(approved.as_ref().and_then(Approved::warning)));
    ledger.open.extend(edited);
    ledger.end_with(&seen.plan);
    if let Some(blocks) = blocks {
        ledger.notes.push(blocks.write(&proposals, &seen.config, secrets)?);
    }
    let is_ready = ledger.open.iter().all(|it| it.status == Status::Warning);
    if let Some(name) = options.out.as_ref().filter(|_| !is_ready) {
        let name = name.display();
        ledger.notes.push(format!("No plan is saved as {name}, since it is not ready to apply."));
    }
    let plan_file = outputs::save_plan(options, ledger, seen.file.filter(|_| is_ready))?;
    Ok(Ending { plan_file, ..Ending::default() })
}
