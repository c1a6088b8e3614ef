//! `renamed`: one live object changes address, and the plan would destroy it.

use std::collections::BTreeMap;

use preapply_core::unstable::{StateEdit, Step, Stored, mentions, shell_word};
use preapply_core::{ObjectId, Rule};
use preapply_picture::unstable::{Optional, Unread, World, all_at_once};
use preapply_providers::unstable::{Conversion, Guide, provider_for, subject_of_type};

use super::Logic;
use crate::facts::succession::{new_address, predecessor, presumed_predecessor};
use crate::remedies::{Diagnose, Examined, entry, shift};

pub(super) const LOGIC: Logic = Logic { check, explains, ..Logic::NONE };

fn check(world: &World<'_>) -> Vec<Examined> {
    let creates = || world.objects.planned().filter(|step| step.creates());
    let retyped = world.state.current().map(|entry| retype(world, entry));
    let recreated = creates().map(|step| recreate(world, step));
    let upgraded = creates().map(|step| change_version(world, step));
    retyped.chain(recreated).chain(upgraded).chain([shift(world)]).collect()
}

/// Moves an entry whose type changes, by a `moved` block or under the same name.
fn retype(world: &World<'_>, stored: &Stored) -> Examined {
    let (Some(to), Some(object)) = (new_address(world, stored)?, &stored.object) else {
        return Ok(None);
    };
    let (from, provider) = (&stored.address, provider_for(&stored.provider).converts());
    let conversion =
        provider.and_then(|it| it.conversion(from.resource_type(), to.resource_type()));
    let Some((provider, conversion)) = provider.zip(conversion) else {
        return Ok(None);
    };
    let message = if world.config.destination(from) == to {
        format!("The provider refuses the moved block from {from}, so no plan can succeed.")
    } else {
        format!("{object} was {from}, so the plan would destroy it and create it again.")
    };
    let diagnosis = world.diagnose(Rule::Renamed, &to, Some(object), message);
    if subject_of_type(to.resource_type())
        .is_some_and(|it| !it.kind.is_empty() && it.kind != object.kind)
    {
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
    let rebuilt = if conversion == Conversion::Rename {
        None
    } else if let Some(live) = world.live(&stored.provider, object)? {
        let planned = world.objects.step(&to).filter(|step| step.object.as_ref() == Some(object));
        let (block, guide) = planned.map_or((&stored.provider, Guide::Stored(stored)), |step| {
            (&step.provider, Guide::Planned(&step.change))
        });
        // A manifest is read at the version that it plans.
        let object = planned.and_then(|step| step.object.as_ref()).unwrap_or(object);
        let Some(content) = provider.reading(to.resource_type(), object, guide) else {
            return Ok(None);
        };
        Some(entry::new(world, &to, block, object, Some(live), content))
    } else if world.plan.failure.is_some() {
        let help = "Remove the moved block: the apply then creates the object anew.";
        return Ok(Some(
            diagnosis.and("The object is gone, so there is nothing to carry over.").blocked(help),
        ));
    } else {
        return Ok(None);
    };
    let edit = StateEdit::Move { from: from.clone(), to, rebuilt };
    Ok(Some(diagnosis.repairable(
        "move its entry",
        "Moved its entry, and what refers to it.",
        [edit],
    )))
}

/// Stops any other destroy-and-create of one object: only its author knows that it is a rename.
fn recreate(world: &World<'_>, step: &Step) -> Examined {
    let Some((old, object)) = old_holder(world, step)?.filter(|(old, _)| !is_shifted(old, step))
    else {
        return Ok(None);
    };
    let (from, to) = (&old.address, &step.address);
    let message = format!(
        "{object} is {from} in state, so the plan would destroy it there and create it here."
    );
    let (old_type, new_type) = (from.resource_type(), to.resource_type());
    let can_move = old_type == new_type
        || provider_for(&old.provider)
            .converts()
            .and_then(|it| it.conversion(old_type, new_type))
            .is_some();
    let forget = format!("To keep the object, run `terraform state rm {}`", shell_word(from));
    let help = if can_move && !old.change.action.creates() && step.replaces.is_none() {
        format!(
            "If it is a rename, add to the root module:\nmoved {{\n  from = {from}\n  to   = {to}\n}}"
        )
    } else if world.config.resource(from).is_some() {
        // A `removed` block covers every instance, and cannot stand beside its resource.
        format!("{forget}.")
    } else {
        format!(
            "{forget}, or add to the root module:\nremoved {{\n  from = {}\n  lifecycle {{\n    \
             destroy = false\n  }}\n}}",
            old.block,
        )
    };
    Ok(Some(world.diagnose(Rule::Renamed, to, Some(&object), message).blocked(help)))
}

/// Stops a `count` that shifts, with one finding: its commands must be run in their order.
fn shift(world: &World<'_>) -> Examined {
    let creates = || world.objects.planned().filter(|step| step.creates());
    if !creates().any(|step| step.replaces.is_some() && !step.keeps_name()) {
        return Ok(None);
    }
    let (mut moves, mut first) = (BTreeMap::new(), None);
    for (step, found) in creates().zip(all_at_once(creates().map(|step| old_holder(world, step)))?)
    {
        if let Some((old, object)) = found.filter(|(old, _)| is_shifted(old, step)) {
            let from = old.entry.map_or(old.address, |entry| entry.address.clone());
            moves.insert(step.address.clone(), from.clone());
            first = first.or(Some((step, from, object)));
        }
    }
    let Some((step, from, object)) = first else { return Ok(None) };
    let more = match moves.len() - 1 {
        0 => String::new(),
        more => format!(" The same goes for {more} more."),
    };
    let message = format!(
        "{object} is {from} in state, so the plan would destroy it there and create it here.{more}"
    );
    let help = format!(
        "No moved block can follow a shift, which for_each would prevent. Keep the old \
         positions; or, in the job that applies, run these and then preapply again:\n{}",
        shift::commands(moves, |address| world.state.get(address).is_some()).join("\n")
    );
    Ok(Some(world.diagnose(Rule::Renamed, &step.address, Some(&object), message).blocked(help)))
}

/// The step that deletes the live object of `step`, unless [`retype`] moves its entry.
fn old_holder(world: &World<'_>, step: &Step) -> Result<Option<(Step, ObjectId)>, Unread> {
    let old = match predecessor(world, step)? {
        None => presumed_predecessor(world, step)?,
        known => known,
    };
    let Some((object, entry, old)) =
        old.and_then(|old| Some((old.object.clone()?, old.entry.clone()?, old)))
    else {
        return Ok(None);
    };
    let is_gone = !object.is_release()
        && matches!(world.live(&step.provider, &object).if_allowed()?, Some(None));
    Ok((!is_gone && new_address(world, &entry)?.is_none()).then_some((old, object)))
}

/// Whether either address gives up its object for one of another name, and `state mv` can follow.
fn is_shifted(old: &Step, step: &Step) -> bool {
    (step.replaces.is_some() || old.change.action.creates())
        && old.address.resource_type() == step.address.resource_type()
}

/// Lets an entry follow a new `apiVersion`, which would otherwise replace its object.
fn change_version(world: &World<'_>, step: &Step) -> Examined {
    let stored = step.entry.as_deref().filter(|stored| stored.taint.is_none());
    let (Some(stored), Some(old), Some(object)) = (stored, &step.replaces, &step.object) else {
        return Ok(None);
    };
    if step.change.is_replace_requested || old != object || old.api_version == object.api_version {
        return Ok(None);
    }
    let Some(live) = world.live(&step.provider, object)? else { return Ok(None) };
    let edits = match provider_for(&step.provider).resends().and_then(|it| it.version_change(step))
    {
        Some(fields) => Some(vec![StateEdit::Amend { address: stored.address.clone(), fields }]),
        None => entry::reread(world, stored, &step.address, &step.provider, object, live),
    };
    let (was, version) = (&old.api_version, &object.api_version);
    let message = format!(
        "{object} changes from {was} to {version}, so the plan would destroy it and create it again."
    );
    let (action, done) = (
        format!("have the provider read it as {version}"),
        format!("Had the provider read it as {version}."),
    );
    Ok(edits.map(|edits| {
        world.diagnose_step(Rule::Renamed, step, message).repairable(&action, done, edits)
    }))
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
