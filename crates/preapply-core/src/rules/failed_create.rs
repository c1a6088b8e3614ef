//! `failed-create`: a create never finished, and left a live object with half an entry.

use super::Logic;
use crate::facts::World;
use crate::facts::tokens::{self, Account, Choice};
use crate::model::{
    Action, Address, Live, ObjectId, Optional, Proposal, Repair, Rule, Stored, shell_word,
};
use crate::providers::Role;
use crate::remedies::{Examined, entry, release};

pub(super) const LOGIC: Logic = Logic::new(check);

fn check(world: &World<'_>) -> Vec<Examined> {
    // A deliberate taint has a uid. A namespace is only unfinished if creating ahead was cut short.
    let is_candidate = |entry: &&Stored| {
        entry.is_unfinished() && (entry.is_account() || (is_namespace(entry) && !entry.tainted))
    };
    let has_failed = |entry: &&Stored| {
        let may_have_failed = entry.is_unfinished() || entry.was_rewritten || entry.was_awaited;
        entry.tainted && may_have_failed && !is_candidate(entry)
    };
    world
        .entries()
        .filter(is_candidate)
        .map(|entry| examine(world, entry))
        .chain(world.entries().filter(has_failed).map(|entry| recovered(world, entry)))
        .chain(release::untaintings(world))
        .collect()
}

fn examine(world: &World<'_>, stored: &Stored) -> Examined {
    let Some(object) = &stored.object else { return Ok(None) };
    // Release 0.1 named no field manager in the entry, and always created as this one.
    let creator = stored.creator.as_deref().or(is_namespace(stored).then_some("preapply"));
    if let Some(creator) = creator {
        let live = world.live(&stored.provider, object)?;
        if !live.is_some_and(|live| live.was_written_by(creator)) {
            return Ok(Some(withdraw(world, stored, object, live)));
        }
    }
    let Some(change) = world.change_for(stored) else { return Ok(None) };
    if matches!(change.step.action, Action::Delete | Action::Forget) {
        return Ok(None);
    }
    let Some(live) = world.live(&stored.provider, object)?.filter(|live| !live.is_terminating())
    else {
        return Ok(None);
    };
    let mut token = Choice::default();
    if stored.is_account() {
        let account =
            Account { address: &change.address, provider: &stored.provider, id: object, live };
        token = tokens::choose(world, account, &stored.default_secret_name)?;
    }
    let mut fields = entry::completion(object, live, &token.name);
    let (message, action, done) = if stored.tainted {
        fields.push(entry::field(&["status"], None));
        (
            format!(
                "{object} was created, but the create failed afterwards and tainted it, so every \
                 apply replaces it."
            ),
            "untaint it and fill in its entry",
            "Untainted it and filled in its entry.",
        )
    } else {
        (
            format!("{object} was created by a run that stopped before it had finished the entry."),
            "fill in its entry",
            "Filled in its entry.",
        )
    };
    let mut diagnosis = world.diagnose(Rule::FailedCreate, &change.address, Some(object), message);
    if world.config.has_provisioner(&change.address) {
        diagnosis = diagnosis.and("Its provisioners never ran, and will not.");
    }
    Ok(Some(diagnosis.repairable(
        action,
        done,
        vec![Repair::Amend { address: stored.address.clone(), fields }],
    )))
}

/// A create that ran out of time, or whose result the server rewrote, and whose object is well by now.
fn recovered(world: &World<'_>, stored: &Stored) -> Examined {
    let (Some(object), Some(change)) = (&stored.object, world.change_for(stored)) else {
        return Ok(None);
    };
    let step = &change.step;
    if !matches!(step.action, Action::Replace { .. })
        || step.is_replace_requested
        || change.object.as_ref() != Some(object)
    {
        return Ok(None);
    }
    let live = world.live(&stored.provider, object).if_allowed()?.flatten();
    let is_manifest = stored.was_rewritten || stored.was_awaited;
    let is_well = |live: &&Live| {
        // A Service or an Ingress needs an address only where the provider was to wait for one.
        let never_waits = matches!(&*object.kind, "Service" | "Ingress") && stored.was_rewritten;
        !live.is_terminating()
            && (never_waits || live.is_healthy(&object.kind).unwrap_or(is_manifest))
    };
    let Some(live) = live.filter(is_well) else { return Ok(None) };
    if stored.was_awaited && !stored.was_rewritten {
        return Ok(Some(ask(world, &change.address, object)));
    }
    let mut fields =
        if stored.was_rewritten { Vec::new() } else { entry::completion(object, live, "") };
    fields.push(entry::field(&["status"], None));
    let cause = if stored.was_rewritten {
        "the server rewrote one of its values"
    } else {
        "the wait for it ran out"
    };
    let message = format!(
        "{object} is healthy, but was tainted when {cause}, so the apply would replace it."
    );
    let mut diagnosis = world.diagnose(Rule::FailedCreate, &change.address, Some(object), message);
    if world.config.has_provisioner(&change.address) {
        diagnosis = diagnosis.and("Its provisioners never ran, and will not.");
    }
    let amend = Repair::Amend { address: stored.address.clone(), fields };
    Ok(Some(diagnosis.repairable("untaint it", "Untainted it.", vec![amend])))
}

/// The entry is the same after a wait that ran out as after `terraform taint`.
fn ask(world: &World<'_>, address: &Address, object: &ObjectId) -> Proposal {
    let message = format!(
        "{object} is tainted, so the apply would replace it. Nothing shows whether its wait ran \
         out, or someone tainted it on purpose."
    );
    let help = format!("To keep it, run `terraform untaint {}`.", shell_word(address));
    world.diagnose(Rule::FailedCreate, address, Some(object), message).warning(help)
}

/// Left in state, the entry would take whatever gets that name for its own.
fn withdraw(
    world: &World<'_>,
    stored: &Stored,
    object: &ObjectId,
    live: Option<&Live>,
) -> Proposal {
    let since = if live.is_some() { " Someone else has created it since." } else { "" };
    let message =
        format!("A run that stopped had put {object} in state, and never created it.{since}");
    let address = stored.address.clone();
    world
        .diagnose(Rule::FailedCreate, &world.config.destination(&address), Some(object), message)
        .repairable("take the entry out", "Took the entry out.", vec![Repair::Withdraw { address }])
}

fn is_namespace(stored: &Stored) -> bool {
    stored.resource_type().is_some_and(|resource_type| resource_type.role() == Role::Namespace)
}
