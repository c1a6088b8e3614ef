use preapply_core::unstable::Policy;
use preapply_engine::unstable::{Journal, Ledger, Secrets, Stop, Terraform};

use super::ending::Ending;
use crate::system::{Connections, RootModule};
use crate::{Error, Options};

pub(super) async fn run(
    options: &Options,
    ledger: &mut Ledger,
    secrets: &Secrets,
    number: Option<u64>,
) -> Result<Ending, Stop> {
    let module = RootModule::open(options, ledger, Some(options.lock_timeout)).await?;
    let (state, workspace) = (module.pull().await?, &module.installation().workspace);
    let mut chain = ledger.journal.chain(state.lineage(), workspace, number)?;
    if chain.is_empty() {
        let which = number.map_or("a repair".into(), |number| format!("run {number} as a repair"));
        return Err(Error::Input(format!(
            "there is nothing to undo: .preapply/ has no record of {which} of this state in \
             workspace {workspace}. Run undo where the repair ran. A first stage is never taken back"
        ))
        .into());
    }
    // The backup before this push goes beside that run's own.
    ledger.journal = chain.remove(0);
    let (clusters, policy) =
        (&Connections::new(options, Some(&module), secrets)?, &Policy::default());
    let run = clusters.run_with(&module, policy, None);
    let taken_back = preapply_engine::unstable::undo(&run, ledger, &mut chain).await;
    let journal = std::mem::replace(&mut ledger.journal, Journal::new(&options.dir));
    let changed = taken_back?;

    let run = number.map_or("The last repair".into(), |number| format!("Run {number}"));
    let all_clear = match changed.len() {
        0 => format!("{run} has no state edit left to take back."),
        _ => format!("{run}'s state edits are taken back."),
    };
    ledger.notes.extend(changed.iter().map(|address| format!("Undone: {address}")));
    let others = journal.earlier_runs(state.lineage(), workspace).map_while(Result::ok);
    for other in
        others.filter(|other| other.has_edits_in_effect() && other.number() != journal.number())
    {
        let (number, started) = (other.number().unwrap_or_default(), other.started());

        ledger.notes.push(format!(
            "The repair of {started} still stands: `preapply undo --run {number}` takes it back."
        ));
    }
    Ok(Ending::AllClear(all_clear))
}
