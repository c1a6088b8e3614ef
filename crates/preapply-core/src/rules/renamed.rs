//! `renamed`: one live object changes address, and the plan would destroy it.

use serde_json::json;

use super::{Verdict, World, entry};
use crate::kinds::Role;
use crate::model::{Action, Change, NewEntry, Repair, Stored, Unread};
use crate::{Address, ObjectId, ResourceType, Rule};

pub(crate) fn check(world: &World<'_>) -> Vec<Verdict> {
    let retyped = world.state.current().map(|entry| retype(world, entry));
    let recreated = world.plan.managed().map(|change| recreate(world, change));
    retyped.chain(recreated).collect()
}

/// The entry that holds the object of `change` now, under an address that is going away.
pub(super) fn predecessor<'a>(
    world: &World<'a>,
    change: &Change,
) -> Result<Option<&'a Stored>, Unread> {
    let Some(object) = change.object.as_ref().filter(|_| is_new(change)) else { return Ok(None) };
    for holder in world.state.holders(object).filter(|holder| !holder.deposed) {
        if is_orphan(world, holder)
            && world.same_object(&change.provider, &holder.provider, object)?
        {
            return Ok(Some(holder));
        }
    }
    Ok(None)
}

/// Whether `change` creates only until this rule, or the `moved` block that it asks for, gives it
/// an entry. Other rules leave such a change to the next plan.
pub(super) fn takes_over(world: &World<'_>, change: &Change) -> Result<bool, Unread> {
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

/// Moves an entry whose type changes, by a `moved` block or under the same name.
fn retype(world: &World<'_>, stored: &Stored) -> Verdict {
    let (Some(to), Some(object)) = (new_address(world, stored)?, &stored.object) else {
        return Ok(None);
    };
    let Some(new_type) = ResourceType::parse(to.resource_type()) else { return Ok(None) };
    let from = &stored.address;
    let message = if world.config.destination(from) == to {
        format!("The provider refuses the moved block from {from}, so no plan can succeed.")
    } else {
        format!("{object} was {from}, so the plan would destroy it and create it again.")
    };
    let problem = world.problem(Rule::Renamed, &to, Some(object), message);

    if new_type.role() != Role::Manifest && new_type.kind() != object.kind {
        return Ok(Some(
            problem
                .and("That type holds another kind of object.")
                .blocked("Remove or correct the moved block."),
        ));
    }
    if world.state.get(&to).is_some() {
        let help = "Remove the entry that is wrong with `terraform state rm`.";
        return Ok(Some(problem.and("Both addresses are in state.").blocked(help)));
    }
    let rebuilt = if stored.resource_type.shares_implementation(new_type) {
        None
    } else if world.live(&stored.provider, object)?.is_some() {
        Some(rebuild(world, stored, object, &to, new_type))
    } else if world.plan.failure.is_some() {
        let help = "Remove the moved block: the apply then creates the object anew.";
        return Ok(Some(
            problem.and("The object is gone, so there is nothing to carry over.").blocked(help),
        ));
    } else {
        return Ok(None);
    };
    let repair = Repair::Move { from: from.clone(), to, rebuilt };
    Ok(Some(problem.repairable(
        "move its entry",
        "Moved its entry, and what refers to it.",
        vec![repair],
    )))
}

/// Stops any other destroy-and-create of one object: only its author knows that it is a rename.
fn recreate(world: &World<'_>, change: &Change) -> Verdict {
    let (Some(old), Some(object)) = (predecessor(world, change)?, &change.object) else {
        return Ok(None);
    };
    if new_address(world, old)?.is_some() || world.live(&change.provider, object)?.is_none() {
        return Ok(None);
    }
    let (from, to) = (world.config.destination(&old.address), &change.address);
    let message = format!(
        "{object} is {from} in state, so the plan would destroy it there and create it here."
    );
    let help = format!(
        "If it is a rename, add to the root module:\nmoved {{\n  from = {from}\n  to   = {to}\n}}"
    );
    Ok(Some(world.problem(Rule::Renamed, to, Some(object), message).blocked(help)))
}

/// The address of another type that takes over from `stored`.
fn new_address(world: &World<'_>, stored: &Stored) -> Result<Option<Address>, Unread> {
    let address = world.config.destination(&stored.address);
    if address.resource_type() != stored.address.resource_type() {
        let is_kept = |change: &Change| {
            !is_new(change) && matches!(change.step.action, Action::Nothing | Action::Update)
        };
        let provider_moves_it = world.plan.failure.is_none()
            && world.state.get(&address).is_none()
            && world.plan.change(&address).is_some_and(is_kept);
        return Ok((!provider_moves_it).then_some(address));
    }
    let Some(object) = &stored.object else { return Ok(None) };
    if !is_orphan(world, stored) {
        return Ok(None);
    }
    for twin in stored.resource_type.twins().map(|twin| address.with_type(&twin)) {
        let Some(block) = world.config.resource(&twin).filter(|_| world.state.get(&twin).is_none())
        else {
            continue;
        };
        // With no name to go by, an account and a default account are not taken for each other.
        let same_role = ResourceType::parse(twin.resource_type()).map(ResourceType::role)
            == Some(stored.resource_type.role());
        let takes_over = match world.plan.change(&twin) {
            Some(change) => {
                let metadata = change.metadata();
                is_new(change)
                    && metadata["name"].as_str().map_or(same_role, |name| name == object.name)
                    && change.object.as_ref().is_none_or(|planned| planned == object)
            }
            // `prevent_destroy` on a dependent can fail the plan; `-target` can leave the new block out of it.
            None => {
                let is_left_out = world.plan.failure.is_some()
                    || (world.plan.instances(&twin.block()).next().is_none()
                        && world.plan.is_targeted
                        && world.plan.change(&address).is_some());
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
    match world.plan.change(&address) {
        Some(change) => change.step.action == Action::Delete,
        None => world.config.resource(&address).is_none() && !world.config.removes(&address),
    }
}

fn is_new(change: &Change) -> bool {
    change.step.action == Action::Create || change.step.importing
}

/// A seed for the new type's own implementation to read the object into.
fn rebuild(
    world: &World<'_>,
    stored: &Stored,
    object: &ObjectId,
    to: &Address,
    new_type: ResourceType,
) -> NewEntry {
    if let Some(change) =
        world.plan.change(to).filter(|change| change.object.as_ref() == Some(object))
    {
        return entry::planned(world, change, object);
    }
    let mut metadata = stored.keys();
    metadata["name"] = json!(object.name);
    if let Some(namespace) = &object.namespace {
        metadata["namespace"] = json!(namespace);
    }
    entry::seed(world, to, new_type, &stored.provider, object, json!({"metadata": [metadata]}))
}
