use preapply_engine::unstable::{Ledger, Secrets, Stop, observe, repair};

use super::ending::Ending;
use super::outputs::save_plan;
use crate::saved_plan::{Approved, Start};
use crate::system::{Connections, RootModule};
use crate::{Error, Options};

pub(super) async fn run(
    options: &Options,
    ledger: &mut Ledger,
    secrets: &Secrets,
) -> Result<Ending, Stop> {
    refuse_flags_of_check(options)?;
    let policy = &options.policy()?;
    let mut module = RootModule::open(options, ledger, Some(options.lock_timeout)).await?;
    let approved = Approved::follow(options, policy, &mut module, options.out.is_some()).await?;
    let clusters = &Connections::new(options, Some(&module), secrets)?;
    let run = &clusters.run_with(&module, policy, approved.as_ref().map(Approved::approval));

    let last = match &approved {
        None => repair(run, ledger, observe(&module, &[]).await?).await?,
        Some(approved) => match approved.start(run, ledger).await? {
            Start::Ready(seen) => seen,
            Start::From(seen) => {
                let last = repair(run, ledger, seen).await?;
                approved.admit_again(&module, &last).await?;
                ledger.open.extend(approved.warning());
                last
            }
        },
    };
    Ok(save_plan(options, ledger, &last)?)
}

pub(super) fn refuse_flags_of_check(options: &Options) -> Result<(), Error> {
    let why = if options.plan.is_some() {
        "--plan is for check: a repair would make that plan stale, so pass it with --expect"
    } else if options.import_blocks.is_some() {
        "--import-blocks is for check: repair writes the state itself"
    } else {
        return Ok(());
    };
    Err(Error::Input(why.into()))
}
