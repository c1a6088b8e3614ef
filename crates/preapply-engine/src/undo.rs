//! Takes back the edits of earlier runs, unless that would lose work or an object.

use preapply_core::Address;
use preapply_core::unstable::Plan;
use preapply_rules::unstable::refuse_second_holders;
use preapply_terraform::unstable::Pushed;

use crate::draft::Draft;
use crate::error::Stop;
use crate::inquiry::Inquiry;
use crate::journal::{Edit, Journal, Standing};
use crate::ledger::Ledger;
use crate::observation::Observation;
use crate::ports::{Clusters, Terraform};
use crate::push::{MAX_RACES, commit, mark_undone, reverse, too_many_races};
use crate::run::Run;

/// Reverses the writes in the ledger's own journal, then those of the `earlier` ones, in one push.
/// Returns the addresses that changed.
pub async fn undo<T: Terraform, C: Clusters>(
    run: &Run<'_, T, C>,
    ledger: &mut Ledger,
    earlier: &mut [Journal],
) -> Result<Vec<Address>, Stop> {
    let journals = [&ledger.journal].into_iter().chain(&*earlier);
    let edits = journals.flat_map(|it| it.writes(Standing::is_in_effect)).flat_map(|it| &it.edits);
    let dropped =
        edits.filter(|edit| matches!(edit, Edit::Dropped { .. })).flat_map(Edit::addresses);
    let dropped: Vec<Address> = dropped.cloned().collect();
    for _ in 0..MAX_RACES {
        let mut draft = Draft::new(run.terraform.pull().await?);
        let changed = reverse(&mut draft, &ledger.journal, earlier, Standing::is_in_effect)?;
        let restored = changed.iter().flatten().filter(|it| dropped.contains(it)).cloned();
        refuse_to_share(run, &draft, &Vec::from_iter(restored)).await?;
        if !draft.is_changed() || commit(run.terraform, ledger, draft).await? == Pushed::Stored {
            return mark_undone(ledger, earlier, &changed, Standing::is_in_effect);
        }
    }
    Err(too_many_races())
}

/// Blocks if the object of a `restored` entry has another holder by now.
async fn refuse_to_share<T: Terraform, C: Clusters>(
    run: &Run<'_, T, C>,
    draft: &Draft,
    restored: &[Address],
) -> Result<(), Stop> {
    if restored.is_empty() {
        return Ok(());
    }
    // A plan of nothing leaves it to the state to say who holds what.
    let mut plan = Plan::default();
    plan.is_targeted = true;
    let versions = &run.terraform.installation().versions;
    let seen = Observation::new(run.terraform.config(), draft.state().clone(), plan, versions)?;
    run.secrets.learn(&seen);
    let mut inquiry = Inquiry::new(run.clusters, versions, run.policy);
    let found =
        inquiry.consult(&seen, |world| refuse_second_holders(world, restored)).await?.proposals;
    if found.is_empty() {
        Ok(())
    } else {
        Err(Stop::Blocked(found.into_iter().map(|it| it.finding).collect()))
    }
}
