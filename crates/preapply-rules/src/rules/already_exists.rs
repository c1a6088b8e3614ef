//! `already-exists`: the plan creates an object that is live.

use preapply_core::unstable::{Action, Hook, Live, OnExisting, Order, Step, Verb, listing};
use preapply_core::{ObjectId, Rule};
use preapply_picture::unstable::{Optional, Unread, World, all_at_once, options};
use preapply_providers::unstable::provider_for;

use super::Logic;
use crate::facts::owner::owner;
use crate::facts::succession;
use crate::remedies::{Diagnose, Examined, adoption, hand_over, release};

pub(super) const LOGIC: Logic = Logic::new(check);

fn check(world: &World<'_>) -> Vec<Examined> {
    let in_scope = |step: &&Step| match &world.policy.only {
        Some(only) => step.address == *only,
        None => step.subject.on_existing != OnExisting::TakesOver,
    };
    let creates = world.objects.planned().filter(|step| step.creates()).filter(in_scope);
    let mut examined: Vec<_> = creates.map(|step| examine(world, step)).collect();
    for step in world.written_releases().filter(|_| world.policy.only.is_none()) {
        examined.push(leftover_hooks(world, step));
        let in_the_way = world.contents(step).and_then(|contents| {
            hand_over::propose(
                world,
                step,
                contents.chart.map_or(&[], |chart| &chart.foreign_objects),
            )
        });
        match in_the_way {
            Ok(proposals) => examined.extend(proposals.into_iter().map(|it| Ok(Some(it)))),
            Err(question) => examined.push(Err(question)),
        }
    }
    examined
}

/// Helm creates each hook, and first deletes the one of an earlier run only if its policy says so.
fn leftover_hooks(world: &World<'_>, release: &Step) -> Examined {
    let rendering = world.contents(release)?.chart.and_then(|chart| chart.rendering.as_ref());
    let hooks = rendering.iter().flat_map(|it| &it.hooks).filter(|_| options(release).runs_hooks);
    let hooks = hooks.filter(|hook| hook.runs_for(release) && !hook.replaces_leftover);
    let is_left = |hook: &Hook| {
        let live = world.live(&release.provider, &hook.object).if_allowed()?.flatten();
        Ok(live.is_some_and(|it| !it.is_terminating()).then(|| hook.object.clone()))
    };
    let left: Vec<ObjectId> = all_at_once(hooks.map(is_left))?.into_iter().flatten().collect();
    if left.is_empty() {
        return Ok(None);
    }
    let message = format!(
        "An earlier run of a hook has left {}, so Helm would fail to create that again.",
        listing(&left)
    );
    let diagnosis = world.diagnose_step(Rule::AlreadyExists, release, message);
    let help = "Read its logs, and delete it. To prevent this, add before-hook-creation to its \
            helm.sh/hook-delete-policy.";
    Ok(Some(match world.opaque_upstream(&release.address).next() {
        Some(earlier) => {
            diagnosis.and(format!("The change to {earlier} may clear the way.")).warning(help)
        }
        None => diagnosis.blocked(help),
    }))
}

fn examine(world: &World<'_>, step: &Step) -> Examined {
    let Some(object) = &step.object else { return Ok(None) };
    let is_deleted_first =
        step.change.action == (Action::Replace { create_first: false }) && !step.subject.is_kept;
    let overwrites = step.subject.on_existing == OnExisting::Overwrites;
    if step.keeps_name()
        && (is_deleted_first || step.meets_itself() || (overwrites && step.removal().is_none()))
    {
        return Ok(None);
    } else if step.is_release() {
        return release::in_use(world, step, object);
    }
    let live = match world.live(&step.provider, object) {
        // Such a create works either way.
        Err(Unread::Denied(_)) if overwrites => None,
        live => live?,
    };
    let Some(live) = live else { return Ok(None) };
    if world.policy.only.is_none() && is_out_of_the_way(world, step, object)? {
        return Ok(None);
    } else if overwrites {
        return overwritten(
            world,
            step,
            &object.in_namespace(live.metadata.namespace.as_deref()),
            live,
        );
    }

    let message = format!("{object} already exists, so creating it would fail.");
    let diagnosis = world.diagnose_step(Rule::AlreadyExists, step, message);
    Ok(Some(match step.change.action {
        Action::Create => adoption::propose(world, step, object, live, diagnosis)?,

        // The replacement goes once the entry is filled in.
        _ if step.keeps_name()
            && step.is_kind("ServiceAccount")
            && step.entry.as_ref().is_some_and(|it| it.is_unfinished()) =>
        {
            return Ok(None);
        }
        _ if step.keeps_name() => diagnosis
            .and("The plan replaces it, and leaves the old one in the cluster.")
            .blocked("Give the new one another name, or let Terraform destroy the old one."),

        _ => diagnosis.and("This address still holds another object.").blocked(
            "Declare it in a block of its own, so that it can be adopted there and the old object \
             destroyed.",
        ),
    }))
}

/// Whether the live object is not what the create would meet: it is deleted by then, or the
/// create fails for want of its API.
fn is_out_of_the_way(world: &World<'_>, step: &Step, object: &ObjectId) -> Result<bool, Unread> {
    let version = &world.cluster(&step.provider)?.version;
    let is_unserved = !world.policy.no_dry_run
        && provider_for(&step.provider)
            .converts()
            .is_some_and(|it| it.is_removed_in(step.address.resource_type(), version));
    let homes = object.home().filter(|home| home != object && !object.is_default_account());
    let mut goes_with_its_namespace = false;
    if let Some(home) = homes.filter(|home| world.objects.on(home).any(Step::keeps_name)) {
        goes_with_its_namespace = world.custody(&step.provider, &home)?.holders().any(|home| {
            home.keeps_name()
                && home.change.action == (Action::Replace { create_first: false })
                && world.order(home, step) == Order::Before
        });
    }
    Ok(is_unserved
        || goes_with_its_namespace
        || world.terminating_home(&step.provider, object)?.is_some()
        || succession::predecessor(world, step)?.is_some()
        || succession::takes_over(world, step)?
        || world
            .custody(&step.provider, object)?
            .deleters()
            .any(|it| it.release.is_some() && it.is_planned))
}

/// For a create that takes a live object over without a word.
fn overwritten(world: &World<'_>, step: &Step, object: &ObjectId, live: &Live) -> Examined {
    let diagnose =
        |message| world.diagnose(Rule::AlreadyExists, &step.address, Some(object), message);
    if step.keeps_name() {
        let message = format!(
            "The plan replaces {object}, and creates the new one first. That only writes to the old \
             one, which the apply would then delete."
        );
        return Ok(Some(
            diagnose(message)
                .blocked("Remove create_before_destroy from it and from what depends on it."),
        ));
    }
    // A `removed` block says that it is meant to pass to this address.
    let is_expected = |other: &Step| {
        other.address != step.address
            && other.is_planned
            && (other.verb == Verb::Forgets || other.creates())
    };
    if world.custody(&step.provider, object)?.steps.iter().any(is_expected) {
        return Ok(None);
    }
    let mut diagnosis = diagnose(format!(
        "{object} already exists. The apply would overwrite it without a word, and a destroy would \
         delete it."
    ));
    if let Some(owner) = owner(live) {
        diagnosis = diagnosis.and(format!("It is managed by {owner}."));
    }
    Ok(Some(diagnosis.warning(
        "If Terraform should own it, go ahead. To write to it and never delete it, set \
         `apply_only = true`. Else give this one another name.",
    )))
}
