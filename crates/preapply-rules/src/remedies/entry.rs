//! Completes what a provider gives for a new entry.

use preapply_core::unstable::{Field, Live, NewEntry, ProviderRef, StateEdit, Step, Stored};
use preapply_core::{Address, ObjectId};
use preapply_picture::unstable::World;
use preapply_providers::unstable::{EntryContent, Guide, Progress, provider_for};

/// The entry at `address` for `object`, which is `live` unless it is yet to be created.
pub(crate) fn new(
    world: &World<'_>,
    address: &Address,
    provider: &ProviderRef,
    object: &ObjectId,
    live: Option<&Live>,
    content: EntryContent,
) -> NewEntry {
    let EntryContent { origin, schema_version, attributes } = content;
    let mut dependencies: Vec<_> =
        world.objects.graph.upstream(address).filter(|block| !block.is_data()).cloned().collect();
    dependencies.sort();
    let uid = live.map(|live| live.metadata.uid.clone()).unwrap_or_default();
    NewEntry {
        address: address.clone(),
        provider: provider.clone(),
        object: object.clone(),
        uid,
        origin,
        schema_version,
        attributes,
        dependencies,
    }
}

/// The same for an object that was someone else's until now.
pub(crate) fn adopted(
    world: &World<'_>,
    step: &Step,
    object: &ObjectId,
    live: &Live,
    content: EntryContent,
) -> NewEntry {
    let mut entry = new(world, &step.address, &step.provider, object, Some(live), content);
    // Kubernetes recreates a default account, so none is lost with an abandoned change.
    entry
        .dependencies
        .extend(Stored::ADOPTION_MARK.parse().ok().filter(|_| !object.is_default_account()));
    entry
}

/// The edits that have the provider read the `object` of `stored` anew, if it can.
pub(crate) fn reread(
    world: &World<'_>,
    stored: &Stored,
    address: &Address,
    provider: &ProviderRef,
    object: &ObjectId,
    live: &Live,
) -> Option<Vec<StateEdit>> {
    let content = provider_for(provider).converts()?.reading(
        address.resource_type(),
        object,
        Guide::Stored(stored),
    )?;
    let entry = new(world, address, provider, object, Some(live), content);
    Some(vec![StateEdit::Drop { address: stored.address.clone() }, StateEdit::Adopt(entry)])
}

/// The fields of the entry `stored` that record `progress`.
pub(crate) fn record(stored: &Stored, progress: Progress<'_>) -> Vec<Field> {
    provider_for(&stored.provider).accounts().map(|it| it.record(progress)).unwrap_or_default()
}
