//! `renamed`: one live object changes address, and the plan would destroy it.

use serde_json::json;

use super::Logic;
use crate::facts::World;
use crate::facts::succession::{new_address, predecessor};
use crate::model::{Address, Live, NewEntry, ObjectId, Repair, Rule, Stored, mentions};
use crate::providers::{Change, ResourceType, Role};
use crate::remedies::{Examined, entry, holding};

pub(super) const LOGIC: Logic = Logic { check, explains };

fn check(world: &World<'_>) -> Vec<Examined> {
    let retyped = world.entries().map(|entry| retype(world, entry));
    let recreated = world.changes.managed().map(|change| recreate(world, change));
    retyped.chain(recreated).chain(holding::moves(world)).collect()
}

/// Moves an entry whose type changes, by a `moved` block or under the same name.
fn retype(world: &World<'_>, stored: &Stored) -> Examined {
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
    let diagnosis = world.diagnose(Rule::Renamed, &to, Some(object), message);

    if new_type.role() != Role::Manifest && new_type.kind() != object.kind {
        return Ok(Some(
            diagnosis
                .and("That type holds another kind of object.")
                .blocked("Remove or correct the moved block."),
        ));
    }
    if world.state.get(&to).is_some() {
        let help = "Remove the entry that is wrong with `terraform state rm`.";
        return Ok(Some(diagnosis.and("Both addresses are in state.").blocked(help)));
    }
    let rebuilt = if stored.resource_type().is_some_and(|old| old.shares_implementation(new_type)) {
        None
    } else if let Some(live) = world.live(&stored.provider, object)? {
        Some(rebuild(world, stored, object, live, &to, new_type))
    } else if world.plan.failure.is_some() {
        let help = "Remove the moved block: the apply then creates the object anew.";
        return Ok(Some(
            diagnosis.and("The object is gone, so there is nothing to carry over.").blocked(help),
        ));
    } else {
        return Ok(None);
    };
    let repair = Repair::Move { from: from.clone(), to, rebuilt };
    Ok(Some(diagnosis.repairable(
        "move its entry",
        "Moved its entry, and what refers to it.",
        vec![repair],
    )))
}

/// Stops any other destroy-and-create of one object: only its author knows that it is a rename.
fn recreate(world: &World<'_>, change: &Change) -> Examined {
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
    Ok(Some(world.diagnose(Rule::Renamed, to, Some(object), message).blocked(help)))
}

/// A seed for the new type's own implementation to read the object into.
fn rebuild(
    world: &World<'_>,
    stored: &Stored,
    object: &ObjectId,
    live: &Live,
    to: &Address,
    new_type: ResourceType,
) -> NewEntry {
    if let Some(change) =
        world.changes.get(to).filter(|change| change.object.as_ref() == Some(object))
    {
        return entry::planned(world, change, object, live);
    }
    let mut metadata = stored.keys();
    metadata["name"] = json!(object.name);
    if let Some(namespace) = &object.namespace {
        metadata["namespace"] = json!(namespace);
    }
    entry::seed(
        world,
        to,
        new_type,
        &stored.provider,
        object,
        live,
        json!({"metadata": [metadata]}),
    )
}

fn explains(error: &str) -> bool {
    mentions(
        error,
        &[
            "Move Resource State",
            "Unable to Move Resource",
            "moved",
            "Moved",
            "Resource type mismatch",
            "prevent_destroy",
        ],
    )
}
