//! `renamed`: one live object changes address, and the plan would destroy it.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::Logic;
use crate::facts::World;
use crate::facts::succession::{changes_object, new_address, predecessor, presumed_predecessor};
use crate::model::{
    Action, Address, Live, NewEntry, ObjectId, Repair, Rule, Stored, Unread, mentions,
};
use crate::providers::{Change, ResourceType, Role};
use crate::remedies::{Examined, entry, holding, shift};

pub(super) const LOGIC: Logic = Logic { check, explains };

fn check(world: &World<'_>) -> Vec<Examined> {
    let retyped = world.entries().map(|entry| retype(world, entry));
    let recreated = world.changes.managed().map(|change| recreate(world, change));
    let upgraded = world.changes.managed().map(|change| change_version(world, change));
    retyped
        .chain(recreated)
        .chain(upgraded)
        .chain([shift(world)])
        .chain(holding::moves(world))
        .collect()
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
    let Some((old, object)) = old_entry(world, change)? else { return Ok(None) };
    if is_shifted(world, old, change) {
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

/// Stops a `count` that shifts, with one finding: its commands must be run in their order.
fn shift(world: &World<'_>) -> Examined {
    if !world.changes.managed().any(changes_object) {
        return Ok(None);
    }
    let (mut moves, mut first) = (BTreeMap::new(), None);
    for change in world.changes.managed().filter(|change| change.creates()) {
        if let Some((old, object)) =
            old_entry(world, change)?.filter(|(old, _)| is_shifted(world, old, change))
        {
            moves.insert(change.address.clone(), old.address.clone());
            first = first.or(Some((change, old, object)));
        }
    }
    let Some((change, old, object)) = first else { return Ok(None) };
    let more = match moves.len() - 1 {
        0 => String::new(),
        more => format!(" The same goes for {more} more."),
    };
    let message = format!(
        "{object} is {} in state, so the plan would destroy it there and create it here.{more}",
        old.address
    );
    let help = format!(
        "No moved block can follow a shift, which for_each would prevent. Keep the old \
         positions; or, in the job that applies, run these and then preapply again:\n{}",
        shift::commands(moves, |address| world.state.get(address).is_some()).join("\n")
    );
    Ok(Some(world.diagnose(Rule::Renamed, &change.address, Some(object), message).blocked(help)))
}

/// The entry that holds the live object of `change` now, unless [`retype`] moves it.
fn old_entry<'a>(
    world: &World<'a>,
    change: &Change,
) -> Result<Option<(&'a Stored, &'a ObjectId)>, Unread> {
    let old = match predecessor(world, change)? {
        None => presumed_predecessor(world, change)?,
        known => known,
    };
    let Some((old, object)) = old.and_then(|old| Some((old, old.object()?))) else {
        return Ok(None);
    };
    let is_lost = new_address(world, old)?.is_none()
        && world.live(&change.provider, change.object.as_ref().unwrap_or(object))?.is_some();
    Ok(is_lost.then_some((old, object)))
}

fn is_shifted(world: &World<'_>, old: &Stored, change: &Change) -> bool {
    changes_object(change) || world.change_for(old).is_some_and(changes_object)
}

/// Has the provider read a manifest at its new `apiVersion`, which would otherwise replace it.
fn change_version(world: &World<'_>, change: &Change) -> Examined {
    let Change { address, resource_type, provider, step, .. } = change;
    let stored = world.state.get(address).filter(|stored| !stored.tainted);
    let (Some(old), Some(object)) = (stored.and_then(Stored::object), &change.object) else {
        return Ok(None);
    };
    let is_only_cause = matches!(step.action, Action::Replace { .. })
        && !step.is_replace_requested
        && old == object
        && old.api_version != object.api_version;
    if !is_only_cause {
        return Ok(None);
    }
    let Some(live) = world.live(provider, object)? else { return Ok(None) };
    let (was, version) = (&old.api_version, &object.api_version);
    let message = format!(
        "{object} changes from {was} to {version}, so the plan would destroy it and create it again."
    );
    let entry = entry::seed(world, address, *resource_type, provider, object, live, Value::Null);
    Ok(Some(world.diagnose(Rule::Renamed, address, Some(object), message).repairable(
        &format!("have the provider read it as {version}"),
        format!("Had the provider read it as {version}."),
        vec![Repair::Drop { address: address.clone() }, Repair::Adopt(entry)],
    )))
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
