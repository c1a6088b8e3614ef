//! `wrong-cluster`: a write is due, and the live objects are not the ones in state.

use std::collections::BTreeSet;

use preapply_core::unstable::{Proposal, ProviderRef, Repair, Step};
use preapply_core::{Finding, ObjectId, Rule, Status};
use preapply_picture::unstable::{Optional, Unread, World, all_at_once};
use preapply_providers::unstable::provider_of;

use super::Logic;
use crate::remedies::Examined;

/// It looks only once the other rules have spoken, and on the wrong cluster anything may fail.
pub(super) const LOGIC: Logic = Logic { veto: Some(veto), explains: |_| true, ..Logic::NONE };

/// One match settles it, so the state is read in batches that start this small.
const FIRST_BATCH: usize = 8;

/// Looks at each cluster that `proposals` would write to or learn from, and that `apply` would
/// change or delete something on.
fn veto(world: &World<'_>, proposals: &[Proposal]) -> Vec<Examined> {
    let overwrites = |it: &&Step| world.policy.is_apply && it.writes() && !it.creates();
    let mut providers =
        BTreeSet::from_iter(world.objects.all().filter(overwrites).map(|it| &it.provider));
    for repair in proposals.iter().flat_map(|proposal| &proposal.repairs) {
        match repair {
            Repair::State(edit) => {
                let stored = world.state.get(edit.address()).map(|entry| &entry.provider);
                providers.extend(edit.live_entry().map(|entry| &entry.provider).or(stored));
            }
            Repair::Cluster(provider, _) => drop(providers.insert(provider)),
            Repair::Stage(stage) => {
                let applied = stage
                    .targets
                    .iter()
                    .flat_map(|it| [it].into_iter().chain(world.objects.graph.upstream(it)));
                let known = applied.filter(|it| provider_of(it.resource_type()).is_some());
                providers.extend(
                    known.filter_map(|it| world.config.resource(it)).map(|block| &block.provider),
                );
            }
            Repair::Wait(..) | Repair::File(_) => {}
        }
    }
    match all_at_once(providers.into_iter().map(|provider| witnesses(world, provider))) {
        Ok(blocks) => BTreeSet::from_iter(blocks.concat())
            .into_iter()
            .map(|block| examine(world, block))
            .collect(),
        Err(question) => vec![Err(question)],
    }
}

/// The blocks whose entries tell whether `provider` leads to the right cluster: its own, or if
/// those have no uid, the others that lead to the same server.
fn witnesses<'a>(
    world: &World<'a>,
    provider: &ProviderRef,
) -> Result<Vec<&'a ProviderRef>, Unread> {
    let with_uid =
        world.state.current().filter(|entry| entry.uid.is_some() && !entry.is_unfinished());
    let blocks: BTreeSet<&ProviderRef> = with_uid.map(|entry| &entry.provider).collect();
    if let Some(own) = blocks.get(provider) {
        return Ok(vec![own]);
    }
    let server = |block| match world.cluster(block) {
        Err(Unread::Unknown) => Ok(None),
        cluster => Ok(Some(&cluster?.server)),
    };
    let mut found = Vec::new();
    // Another alias of the same provider is as a rule another cluster.
    for block in
        blocks.into_iter().filter(|it| it.name != provider.name || it.block() == provider.block())
    {
        found.extend(
            server(provider)?.zip(server(block)?).is_some_and(|(a, b)| a == b).then_some(block),
        );
    }
    Ok(found)
}

fn examine(world: &World<'_>, provider: &ProviderRef) -> Examined {
    let entries =
        world.state.current().filter(|entry| entry.provider == *provider && !entry.is_unfinished());
    let stored: Vec<(&ObjectId, &String)> =
        entries.filter_map(|entry| entry.object.as_ref().zip(entry.uid.as_ref())).collect();
    let (first, rest) = stored.split_at(stored.len().min(FIRST_BATCH));

    let mut mismatches = Vec::new();
    for batch in [first, rest] {
        world.prefetch(provider, batch.iter().map(|(object, _)| *object))?;
        for &(object, uid) in batch {
            match world.live(provider, object).if_allowed()?.flatten() {
                Some(live) if live.metadata.uid == *uid => return Ok(None),
                Some(live) => mismatches.push((object, uid, &live.metadata.uid)),
                // An object may simply have been deleted.
                None => {}
            }
        }
    }
    let Some(&(object, stored_uid, live_uid)) = mismatches.first() else { return Ok(None) };
    let message = format!(
        "No object in state is on {}, though it has the names of {}: {object} has uid \
         {live_uid} there, and {stored_uid} in state.",
        world.cluster(provider)?.server,
        mismatches.len()
    );
    let help = "Check the provider's connection and the workspace. If the objects were recreated \
                on purpose, run `terraform apply -refresh-only`, or pass --skip wrong-cluster.";
    let mut finding = Finding::new(Rule::WrongCluster, Status::Blocked, message, help);
    finding.object = Some(object.clone());
    finding.location = world.config.providers.get(&provider.block()).cloned();
    Ok(Some(finding.into()))
}
