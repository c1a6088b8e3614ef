use preapply_core::Rule;
use preapply_core::unstable::Policy;
use preapply_engine::unstable::{Ledger, Mandate, Secrets, Stop, apply, observe};
use preapply_terraform::unstable::Echo;

use super::ending::Ending;
use super::repair::refuse_flags_of_check;
use crate::approval::Approvals;
use crate::saved_plan::{Approved, Start};
use crate::system::{Connections, RootModule};
use crate::{Error, Options};

pub(super) async fn run(
    options: &Options,
    ledger: &mut Ledger,
    secrets: &Secrets,
) -> Result<Ending, Stop> {
    refuse_flags_of_check(options)?;
    let policy = &Policy { is_apply: true, ..options.policy()? };
    let is_expected = options.expect.is_some() && policy.runs(Rule::PlanChanged);
    let refusal = if options.out.is_some() {
        Some("--out is for check and repair: apply leaves no plan to apply")
    } else if is_expected || options.auto_approve || options.terminal.asks {
        None
    } else if options.expect.is_some() {
        Some("with --skip plan-changed, the plan of --expect approves nothing; pass --auto-approve")
    } else {
        Some(
            "nothing approves this apply; pass --auto-approve, or an approved plan with --expect FILE",
        )
    };
    if let Some(why) = refusal {
        return Err(Error::Input(why.into()).into());
    }

    let mut module = RootModule::open(options, ledger, Some(options.lock_timeout)).await?;
    module.echo = if options.terminal.is_coloured { Echo::Coloured } else { Echo::Plain };
    let approved = Approved::follow(options, policy, &mut module, true).await?;
    let clusters = &Connections::new(options, Some(&module), secrets)?;
    let run = &clusters.run_with(&module, policy, approved.as_ref().map(Approved::approval));
    let seen = match &approved {
        None => observe(&module, &[]).await?,
        Some(approved) => match approved.start(run, ledger).await? {
            Start::Ready(seen) | Start::From(seen) => seen,
        },
    };
    let approver = &Approvals::new(options, &module, approved.as_ref());
    let mandate = Mandate { approver, retries: options.retries, shows_logs: options.logs };
    let end = apply(run, &mandate, ledger, seen).await;
    ledger.open.extend(approved.as_ref().and_then(Approved::warning));
    end.map(|()| Ending::Usual)
}
