//! Which address takes a live object over from one that is going away.

use preapply_core::unstable::{Action, ProviderRef, Step, Stored, Subject, Verb};
use preapply_core::{Address, ObjectId};
use preapply_picture::unstable::{Unread, World};
use preapply_providers::unstable::{provider_for, subject_of_type};

use super::home;

/// The step of another resource that deletes the object which `step` creates.
pub(crate) fn predecessor(world: &World<'_>, step: &Step) -> Result<Option<Step>, Unread> {
    let is_new = step.creates() && !step.keeps_name() && world.has_namesake(step);
    step.object.as_ref().filter(|_| is_new).map_or(Ok(None), |object| deleter(world, step, object))
}

/// The same for a step that takes its namespace from one that is changing hands too, and so
/// cannot name its object yet.
pub(crate) fn presumed_predecessor(world: &World<'_>, step: &Step) -> Result<Option<Step>, Unread> {
    if !(step.subject.awaits_namespace && step.change.action == Action::Create) {
        return Ok(None);
    }
    let [home] = home::referenced_namespaces(world, step)[..] else { return Ok(None) };
    let namespace = predecessor(world, home)?.and_then(|old| old.object).map(|home| home.name);
    let presumed =
        Subject { awaits_namespace: namespace.is_none(), namespace, ..step.subject.clone() };
    presumed.object().map_or(Ok(None), |object| deleter(world, step, &object))
}

/// Whether `step` creates only until a rename, or a `moved` block, gives it an entry. What it
/// needs is known only from the plan after that.
pub(crate) fn takes_over(world: &World<'_>, step: &Step) -> Result<bool, Unread> {
    if !is_new(step) {
        return Ok(false);
    }
    if let (Some(_), Some(object)) = (predecessor(world, step)?, &step.object) {
        return Ok(world.live(&step.provider, object)?.is_some());
    }
    // While its namespace is renamed too, the object may not be known yet.
    for twin in twins(&step.provider, step.address.resource_type()) {
        if let Some(stored) = world.state.get(&step.address.with_type(&twin))
            && new_address(world, stored)?.as_ref() == Some(&step.address)
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The address of another type that takes over from `stored`.
pub(crate) fn new_address(world: &World<'_>, stored: &Stored) -> Result<Option<Address>, Unread> {
    let (address, old_type) =
        (world.config.destination(&stored.address), stored.address.resource_type());
    if address.resource_type() != old_type {
        let is_kept = |step: &Step| matches!(step.verb, Verb::Holds | Verb::Updates);
        let provider_moves_it = world.plan.failure.is_none()
            && world.state.get(&address).is_none()
            && world.objects.step(&address).is_some_and(is_kept);
        return Ok((!provider_moves_it).then_some(address));
    }
    let Some(object) = stored.object.as_ref().filter(|_| is_orphan(world, &address)) else {
        return Ok(None);
    };
    let on_existing = |resource_type| subject_of_type(resource_type).map(|it| it.on_existing);
    for twin in twins(&stored.provider, old_type) {
        // With no name to go by, an account and a default account are not taken for each other.
        let is_alike = subject_of_type(&twin).map(|it| it.on_existing) == on_existing(old_type);
        let twin = address.with_type(&twin);
        let Some(block) = world.config.resource(&twin).filter(|_| world.state.get(&twin).is_none())
        else {
            continue;
        };
        let takes_over = match world.objects.step(&twin) {
            Some(step) => {
                is_new(step)
                    && step.name().map_or(is_alike, |name| name == object.name)
                    && step.object.as_ref().is_none_or(|planned| planned == object)
            }
            // `prevent_destroy` on a dependent can fail the plan; `-target` can leave the new block out of it.
            None => {
                let is_left_out = world.plan.failure.is_some()
                    || (world.objects.instances(&twin.block()).next().is_none()
                        && world.plan.is_targeted
                        && world.plan.has(&address));
                is_left_out && block.object.as_ref().map_or(is_alike, |named| named == object)
            }
        };
        if takes_over && world.same_object(&block.provider, &stored.provider, object)? {
            return Ok(Some(twin));
        }
    }
    Ok(None)
}

fn deleter(world: &World<'_>, step: &Step, object: &ObjectId) -> Result<Option<Step>, Unread> {
    let is_movable = |other: &&Step| {
        let is_recreated = world.objects.step(&other.address).is_some_and(Step::keeps_name);
        other.address != step.address
            && other.release.is_none()
            && !other.is_deposed()
            && !is_recreated
    };
    Ok(world.custody(&step.provider, object)?.deleters().find(is_movable).cloned())
}

/// Whether the block or instance is gone, with no `removed` block to say what that means.
fn is_orphan(world: &World<'_>, address: &Address) -> bool {
    match world.plan.change(address) {
        Some(change) => change.action == Action::Delete,
        None => world.config.resource(address).is_none() && !world.config.removes(address),
    }
}

fn is_new(step: &Step) -> bool {
    step.change.action == Action::Create || step.change.importing
}

fn twins(provider: &ProviderRef, resource_type: &str) -> Vec<String> {
    provider_for(provider).converts().map(|it| it.twins(resource_type)).unwrap_or_default()
}
