//! `already-exists`: the plan creates an object that is live.

use super::Logic;
use crate::facts::{World, succession};
use crate::model::{Action, Rule};
use crate::providers::{Change, Role};
use crate::remedies::{Examined, adoption, holding, release};

pub(super) const LOGIC: Logic = Logic::new(check);

fn check(world: &World<'_>) -> Vec<Examined> {
    let in_scope = |change: &&Change| match &world.policy.only {
        Some(only) => change.address == *only,
        // The default account's own type never creates: it takes over what is there.
        None => change.role() != Role::DefaultAccount,
    };
    world
        .changes
        .managed()
        .filter(|change| change.creates())
        .filter(in_scope)
        .map(|change| examine(world, change))
        .chain(release::adoptions(world))
        .chain(holding::overwrites(world))
        .collect()
}

fn examine(world: &World<'_>, change: &Change) -> Examined {
    let Some(object) = &change.object else { return Ok(None) };
    let replaces_itself = world.claims.entries(object).iter().any(|holder| {
        !holder.deposed && world.config.destination(&holder.address) == change.address
    }) || change.resource_type.object_in(&change.step.before).as_ref()
        == Some(object);
    if replaces_itself && change.step.action == (Action::Replace { create_first: false }) {
        return Ok(None);
    }
    let Some(live) = world.live(&change.provider, object)? else { return Ok(None) };

    let left_to_another_rule = (world.policy.runs(Rule::TerminatingNamespace)
        && world.terminating_home(&change.provider, object)?.is_some())
        || (world.policy.runs(Rule::Renamed) && succession::predecessor(world, change)?.is_some());
    // The object lives on under a newer API, and only another type can hold it.
    let is_removed = world.policy.runs(Rule::RemovedApi)
        && !world.policy.no_dry_run
        && change.resource_type.is_removed_in(&world.cluster(&change.provider)?.version);
    if left_to_another_rule || is_removed || goes_with_its_namespace(world, change) {
        return Ok(None);
    }

    let message = format!("{object} already exists, so creating it would fail.");
    let diagnosis = world.diagnose(Rule::AlreadyExists, &change.address, Some(object), message);
    Ok(Some(match change.step.action {
        Action::Create => adoption::propose(world, change, object, live, diagnosis)?,
        // An unfinished entry is `failed-create`'s to mend.
        _ if replaces_itself
            && world
                .state
                .get(&change.address)
                .is_some_and(|entry| entry.is_unfinished() && entry.is_account()) =>
        {
            return Ok(None);
        }
        _ if replaces_itself => {
            diagnosis.and("The plan replaces it, and creates the new one first.").blocked(
                "Remove create_before_destroy from it and from what depends on it, or use \
                 generate_name.",
            )
        }
        _ => diagnosis.and("This address still holds another object.").blocked(
            "Declare it in a block of its own, so that it can be adopted there and the old object \
             destroyed.",
        ),
    }))
}

/// Whether the apply first destroys the namespace, and the live object with it.
fn goes_with_its_namespace(world: &World<'_>, change: &Change) -> bool {
    let Some(home) = change
        .object
        .as_ref()
        .filter(|object| !object.is_default_account())
        .and_then(|object| object.home())
    else {
        return false;
    };
    world.declarers(&home).any(|namespace| {
        namespace.step.action == (Action::Replace { create_first: false })
            && namespace.provider == change.provider
            && namespace.resource_type.object_in(&namespace.step.before).as_ref() == Some(&home)
            && world.config.waits_for(&change.address, &namespace.address)
    })
}
