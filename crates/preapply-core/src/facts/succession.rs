//! Which address takes a live object over from one that is going away.

use super::{World, home};
use crate::model::{Action, Address, ObjectId, Rule, Stored, Unread};
use crate::providers::{Change, ResourceType};

/// The entry that holds the object of `change` now, under an address that is going away.
pub(crate) fn predecessor<'a>(
    world: &World<'a>,
    change: &Change,
) -> Result<Option<&'a Stored>, Unread> {
    match change.object.as_ref().filter(|_| is_new(change) || changes_object(change)) {
        Some(object) => leaving(world, change, object),
        None => Ok(None),
    }
}

/// The same for a change that takes its namespace from one that is changing hands too, and so
/// cannot name its object yet.
pub(crate) fn presumed_predecessor<'a>(
    world: &World<'a>,
    change: &Change,
) -> Result<Option<&'a Stored>, Unread> {
    let name =
        change.metadata()["name"].as_str().filter(|_| change.object.is_none() && is_new(change));
    let Some(name) = name else { return Ok(None) };
    let [home] = home::referenced_namespaces(world, change)[..] else { return Ok(None) };
    let Some(home) = predecessor(world, home)?.and_then(Stored::object) else { return Ok(None) };
    match change.resource_type.object_with_id(&format!("{}/{name}", home.name)) {
        Some(object) => leaving(world, change, &object),
        None => Ok(None),
    }
}

/// Whether `change` gives up its object for one of another name, as when a `count` shifts.
pub(crate) fn changes_object(change: &Change) -> bool {
    let old = change.resource_type.object_in(&change.step.before);
    matches!(change.step.action, Action::Replace { .. })
        && old.zip(change.object.as_ref()).is_some_and(|(old, new)| old != *new)
}

fn leaving<'a>(
    world: &World<'a>,
    change: &Change,
    object: &ObjectId,
) -> Result<Option<&'a Stored>, Unread> {
    for holder in world
        .claims
        .entries(object)
        .iter()
        .filter(|holder| !holder.deposed && holder.resource_type().is_some())
    {
        if (is_orphan(world, holder)
            || world
                .change_for(holder)
                .is_some_and(|it| it.address != change.address && changes_object(it)))
            && world.same_object(&change.provider, &holder.provider, object)?
        {
            return Ok(Some(holder));
        }
    }
    Ok(None)
}

/// Whether `change` creates only until `renamed`, or the `moved` block that it asks for, gives it
/// an entry. Other rules leave such a change to the next plan.
pub(crate) fn takes_over(world: &World<'_>, change: &Change) -> Result<bool, Unread> {
    if !world.policy.runs(Rule::Renamed) || !is_new(change) {
        return Ok(false);
    }
    if let (Some(_), Some(object)) = (predecessor(world, change)?, &change.object) {
        return Ok(world.live(&change.provider, object)?.is_some());
    }
    // While its namespace is renamed too, the object may not be known yet.
    for twin in change.resource_type.twins() {
        if let Some(stored) = world.state.get(&change.address.with_type(&twin))
            && new_address(world, stored)?.as_ref() == Some(&change.address)
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The address of another type that takes over from `stored`.
pub(crate) fn new_address(world: &World<'_>, stored: &Stored) -> Result<Option<Address>, Unread> {
    let address = world.config.destination(&stored.address);
    if address.resource_type() != stored.address.resource_type() {
        let is_kept = |change: &Change| {
            !is_new(change) && matches!(change.step.action, Action::Nothing | Action::Update)
        };
        let provider_moves_it = world.plan.failure.is_none()
            && world.state.get(&address).is_none()
            && world.changes.get(&address).is_some_and(is_kept);
        return Ok((!provider_moves_it).then_some(address));
    }
    let (Some(object), Some(resource_type)) = (&stored.object, stored.resource_type()) else {
        return Ok(None);
    };
    if !is_orphan(world, stored) {
        return Ok(None);
    }
    for twin in resource_type.twins().map(|twin| address.with_type(&twin)) {
        let Some(block) = world.config.resource(&twin).filter(|_| world.state.get(&twin).is_none())
        else {
            continue;
        };
        // With no name to go by, an account and a default account are not taken for each other.
        let same_role = ResourceType::parse(twin.resource_type()).map(ResourceType::role)
            == Some(resource_type.role());
        let takes_over = match world.changes.get(&twin) {
            Some(change) => {
                let metadata = change.metadata();
                is_new(change)
                    && metadata["name"].as_str().map_or(same_role, |name| name == object.name)
                    && change.object.as_ref().is_none_or(|planned| planned == object)
            }
            // `prevent_destroy` on a dependent can fail the plan; `-target` can leave the new block out of it.
            None => {
                let is_left_out = world.plan.failure.is_some()
                    || (world.changes.instances(&twin.block()).next().is_none()
                        && world.plan.is_targeted
                        && world.changes.get(&address).is_some());
                is_left_out && block.object.as_ref().map_or(same_role, |named| named == object)
            }
        };
        if takes_over && world.same_object(&block.provider, &stored.provider, object)? {
            return Ok(Some(twin));
        }
    }
    Ok(None)
}

/// Whether the entry's block or instance is gone, with no `removed` block to say what that means.
fn is_orphan(world: &World<'_>, stored: &Stored) -> bool {
    let address = world.config.destination(&stored.address);
    match world.changes.get(&address) {
        Some(change) => change.step.action == Action::Delete,
        None => world.config.resource(&address).is_none() && !world.config.removes(&address),
    }
}

fn is_new(change: &Change) -> bool {
    change.step.action == Action::Create || change.step.importing
}
