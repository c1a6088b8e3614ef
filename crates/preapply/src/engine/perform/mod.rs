//! The step that writes: carries out one worklist, in an order that is safe to stop at any point.

mod ahead;
mod releases;
mod tasks;
mod tokens;
mod waits;

use std::collections::{BTreeMap, BTreeSet};

use preapply_core::unstable::{History, NewEntry, Proposal, Repair};
use preapply_terraform::unstable::Pushed;

pub(super) use tasks::Tasks;

use super::push::commit;
use super::rehearse::Worklist;
use super::{Clusters, Draft, Ledger, Observation, Run, Terraform, Written};
use crate::error::Stop;
use ahead::Ahead;

/// How a round went.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Round {
    Done,
    /// The state or an object is no longer as it was seen, and nothing was written.
    Overtaken,
}

/// Whether the worklist takes back a stopped run's entry, which is due whatever else is blocked.
pub(super) fn withdraws(work: &Worklist) -> bool {
    work.proposals.iter().any(is_withdrawal)
}

/// As work gets done, its proposal moves on from the ledger's open ones.
pub(super) async fn perform<T: Terraform, C: Clusters>(
    run: &Run<'_, T, C>,
    ledger: &mut Ledger,
    seen: &Observation,
    work: Worklist,
) -> Result<Round, Stop> {
    let Worklist { mut proposals, mut draft, expected, .. } = work;
    if proposals.iter().any(is_withdrawal) {
        proposals.retain(is_withdrawal);
        draft = Draft::new(seen.state.clone());
        Tasks::of(&proposals).withdrawals.into_iter().for_each(|address| draft.withdraw(address));
    } else if Tasks::of(&proposals).come_first() {
        ledger.open.clone_from(&proposals);
        let is_unsticking = |repair: &Repair| matches!(repair, Repair::Unstick { .. });
        if releases::write(run.clusters, ledger, is_unsticking).await? == Round::Overtaken {
            return Ok(Round::Overtaken);
        }
        return change_the_plan(run, ledger, &Tasks::of(&proposals)).await.map(|()| Round::Done);
    } else if expected.as_ref().unwrap_or(seen).plan.failure.is_some() {
        // Edits are pushed only once a plan can bear them out.
        draft = Draft::new(seen.state.clone());
        proposals.retain(|proposal| !proposal.edits_only_state());
    }
    drop(expected);
    ledger.open.clone_from(&proposals);
    let tasks = Tasks::of(&proposals);

    let ahead = Ahead::record(&tasks, &mut draft, &run.terraform.installation().sources)?;
    if !are_still_there(run.clusters, &tasks.live_entries).await?
        || (draft.is_changed() && commit(run.terraform, ledger, draft).await? == Pushed::LostRace)
    {
        return Ok(Round::Overtaken);
    }
    ledger.unverified.extend(ledger.open.extract_if(.., |proposal| proposal.edits_only_state()));

    let taken = ahead.carry_out(run, ledger, &seen.state).await?;
    ledger
        .unverified
        .extend(ledger.open.extract_if(.., |proposal| !Tasks::of([&*proposal]).tokens.is_empty()));
    let changed = tokens::mount(run.clusters, ledger, &tasks).await?;
    // The next round has a fresh look at what someone else got to first.
    ledger.open.retain(|proposal| {
        let Tasks { creates, mounts, .. } = Tasks::of([proposal]);
        !creates.keys().any(|address| taken.contains(address))
            && !mounts.iter().any(|(_, account, _)| changed.contains(account))
    });

    // After the push: an object that is the release's must no longer be doomed in the state.
    let is_hand_over = |repair: &Repair| matches!(repair, Repair::HandOver { .. });
    releases::write(run.clusters, ledger, is_hand_over).await?;
    ledger.open.retain(|proposal| !proposal.repairs.iter().any(is_hand_over));

    // If a wait runs out, the report must still say what was done.
    finish(ledger, |tasks| tasks.waits.is_empty());
    for proposal in
        ledger.open.iter_mut().filter(|proposal| !Tasks::of([&**proposal]).creates.is_empty())
    {
        proposal.finding.help = "The namespace is created ahead and in state. Run `preapply \
                                 repair` again to wait for its account."
            .into();
    }
    let waits: Vec<Proposal> = ledger.open.clone();
    waits::for_accounts(run, Tasks::of(&waits).waits).await?;
    finish(ledger, |_| true);
    Ok(Round::Done)
}

async fn change_the_plan<T: Terraform, C: Clusters>(
    run: &Run<'_, T, C>,
    ledger: &mut Ledger,
    tasks: &Tasks<'_>,
) -> Result<(), Stop> {
    waits::for_deletions(run, &mut ledger.open).await?;
    let files: BTreeSet<&String> =
        tasks.insertions.iter().map(|insertion| &insertion.file).collect();
    let attempts: Vec<_> =
        files.into_iter().map(|file| ledger.attempt(Written::File(file.clone()))).collect();
    run.terraform.edit(&tasks.insertions)?;
    attempts.into_iter().for_each(|attempt| ledger.settle(attempt, true));
    finish(ledger, |tasks| tasks.come_first());
    Ok(())
}

/// Consent was for the objects that were seen, not for others that have taken their names since.
async fn are_still_there(clusters: &impl Clusters, entries: &[&NewEntry]) -> Result<bool, Stop> {
    let mut by_provider = BTreeMap::<_, Vec<&NewEntry>>::new();
    for entry in entries {
        if !entry.object.is_release() {
            by_provider.entry(&entry.provider).or_default().push(entry);
            continue;
        }
        let history = clusters.history(&entry.provider, &entry.object).await??;
        if !matches!(history, History::Latest(it) if it.record.metadata.uid == entry.uid) {
            return Ok(false);
        }
    }
    for (provider, entries) in by_provider {
        let objects: Vec<_> = entries.iter().map(|entry| entry.object.clone()).collect();
        let answers = clusters.read(provider, &objects).await?;
        for entry in entries {
            let live = answers.get(&entry.object).cloned().transpose()?.flatten();
            if live.is_none_or(|live| live.metadata.uid != entry.uid || live.is_terminating()) {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

/// Enters as repaired the open proposals that have work, if it `is_done`.
fn finish(ledger: &mut Ledger, is_done: impl Fn(&Tasks<'_>) -> bool) {
    let has_ended =
        |proposal: &mut Proposal| !proposal.repairs.is_empty() && is_done(&Tasks::of([&*proposal]));
    ledger.repaired.extend(ledger.open.extract_if(.., has_ended));
}

fn is_withdrawal(proposal: &Proposal) -> bool {
    !proposal.is_blocked() && !Tasks::of([proposal]).withdrawals.is_empty()
}
