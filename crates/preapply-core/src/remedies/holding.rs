//! Releases and kubectl manifests whose object is live, though the plan creates it.

use super::Examined;
use super::release::diagnose;
use crate::facts::World;
use crate::facts::owner::owner;
use crate::model::{Action, ObjectId, Optional, Provider, Rule, Unread, shell_word};
use crate::providers::{Holding, Verb};

/// For each one that the plan destroys at one address, and creates at another.
pub(crate) fn moves(world: &World<'_>) -> Vec<Examined> {
    let all = world.holdings(Provider::Helm).chain(world.holdings(Provider::Kubectl));
    all.filter(|it| it.step.action.creates()).map(|it| moved(world, &it)).collect()
}

/// For each kubectl manifest that would silently take a live object over.
pub(crate) fn overwrites(world: &World<'_>) -> Vec<Examined> {
    let is_new = |it: &Holding<'_>| it.step.action.creates() && !it.keeps_name();
    let manifests = world.holdings(Provider::Kubectl).filter(|_| world.policy.only.is_none());
    manifests.filter(is_new).map(|it| overwritten(world, &it)).collect()
}

fn moved(world: &World<'_>, holding: &Holding<'_>) -> Examined {
    let Some(old) = world.former_holder(holding)?.filter(|_| !holding.keeps_name()) else {
        return Ok(None);
    };
    // With a block of unknown cluster on either side, the two may be different objects.
    if old.provider != *holding.provider {
        world.cluster(&old.provider)?;
        world.cluster(holding.provider)?;
    }
    let (from, to) = (&old.address, holding.address);
    // A deposed object has no step, and no block can move it.
    if !world.plan.step(from).is_some_and(|step| step.action.destroys()) {
        return Ok(None);
    }
    let message = format!(
        "{} is {from} in state, so the plan would destroy it there and create it here.",
        holding.object
    );
    let help = if from.resource_type() == to.resource_type() {
        format!(
            "If it is a rename, add to the root module:\nmoved {{\n  from = {from}\n  to   = {to}\n}}"
        )
    } else {
        format!(
            "To keep the object, run `terraform state rm {}`, or add to the root module:\nremoved \
             {{\n  from = {}\n  lifecycle {{\n    destroy = false\n  }}\n}}",
            shell_word(from),
            from.block(),
        )
    };
    Ok(Some(diagnose(world, Rule::Renamed, holding, message).blocked(help)))
}

fn overwritten(world: &World<'_>, manifest: &Holding<'_>) -> Examined {
    let Holding { provider, object, .. } = manifest;
    let Some(live) = world.live(provider, object).if_allowed()?.flatten() else { return Ok(None) };
    if is_left_to_others(world, manifest)? {
        return Ok(None);
    }
    let namespace = live.metadata.namespace.as_deref();
    let object = ObjectId::new(&object.api_version, &object.kind, namespace, &object.name);
    let message = format!(
        "{object} already exists. The apply would overwrite it without a word, and a destroy would \
         delete it."
    );
    let mut diagnosis =
        world.diagnose(Rule::AlreadyExists, manifest.address, Some(&object), message);
    if let Some(owner) = owner(live) {
        diagnosis = diagnosis.and(format!("It is managed by {owner}."));
    }
    Ok(Some(diagnosis.warning(
        "If Terraform should own it, go ahead. To write to it and never delete it, set \
         `apply_only = true`. Else give this one another name.",
    )))
}

/// Whether another finding speaks of it, or the configuration says that it passes from another address.
fn is_left_to_others(world: &World<'_>, manifest: &Holding<'_>) -> Result<bool, Unread> {
    let rivals = world.rivals(manifest, &manifest.object)?;
    let is_forgotten = world.claims.entries(&manifest.object).iter().any(|entry| {
        world.plan.step(&entry.address).is_some_and(|step| step.action == Action::Forget)
    });
    Ok(is_forgotten
        || rivals.iter().any(|it| it.verb == Verb::Creates)
        || (world.policy.runs(Rule::Renamed) && rivals.iter().any(|it| it.verb == Verb::Deletes)))
}
