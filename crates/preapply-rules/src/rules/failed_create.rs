//! `failed-create`: a create never finished, and left a live object with half an entry.

use preapply_core::unstable::{Field, Live, Proposal, StateEdit, Step, Stored, Taint, shell_word};
use preapply_core::{ObjectId, Rule};
use preapply_helm::unstable::Revision;
use preapply_picture::unstable::{Optional, World};
use preapply_providers::unstable::{Progress, field};

use super::Logic;
use crate::facts::accounts::is_account_type;
use crate::facts::tokens::{self, Account, Choice};
use crate::remedies::{Diagnose, Diagnosis, Examined, entry};

pub(super) const LOGIC: Logic = Logic::new(check);

fn check(world: &World<'_>) -> Vec<Examined> {
    let examine = |stored: &Stored| match (&stored.object, &stored.taint) {
        (Some(object), _)
            if stored.is_unfinished()
                && (stored.creator.is_some() || is_account_type(&stored.address)) =>
        {
            unfinished(world, stored, object)
        }
        (None, _) | (_, None | Some(Taint::Deliberate)) => Ok(None),
        (Some(object), Some(taint)) => match world
            .step_of(stored)
            .filter(|step| step.keeps_name() && !step.change.is_replace_requested)
        {
            Some(step) if step.is_release() => failed_install(world, stored, step, object),
            Some(step) => recovered(world, stored, step, object, taint),
            None => Ok(None),
        },
    };
    world.state.current().map(examine).collect()
}

/// An account whose create failed late, or anything that a stopped run was creating ahead.
fn unfinished(world: &World<'_>, stored: &Stored, object: &ObjectId) -> Examined {
    if let Some(creator) = &stored.creator {
        let live = world.live(&stored.provider, object)?;
        if !live.is_some_and(|live| live.was_written_by(creator)) {
            return Ok(Some(withdraw(world, stored, object, live)));
        }
    }
    let Some(step) = world.step_of(stored).filter(|step| step.holds_afterwards()) else {
        return Ok(None);
    };
    let Some(live) = world.live(&stored.provider, object)?.filter(|live| !live.is_terminating())
    else {
        return Ok(None);
    };
    let mut token = Choice::default();
    if is_account_type(&stored.address) {
        let account =
            Account { address: &step.address, provider: &stored.provider, id: object, live };
        token = tokens::choose(world, account, &stored.token)?;
    }
    let mut fields = entry::record(stored, Progress::Created { object, live, token: &token.name });
    let (message, action, done) = if stored.taint.is_some() {
        fields.push(untaint());
        let message = format!(
            "{object} was created, but the create failed afterwards and tainted it, so every apply \
             replaces it."
        );
        (message, "untaint it and fill in its entry", "Untainted it and filled in its entry.")
    } else {
        let message =
            format!("{object} was created by a run that stopped before it had finished the entry.");
        (message, "fill in its entry", "Filled in its entry.")
    };
    let amend = StateEdit::Amend { address: stored.address.clone(), fields };
    Ok(Some(diagnose(world, step, object, message).repairable(action, done, [amend])))
}

/// A create that ran out of time, or whose result the server rewrote, and whose object is well by now.
fn recovered(
    world: &World<'_>,
    stored: &Stored,
    step: &Step,
    object: &ObjectId,
    taint: &Taint,
) -> Examined {
    let live = world.live(&stored.provider, object).if_allowed()?.flatten();
    let is_well = |live: &&Live| {
        // A Service or an Ingress needs an address only where the provider was to wait for one.
        let never_waits = matches!(&*object.kind, "Service" | "Ingress")
            && matches!(taint, Taint::Differs { .. });
        !live.is_terminating()
            && (never_waits
                || live.is_healthy(&object.kind).unwrap_or(*taint != Taint::FailedCreate))
    };
    let Some(live) = live.filter(is_well) else { return Ok(None) };
    let (mut fields, cause) = match taint {
        Taint::FailedCreate => (
            entry::record(stored, Progress::Created { object, live, token: "" }),
            "the wait for it ran out",
        ),
        // Whoever changes a field becomes its manager, where the server's own rewriting leaves none.
        Taint::Differs { fields, manager }
            if !fields.iter().any(|it| live.has_other_manager_of(it, manager)) =>
        {
            (Vec::new(), "the server rewrote one of its values")
        }
        Taint::Differs { .. } | Taint::Unexplained | Taint::Deliberate => {
            return Ok(Some(ask(world, step, object)));
        }
    };
    fields.push(untaint());
    let message = format!(
        "{object} is healthy, but was tainted when {cause}, so the apply would replace it."
    );
    let amend = StateEdit::Amend { address: stored.address.clone(), fields };
    Ok(Some(diagnose(world, step, object, message).repairable(
        "untaint it",
        "Untainted it.",
        [amend],
    )))
}

/// An upgrade mends a release whose install failed.
fn failed_install(world: &World<'_>, stored: &Stored, step: &Step, release: &ObjectId) -> Examined {
    if world.latest(step)?.is_none_or(Revision::is_uninstalled) {
        return Ok(None);
    }
    let message = format!(
        "The install of {release} failed and tainted it, so the apply would uninstall it, volumes \
         and all, and install it again."
    );
    Ok(Some(diagnose(world, step, release, message).repairable(
        "untaint it, so that the apply upgrades it in place",
        "Untainted it, so that the apply upgrades it in place.",
        [StateEdit::Amend { address: stored.address.clone(), fields: vec![untaint()] }],
    )))
}

/// The entry is the same after a create that failed as after `terraform taint`.
fn ask(world: &World<'_>, step: &Step, object: &ObjectId) -> Proposal {
    let message = format!(
        "{object} is tainted, so the apply would replace it. Nothing shows whether its create \
         failed, or someone tainted it on purpose."
    );
    let help = format!("To keep it, run `terraform untaint {}`.", shell_word(&step.address));
    world.diagnose_step(Rule::FailedCreate, step, message).warning(help)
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
        .repairable("take the entry out", "Took the entry out.", [StateEdit::Withdraw { address }])
}

fn diagnose(world: &World<'_>, step: &Step, object: &ObjectId, message: String) -> Diagnosis {
    let diagnosis = world.diagnose(Rule::FailedCreate, &step.address, Some(object), message);
    match world.config.has_provisioner(&step.address) {
        true => diagnosis.and("Its provisioners never ran, and will not."),
        false => diagnosis,
    }
}

fn untaint() -> Field {
    field(&["status"], None)
}
