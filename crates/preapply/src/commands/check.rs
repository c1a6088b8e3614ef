use preapply_core::unstable::Policy;
use preapply_engine::unstable::{Ledger, Secrets, Stop, examine, observe};

use super::approved::Approved;
use super::import_blocks::ImportBlocks;
use super::{Command, Ending, run_or_fail};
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
    if options.out.is_some() {
        let why = "--out is for repair: a plan from before the repair would not apply";
        return Err(Error::Input(why.into()).into());
    }
    let policy = &Policy { is_check: true, ..options.policy()? };
    let mut module = super::open(options, ledger, None).await?;
    let approved = Approved::follow(options, policy, &mut module).await?;
    let blocks = options
        .import_blocks
        .as_ref()
        .map(|file| ImportBlocks::open(file, &module.binary))
        .transpose()?;
    let clusters = &Connections::new(options, Some(&module), secrets)?;
    let run = clusters.run_with(&module, policy, approved.as_ref().map(|approved| &approved.plan));

    let seen = observe(&module, &[]).await?;
    if let Some(approved) = &approved {
        secrets.learn(&seen);
        approved.admit(&module, policy, &seen).await?;
    }
    let proposals = examine(&run, ledger, &seen).await?.proposals;
    ledger
        .leave_open(proposals.iter().cloned().chain(approved.as_ref().and_then(Approved::warning)));
    ledger.end_with(&seen.plan);
    if let Some(blocks) = blocks {
        ledger.notes.push(blocks.write(&proposals, &seen.config, secrets)?);
    }
    Ok(Ending::default())
}
