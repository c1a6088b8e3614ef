//! Changes the state by compare-and-swap, with a backup and a record before every push.

use preapply_core::{Address, Finding, Rule, Status};
use preapply_terraform::unstable::Pushed;

use crate::draft::Draft;
use crate::error::{Error, Stop};
use crate::journal::{Irreversible, Journal, Standing};
use crate::ledger::{Ledger, Written};
use crate::ports::Terraform;

/// How often other writers may get there first.
pub(super) const MAX_RACES: usize = 5;

/// Pushes a `draft` that was made a while ago, if the state is still the one that it was made from.
///
/// Terraform refuses the push only if the serial has grown. A state that was restored with
/// `push -force` has a lower one, and only a second pull can tell.
pub(super) async fn commit(
    terraform: &impl Terraform,
    ledger: &mut Ledger,
    draft: Draft,
) -> Result<Pushed, Stop> {
    let (now, base) = (terraform.pull().await?, draft.base());
    // Some backends store an empty state of their own at the first plan.
    let is_same = now.has_same_content(base)
        && (now.instances().next().is_none()
            || (now.lineage(), now.serial()) == (base.lineage(), base.serial()));
    if is_same { send(terraform, ledger, draft).await } else { Ok(Pushed::LostRace) }
}

/// Pulls, edits and pushes, and starts again if someone else wrote in between.
pub(super) async fn update<T>(
    terraform: &impl Terraform,
    ledger: &mut Ledger,
    edit: impl Fn(&mut Draft, &Journal) -> Result<T, Stop>,
) -> Result<T, Stop> {
    for _ in 0..MAX_RACES {
        let mut draft = Draft::new(terraform.pull().await?);
        let result = edit(&mut draft, &ledger.journal)?;
        if !draft.is_changed() || send(terraform, ledger, draft).await? == Pushed::Stored {
            return Ok(result);
        }
    }
    Err(too_many_races())
}

/// Reverses the `selected` writes of the ledger's own run, then those of the `earlier` ones, in one
/// push. Returns the addresses that changed.
pub(crate) async fn take_back(
    terraform: &impl Terraform,
    ledger: &mut Ledger,
    earlier: &mut [Journal],
    selected: fn(Standing) -> bool,
) -> Result<Vec<Address>, Stop> {
    let others = &*earlier;
    let changed =
        update(terraform, ledger, |draft, own| reverse(draft, own, others, selected)).await?;
    mark_undone(ledger, earlier, &changed, selected)
}

/// Reverses them in `draft`. Returns the addresses that each journal has changed.
pub(crate) fn reverse(
    draft: &mut Draft,
    own: &Journal,
    earlier: &[Journal],
    selected: fn(Standing) -> bool,
) -> Result<Vec<Vec<Address>>, Stop> {
    let reverse = |journal| draft.take_back(journal, selected).map_err(|why| refusal(why, journal));
    [own].into_iter().chain(earlier).map(reverse).collect()
}

/// Records that this is pushed, and returns all the addresses that have `changed`.
pub(crate) fn mark_undone(
    ledger: &mut Ledger,
    earlier: &mut [Journal],
    changed: &[Vec<Address>],
    selected: fn(Standing) -> bool,
) -> Result<Vec<Address>, Stop> {
    for (journal, changed) in [&mut ledger.journal].into_iter().chain(earlier).zip(changed) {
        // A record that names no workspace, and fits nothing here, may be another one's.
        if !changed.is_empty() || journal.knows_its_workspace() {
            journal.mark(selected, Standing::Undone)?;
        }
    }
    let mut changed = changed.concat();
    changed.sort();
    changed.dedup();
    Ok(changed)
}

async fn send(
    terraform: &impl Terraform,
    ledger: &mut Ledger,
    draft: Draft,
) -> Result<Pushed, Stop> {
    let (before, after, edits) = draft.finish()?;
    if before.lineage().is_empty() {
        let why = "the state has no lineage, so Terraform would push over anyone's changes; \
                   give it one with an apply";
        return Err(Error::State(why.into()).into());
    }
    let installation = terraform.installation();
    ledger.journal.belongs_to(&installation.workspace);
    let backup = ledger.journal.announce(&before, &after, edits, installation.is_encrypted)?;
    let attempt = ledger.attempt(Written::State(backup));
    tracing::info!("pushing the state (it was at serial {})", before.serial());
    let pushed = terraform.push(&after).await;
    match pushed {
        Ok(Pushed::Stored) => ledger.settle(attempt, true),
        Ok(Pushed::LostRace) | Err(Stop::Blocked(_)) => {
            ledger.settle(attempt, false);
            ledger.journal.retract()?;
        }
        // The write may have arrived, so its record stays.
        Err(Stop::Failed(_)) => {}
    }
    pushed
}

pub(super) fn too_many_races() -> Stop {
    let message = format!(
        "Someone else wrote the state first, {MAX_RACES} times in a row. Their writes are kept."
    );
    Stop::blocked(Rule::StateChanged, message, "Run again once the other runs have finished.")
}

fn refusal(why: Irreversible, journal: &Journal) -> Stop {
    let (address, message) = match why {
        Irreversible::Changed(address) => (
            address,
            "This entry has changed since the repair, and taking the repair back would lose that \
             work."
                .into(),
        ),
        Irreversible::Moved { from, to } => (
            from,
            format!(
                "This entry has been moved to {to} since the repair, and taking the repair back would lose that work."
            ),
        ),
        Irreversible::NoBackup(address) => (
            address,
            "This entry was dropped or made anew, and there is no backup of the old one.".into(),
        ),
        Irreversible::Edit(error) => return Error::editing(error).into(),
    };
    let record = journal.location().unwrap_or_default();
    let help = format!(
        "If it must go back, do so with `terraform state rm`, `state mv` or `import`. {record} \
         has the list of edits."
    );
    let mut finding = Finding::new(Rule::StateChanged, Status::Blocked, message, help);
    finding.address = Some(*address);
    Stop::Blocked(vec![finding])
}
