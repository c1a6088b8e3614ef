//! `declared-twice`: two addresses create or hold one object.

use super::Logic;
use crate::facts::World;
use crate::model::{
    Action, Live, ObjectId, Optional, Provider, Repair, Rule, Stored, Unread, listing,
};
use crate::providers::{Change, Claim, Role, Verb, patches_data, release_of};
use crate::remedies::Examined;

pub(super) const LOGIC: Logic = Logic::new(check);

fn check(world: &World<'_>) -> Vec<Examined> {
    let created = world.changes.managed().filter(|it| posts(it)).map(|it| created_twice(world, it));
    created.chain(world.entries().map(|stored| removed_holder(world, stored))).collect()
}

/// The default account's own type only takes over what is there.
fn posts(change: &Change) -> bool {
    change.creates() && change.role() != Role::DefaultAccount
}

/// Reports on the first of the blocks. If the object is live, `already-exists` does.
fn created_twice(world: &World<'_>, change: &Change) -> Examined {
    let Some(object) = &change.object else { return Ok(None) };
    if world.declarers(object).filter(|it| posts(it)).nth(1).is_none() {
        return Ok(None);
    }
    let mut makers = world.planned(&change.provider, object)?;
    makers.retain(|it| posts(it));
    let is_first = makers.first().is_some_and(|first| first.address == change.address);
    if makers.len() < 2 || !is_first {
        return Ok(None);
    }
    match world.live(&change.provider, object) {
        Ok(Some(_)) => return Ok(None),
        Ok(None) | Err(Unread::Unknown) => {}
        Err(other) => return Err(other),
    }
    let message = format!(
        "{} each create {object}, so the apply would fail on the second.",
        listing(makers.iter().map(|it| &it.address))
    );
    let help = "One object can have only one address: declare it once and refer to that, or give each its own name.";
    Ok(Some(
        world.diagnose(Rule::DeclaredTwice, &change.address, Some(object), message).blocked(help),
    ))
}

fn removed_holder(world: &World<'_>, stored: &Stored) -> Examined {
    let (Some(object), Some(change)) = (&stored.object, world.change_for(stored)) else {
        return Ok(None);
    };
    let lets_go = match change.step.action {
        Action::Delete => true,
        Action::Replace { .. } => change.object.as_ref().is_some_and(|new| new != object),
        _ => false,
    };
    // Only the live object tells which release holds it, so a plain destroy reads nothing without one.
    let has_others = world.claims.on(object).iter().any(|it| it.address != change.address)
        || world.versions.contains_key(&Provider::Helm);
    if !lets_go || !has_others {
        return Ok(None);
    }
    let Some(live) = world.live(&stored.provider, object).if_allowed()?.flatten() else {
        return Ok(None);
    };
    let Some(heir) = heir(world, stored, object, live)? else { return Ok(None) };
    let needs = match heir.verb {
        Verb::Patches => "writes to it",
        Verb::Creates => "is marked as its owner",
        _ => "goes on holding it",
    };
    let message = format!("The plan would destroy {object} here, though {} {needs}.", heir.address);
    Ok(Some(
        world.diagnose(Rule::DeclaredTwice, &change.address, Some(object), message).repairable(
            "drop this entry, so that the object lives",
            "Dropped this entry, so that the object lives.",
            vec![Repair::Drop { address: stored.address.clone() }],
        ),
    ))
}

/// Another address that needs the very same object after the apply.
fn heir<'a>(
    world: &World<'a>,
    stored: &Stored,
    object: &ObjectId,
    live: &Live,
) -> Result<Option<&'a Claim>, Unread> {
    let through_release = release_of(live).map_or(&[][..], |release| world.claims.on(&release));
    for claim in world.claims.on(object).iter().chain(through_release) {
        let step = world.plan.step(&claim.address);
        let stays = match (claim.verb, step) {
            // An import under a new address is a rename.
            (Verb::Holds, Some(step)) => !step.importing,
            (Verb::Holds, None) => {
                world.plan.is_targeted && world.config.resource(&claim.address).is_some()
            }
            // The object bears this release's marks already, so the install takes it as it is.
            (Verb::Creates, _) => claim.provider.provider == Provider::Helm,
            // Labels that were left behind are no reason to keep what was to go.
            (Verb::Patches, Some(step)) => {
                step.action == Action::Create
                    || (patches_data(&claim.address) && !step.after.is_null())
            }
            _ => false,
        };
        let is_same = || match (&claim.uid, claim.provider.provider) {
            (Some(uid), _) => Ok(*uid == live.metadata.uid),
            (None, Provider::Kubernetes) => {
                world.same_object(&stored.provider, &claim.provider, object)
            }
            (None, other) => Ok(other == Provider::Helm),
        };
        if stays && is_same()? {
            return Ok(Some(claim));
        }
    }
    Ok(None)
}
