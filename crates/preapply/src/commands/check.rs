use preapply_core::Status;
use preapply_core::unstable::Policy;
use preapply_engine::unstable::{Ledger, Secrets, Stop, examine, observe_at_once};

use super::ending::Ending;
use super::import_blocks::ImportBlocks;
use super::outputs;
use crate::Options;
use crate::saved_plan::{Approved, lapsed_token, observe_given};
use crate::system::{Connections, RootModule};

pub(super) async fn run(
    options: &Options,
    ledger: &mut Ledger,
    secrets: &Secrets,
) -> Result<Ending, Stop> {
    let policy = &Policy { is_check: true, ..options.policy()? };
    let mut module = RootModule::open(options, ledger, None).await?;
    let given = match &options.plan {
        Some(name) => Some(observe_given(name, policy, &mut module, ledger).await?),
        None => None,
    };
    let approved = Approved::follow(options, policy, &mut module, options.out.is_some()).await?;
    let blocks = options
        .import_blocks
        .as_ref()
        .map(|file| ImportBlocks::open(file, &module.binary))
        .transpose()?;
    let clusters = &Connections::new(options, Some(&module), secrets)?;
    let run = clusters.run_with(&module, policy, approved.as_ref().map(Approved::approval));

    let (seen, mut of_the_file) = match given {
        Some(given) => given,
        None => (observe_at_once(&module).await?, Vec::new()),
    };
    if let Some(name) = &options.plan {
        of_the_file.extend(lapsed_token(name, policy, clusters, &seen).await?);
    }
    if let Some(approved) = &approved {
        approved.admit(&run, &seen).await?;
    }
    let proposals = examine(&run, ledger, &seen).await?.proposals;
    ledger.leave_open(proposals.iter().cloned());
    ledger
        .open
        .extend(approved.as_ref().and_then(Approved::warning).into_iter().chain(of_the_file));
    ledger.end_with(&seen.plan);
    if let Some(blocks) = blocks {
        ledger.notes.push(blocks.write(&proposals, &seen.config, secrets)?);
    }
    if ledger.open.iter().all(|it| it.status == Status::Warning) {
        return Ok(outputs::save_plan(options, ledger, &seen)?);
    } else if outputs::is_out(options, &options.plan) {
        // That file stays in any case, and may be approved, so it needs its record.
        outputs::write_plan(options, &seen)?;
    } else if let Some(name) = &options.out {
        let name = name.display();
        ledger.notes.push(format!("No plan is saved as {name}, since it is not ready to apply."));
    }
    Ok(Ending::Usual)
}
