//! The step that writes: carries out one worklist, in an order that is safe to stop at any point.

mod ahead;
mod releases;
mod tasks;
mod tokens;
mod waits;

use std::collections::{BTreeMap, BTreeSet};

use preapply_core::unstable::{ClusterWrite, NewEntry, Proposal};
use preapply_helm::unstable::History;
use preapply_terraform::unstable::Pushed;

use crate::draft::Draft;
use crate::error::Stop;
use crate::ledger::{Ledger, Written};
use crate::observation::Observation;
use crate::ports::{Clusters, Terraform};
use crate::push::commit;
use crate::run::Run;
use crate::worklist::Worklist;
use ahead::Ahead;
pub(crate) use tasks::Round;
use tasks::Tasks;

/// Whether the worklist takes back a stopped run's entry, which is due whatever else is blocked.
pub(super) fn withdraws(work: &Worklist) -> bool {
    work.proposals.iter().any(is_withdrawal)
}

/// Carries out `work`. However that ends, what is left of it is open in the ledger.
pub(super) async fn perform<T: Terraform, C: Clusters>(
    run: &Run<'_, T, C>,
    ledger: &mut Ledger,
    seen: &Observation,
    work: Worklist,
) -> Result<Round, Stop> {
    let Worklist { proposals: mut queue, mut draft, expected, .. } = work;
    let will_plan = expected.as_ref().unwrap_or(seen).plan.failure.is_none();
    drop(expected);
    let is_withdrawing = queue.iter().any(is_withdrawal);
    let comes_first = !is_withdrawing && Tasks::of(&queue).come_first();
    if is_withdrawing {
        queue.retain(is_withdrawal);
        draft = Draft::new(seen.state.clone());
        Tasks::of(&queue).withdrawals.into_iter().for_each(|address| draft.withdraw(address));
    } else if !comes_first && !will_plan {
        // Edits are pushed only once a plan can bear them out.
        draft = Draft::new(seen.state.clone());
        queue.retain(|proposal| !proposal.edits_only_state());
    }
    let round = if comes_first {
        change_the_plan(run, ledger, &mut queue).await
    } else {
        push_and_write(run, ledger, seen, &mut queue, draft).await
    };
    ledger.leave_open(queue);
    round
}

/// As work gets done, its proposal moves from the `queue` to the ledger.
async fn push_and_write<T: Terraform, C: Clusters>(
    run: &Run<'_, T, C>,
    ledger: &mut Ledger,
    seen: &Observation,
    queue: &mut Vec<Proposal>,
    mut draft: Draft,
) -> Result<Round, Stop> {
    let proposals = queue.clone();
    let tasks = Tasks::of(&proposals);
    let ahead = Ahead::record(&tasks, &mut draft, &run.terraform.installation().sources)?;
    if !are_still_there(run.clusters, &tasks.live_entries).await?
        || (draft.is_changed() && commit(run.terraform, ledger, draft).await? == Pushed::LostRace)
    {
        return Ok(Round::Overtaken);
    }
    ledger.unverified.extend(queue.extract_if(.., |proposal| proposal.edits_only_state()));

    let taken = ahead.carry_out(run, ledger, &seen.state).await?;
    ledger
        .unverified
        .extend(queue.extract_if(.., |proposal| !Tasks::of([&*proposal]).tokens.is_empty()));
    let changed = tokens::mount(run.clusters, ledger, &tasks).await?;
    // The next round has a fresh look at what someone else got to first.
    queue.retain(|proposal| {
        let Tasks { creates, mounts, .. } = Tasks::of([proposal]);
        !creates.keys().any(|address| taken.contains(address))
            && !mounts.iter().any(|(_, account, _)| changed.contains(account))
    });

    // After the push: an object that is the release's must no longer be doomed in the state.
    let is_hand_over = |write: &ClusterWrite| matches!(write, ClusterWrite::HandOver { .. });
    releases::write(run.clusters, ledger, queue, is_hand_over).await?;
    queue.retain(|proposal| !proposal.cluster_writes().any(|(_, write)| is_hand_over(write)));

    // If a wait runs out, the report must still say what was done.
    finish(ledger, queue, |tasks| tasks.waits.is_empty());
    for proposal in queue.iter_mut().filter(|proposal| proposal.created_ahead().next().is_some()) {
        proposal.finding.help = "The namespace is created ahead and in state. Run `preapply \
                                 repair` again to wait for its account."
            .into();
    }
    waits::for_accounts(run, Tasks::of(&*queue).waits).await?;
    finish(ledger, queue, |_| true);
    Ok(Round::Done)
}

async fn change_the_plan<T: Terraform, C: Clusters>(
    run: &Run<'_, T, C>,
    ledger: &mut Ledger,
    queue: &mut Vec<Proposal>,
) -> Result<Round, Stop> {
    let is_unsticking = |write: &ClusterWrite| matches!(write, ClusterWrite::Unstick { .. });
    if releases::write(run.clusters, ledger, queue, is_unsticking).await? == Round::Overtaken {
        return Ok(Round::Overtaken);
    }
    waits::for_deletions(run, queue).await?;
    let tasks = Tasks::of(&*queue);
    let files: BTreeSet<&String> =
        tasks.insertions.iter().map(|insertion| &insertion.file).collect();
    let attempts: Vec<_> =
        files.into_iter().map(|file| ledger.attempt(Written::File(file.clone()))).collect();
    run.terraform.edit(&tasks.insertions)?;
    attempts.into_iter().for_each(|attempt| ledger.settle(attempt, true));
    finish(ledger, queue, |tasks| tasks.come_first());
    Ok(Round::Done)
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

/// Enters as repaired the proposals that have work, if it `is_done`.
fn finish(ledger: &mut Ledger, queue: &mut Vec<Proposal>, is_done: impl Fn(&Tasks<'_>) -> bool) {
    let has_ended =
        |proposal: &mut Proposal| !proposal.repairs.is_empty() && is_done(&Tasks::of([&*proposal]));
    ledger.add_repaired(queue.extract_if(.., has_ended));
}

fn is_withdrawal(proposal: &Proposal) -> bool {
    !proposal.is_blocked() && !Tasks::of([proposal]).withdrawals.is_empty()
}
