//! `wrong-cluster`: a write is due, and the live objects are not the ones in state.

use std::collections::BTreeSet;

use super::Logic;
use crate::facts::World;
use crate::model::{Finding, ObjectId, Optional, Proposal, ProviderRef, Repair, Rule, Status};
use crate::remedies::Examined;

/// It looks only once the other rules have spoken, and on the wrong cluster anything may fail.
pub(super) const LOGIC: Logic = Logic { check: |_| Vec::new(), explains: |_| true };

/// One match settles it, so the state is read in batches that start this small.
const FIRST_BATCH: usize = 8;

/// Looks at each cluster that `proposals` would write to or learn from.
pub(super) fn check_writes(world: &World<'_>, proposals: &[Proposal]) -> Vec<Examined> {
    let repairs = proposals.iter().flat_map(|proposal| &proposal.repairs);
    let providers: BTreeSet<&ProviderRef> = repairs
        .filter_map(|repair| match repair {
            Repair::Adopt(entry)
            | Repair::CreateAhead { entry, .. }
            | Repair::Move { rebuilt: Some(entry), .. } => Some(&entry.provider),
            Repair::Unstick { provider, .. }
            | Repair::HandOver { provider, .. }
            | Repair::CreateToken { provider, .. }
            | Repair::MountToken { provider, .. } => Some(provider),
            Repair::Amend { address, .. }
            | Repair::Withdraw { address }
            | Repair::Drop { address }
            | Repair::Move { from: address, .. } => world.state.provider(address),
            Repair::AwaitAccount { .. }
            | Repair::AwaitDeletion { .. }
            | Repair::ApplyFirst(_)
            | Repair::Insert(_) => None,
        })
        .collect();
    providers.into_iter().map(|provider| examine(world, provider)).collect()
}

fn examine(world: &World<'_>, provider: &ProviderRef) -> Examined {
    let entries =
        world.state.current().filter(|entry| entry.provider == *provider && !entry.is_unfinished());
    let stored: Vec<(&ObjectId, &String)> =
        entries.filter_map(|entry| entry.object.as_ref().zip(entry.uid.as_ref())).collect();
    let (first, rest) = stored.split_at(stored.len().min(FIRST_BATCH));

    let mut strangers = Vec::new();
    for batch in [first, rest] {
        world.prefetch(provider, batch.iter().map(|(object, _)| *object))?;
        for &(object, uid) in batch {
            match world.live(provider, object).if_allowed()?.flatten() {
                Some(live) if live.metadata.uid == *uid => return Ok(None),
                Some(live) => strangers.push((object, uid, &live.metadata.uid)),
                // An object may simply have been deleted.
                None => {}
            }
        }
    }
    let Some(&(object, stored_uid, live_uid)) = strangers.first() else { return Ok(None) };
    let message = format!(
        "No object in state is on {}, though {} with the same names are: {object} has uid \
         {live_uid} there, and {stored_uid} in state.",
        world.cluster(provider)?.server,
        strangers.len()
    );
    let help = "Check the provider's connection and the workspace. If the objects were recreated \
                on purpose, run `terraform apply -refresh-only`, or pass --skip wrong-cluster.";
    let mut finding = Finding::new(Rule::WrongCluster, Status::Blocked, message, help);
    finding.object = Some(object.clone());
    finding.location = world.config.providers.get(&provider.block()).cloned();
    Ok(Some(finding.into()))
}
