//! The last step: has the judge rule on pushed edits, and rolls back those that fall. That holds
//! for this run's edits, and for those that a stopped run left.

use std::collections::HashSet;

use preapply_core::Address;
use preapply_core::unstable::{Plan, Proposal};
use preapply_judge::unstable::{Edited, Evidence, Ruling, judge};

use crate::draft::Draft;
use crate::error::Stop;
use crate::journal::{Edit, Journal, Standing};
use crate::ledger::Ledger;
use crate::observation::Observation;
use crate::ports::{RehearsalScope, Terraform};
use crate::push::take_back;
use crate::run::Run;
use crate::secrets::Secrets;

const ROLLED_BACK: &str = "The last write took the repair back. The state's serial has risen, so a plan \
                           that was saved before this run is stale.";

/// Keeps this run's edits if what is seen `after` them bears them out.
pub(super) async fn verify<T: Terraform, C>(
    run: &Run<'_, T, C>,
    ledger: &mut Ledger,
    before: &Plan,
    after: &Observation,
) -> Result<(), Stop> {
    run.secrets.learn(after);
    ledger.journal.follow(&after.state)?;
    let edits = unverified_edits([&ledger.journal]);
    // With nothing to take back, the next worklist reports any excess.
    let approved = run.approved.filter(|_| !edits.is_empty());
    let ruling = judge(Evidence {
        before,
        after: &after.plan,
        edits: &edits,
        approved,
        config: &after.config,
        policy: run.policy,
    });
    if ruling.stands() {
        let verified = std::mem::take(&mut ledger.unverified);
        ledger.add_repaired(verified);
        return Ok(ledger.journal.mark(Standing::is_unverified, Standing::Verified)?);
    } else if ruling.is_unproven {
        return Ok(());
    }

    tracing::info!("rolling the repair back");
    let rollback = take_back(run.terraform, ledger, &mut [], Standing::is_unverified).await;
    let mut fallen = std::mem::take(&mut ledger.unverified);
    if rollback.is_ok() {
        block_objected(
            &ruling,
            &after.plan,
            run.secrets,
            &mut fallen,
            "The state is left as it was.",
        );
        ledger.notes.push(ROLLED_BACK.into());
    } else {
        block_objected(&ruling, &after.plan, run.secrets, &mut fallen, "");
        for proposal in &mut fallen {
            proposal.block(
                "The repair is still in the state, because taking it back failed.",
                "Do not apply. Run `preapply repair` again here, or `preapply undo`: either takes it back.",
            );
        }
    }
    let blocked =
        ledger.block_on(fallen.into_iter().chain(ruling.excess.into_iter().map(Into::into)));
    rollback.and(Err(blocked))
}

/// Judges what `stopped` runs pushed and never verified. Returns whether that was rolled back.
pub(super) async fn recover<T: Terraform, C>(
    run: &Run<'_, T, C>,
    ledger: &mut Ledger,
    stopped: &mut Vec<Journal>,
    seen: &Observation,
) -> Result<bool, Stop> {
    let reversed = |selected| {
        let mut without = Draft::new(seen.state.clone());
        stopped
            .iter()
            .try_for_each(|journal| without.take_back(journal, selected).map(drop))
            .ok()
            .map(|()| without)
    };
    let Some(without) = reversed(Standing::is_in_effect).and(reversed(Standing::is_unverified))
    else {
        // There has been work on the entries, so they are no longer this tool's to take back.
        return Ok(stopped
            .drain(..)
            .try_for_each(|mut journal| journal.finish())
            .map(|()| false)?);
    };
    if !without.is_changed() {
        return Ok(false);
    }
    tracing::info!("verifying what a stopped run left");
    let before = run.terraform.rehearse(without.state(), RehearsalScope::default()).await?.plan;
    let edits = unverified_edits(&*stopped);
    let ruling = judge(Evidence {
        before: &before,
        after: &seen.plan,
        edits: &edits,
        approved: run.approved,
        config: &seen.config,
        policy: run.policy,
    });
    if ruling.stands() {
        for journal in stopped {
            journal.mark(Standing::is_unverified, Standing::Verified)?;
        }
        return Ok(false);
    } else if ruling.is_unproven {
        return Ok(false);
    }
    tracing::info!("rolling back what a stopped run left");
    let changed = take_back(run.terraform, ledger, stopped, Standing::is_unverified).await?;
    ledger.notes.extend(
        changed.iter().map(|address| format!("Took back a stopped run's edit of {address}.")),
    );
    Ok(true)
}

/// Blocks the proposals that the judge objects to, and says what is the `result`.
pub(super) fn block_objected(
    ruling: &Ruling,
    after: &Plan,
    secrets: &Secrets,
    proposals: &mut [Proposal],
    result: &str,
) {
    if let Some(failure) = after.failure.as_ref().filter(|_| !ruling.objections.is_empty()) {
        tracing::warn!("with the repair, the plan fails:\n{}", secrets.hide(failure));
    }
    for objection in &ruling.objections {
        let against: HashSet<&Address> = objection.against.iter().collect();
        let is_meant = |proposal: &Proposal| {
            proposal.finding.address.as_ref().is_some_and(|at| against.contains(at))
        };
        // An edit such as a pending move is made for the others' sake, and has no finding of its own.
        let means_one = proposals.iter().any(is_meant);
        for proposal in proposals.iter_mut().filter(|proposal| !means_one || is_meant(proposal)) {
            proposal.block(format!("{} {result}", objection.why).trim_end(), objection.help);
        }
    }
}

fn unverified_edits<'a>(journals: impl IntoIterator<Item = &'a Journal>) -> Vec<Edited> {
    let writes = journals.into_iter().flat_map(|journal| journal.writes(Standing::is_unverified));
    writes.flat_map(|write| &write.edits).flat_map(Edit::edited).collect()
}
