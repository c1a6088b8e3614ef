use super::conclude;
use crate::engine::{Store, errored, open_terraform};
use crate::error::Stop;
use crate::journal::{Journal, Standing};
use crate::{Error, Options, Report};

/// Takes back the last repair's edits to this state, and keeps whatever else has been written since.
///
/// It is blocked if one of the edited entries has changed. Entries of objects that were created
/// ahead stay, because the objects do.
pub async fn undo(options: &Options) -> Result<Report, Error> {
    conclude(options, run(options).await)
}

async fn run(options: &Options) -> Result<Report, Stop> {
    let (terraform, configuration) = open_terraform(options, Some(options.lock_timeout)).await?;
    let store = Store::new(&terraform, &configuration);
    let state = store.pull().await?;
    errored::check(&terraform, &state)?;
    let mut journal = Journal::latest(&terraform.dir, state.lineage())?.ok_or_else(|| {
        Error::Input(
            "there is nothing to undo: .preapply/ has no record of a repair of this state. Run \
             undo where the repair ran"
                .into(),
        )
    })?;
    let changed = store.take_back(&mut journal, Standing::is_in_effect).await?;
    let mut report = Report::saying(match changed.len() {
        0 => "The last repair has no state edit left to take back.",
        _ => "The last repair's state edits are taken back.",
    });
    report.notes.extend(changed.iter().map(|address| format!("Undone: {address}")));
    Ok(report)
}
