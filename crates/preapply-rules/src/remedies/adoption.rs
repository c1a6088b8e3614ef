//! Decides whether a live object may go into state.
//!
//! Adopting means that the apply overwrites the object, and a later destroy deletes it.

use preapply_core::unstable::{
    Live, OnExisting, Proposal, Repair, StateEdit, Step, Verb, Waiting, listing, shell_word,
};
use preapply_core::{ObjectId, Rule};
use preapply_picture::unstable::{Unread, World};
use preapply_providers::unstable::{Adoption, Found, provider_for};

use super::{Diagnose, Diagnosis, entry};
use crate::facts::accounts::is_account_type;
use crate::facts::owner::{owner, vital_role};
use crate::facts::tokens::{self, Account, Choice};

/// The adoption of `live` at the address of `step`, or why not.
pub(crate) fn propose(
    world: &World<'_>,
    step: &Step,
    object: &ObjectId,
    live: &Live,
    mut diagnosis: Diagnosis,
) -> Result<Proposal, Unread> {
    if live.is_terminating() {
        let help = "Run again once it is gone. If it stays, see which finalizer holds it.";
        return Ok(diagnosis.and("It is being deleted.").blocked(help));
    } else if let Some((why, help)) = conflict(world, step, object, live)? {
        return Ok(diagnosis.and(why).blocked(help));
    }
    let (cluster, is_account) = (world.cluster(&step.provider)?, is_account_type(&step.address));
    let mut token = Choice::default();
    if is_account {
        let account =
            Account { address: &step.address, provider: &step.provider, id: object, live };
        token = tokens::choose(world, account, "")?;
    }
    let found = Found { live, token: &token.name, ignored: &cluster.ignored };
    let rename = "Give the resource another name, or delete the object yourself.";
    let Some(Adoption { entry, removals, overwrites: overwritten_now, replacement }) =
        provider_for(&step.provider)
            .adopts()
            .and_then(|it| it.adoption(step, found, world.context(step)))
    else {
        return Ok(diagnosis.and("No entry of this type can be made for it.").blocked(rename));
    };
    if let Some(why) = replacement {
        return Ok(diagnosis.and(why).blocked(rename));
    }
    let (owner, vital_role) = (owner(live), vital_role(object));
    let adopt = Repair::State(StateEdit::Adopt(entry::adopted(world, step, object, live, entry)));
    let has_provisioner = world.config.has_provisioner(&step.address);
    let notes = [
        owner.as_ref().map(|owner| format!("It is managed by {owner}.")),
        (!removals.is_empty())
            .then(|| format!("The apply would remove its {}.", listing(&removals))),
        overwrites(overwritten_now),
        vital_role.map(Into::into),
        has_provisioner.then(|| "Its provisioners do not run for an adopted object.".into()),
        token.caveat(),
    ];
    for note in notes.into_iter().flatten() {
        diagnosis = diagnosis.and(note);
    }

    let patterns = &world.policy.adopt;
    let consented = if owner.is_some() || vital_role.is_some() {
        patterns.iter().any(|pattern| pattern.names(&step.address))
    } else {
        // Kubernetes recreates a default account, so nothing of it can be lost for good.
        (object.is_default_account() && removals.is_empty())
            || world.policy.may_adopt(&step.address, &live.metadata.uid)
    };
    if !consented {
        let exactly = match (owner, vital_role) {
            (Some(_), _) => " (exactly: no wildcard covers an object with another owner)",
            (None, Some(_)) => " (exactly: no wildcard covers this object)",
            (None, None) => "",
        };
        let help = format!(
            "If Terraform should own it, pass --adopt {}{exactly}. The apply then overwrites it, \
             and a destroy deletes it.",
            shell_word(&step.address)
        );
        return Ok(Proposal { repairs: vec![adopt], ..diagnosis.blocked(help) });
    }

    // An entry made before the token appears would have the apply remove that token.
    let token_is_coming = cluster.generates_tokens() && is_account && live.secrets.is_empty();
    Ok(if token_is_coming {
        let wait = Repair::Wait(
            step.provider.clone(),
            Waiting::Account { account: object.clone(), with_token: true },
        );
        diagnosis.repairable("wait for its token and adopt it", "Waited for its token.", vec![wait])
    } else {
        diagnosis.repairable("adopt it", "Adopted it into state.", vec![adopt])
    })
}

/// Whether the live object that `step` would create is going to be adopted. If not, it is
/// someone else's, and no rule may write to it or into it.
pub(crate) fn is_due(
    world: &World<'_>,
    step: &Step,
    object: &ObjectId,
    live: &Live,
) -> Result<bool, Unread> {
    // A user who turns the adoption off for an address has withheld consent to it.
    let rule = if step.subject.on_existing == OnExisting::TakesOver {
        Rule::TokenWait
    } else {
        Rule::AlreadyExists
    };
    let diagnosis = world.diagnose_step(rule, step, String::new());
    Ok(!world.policy.skips(rule, Some(&step.address))
        && !propose(world, step, object, live, diagnosis)?.is_blocked())
}

/// Why no consent lets `step` have `object`, and the way out, if that is because of another step.
pub(super) fn conflict(
    world: &World<'_>,
    step: &Step,
    object: &ObjectId,
    live: &Live,
) -> Result<Option<(String, String)>, Unread> {
    let custody = world.custody(&step.provider, object)?;
    let is_rival = |other: &&Step| {
        other.verb == Verb::Deletes || (other.holds_afterwards() && other.address != step.address)
    };
    let rival = custody
        .possible()
        .filter(is_rival)
        .min_by_key(|other| (!other.destroys(), other.creates()));
    let (rival, is_release) = match rival {
        Some(rival) => (rival, rival.release.is_some()),
        None => match world.marked_holder(live)? {
            Some(release) => (release, true),
            None => return Ok(None),
        },
    };
    let holder = &rival.address;
    let one_address = if is_release {
        "One object can have only one owner: take it out of the chart, or give this one another name."
    } else {
        "One object can have only one address: remove one of the blocks, or give it another name."
    };
    Ok(Some(match rival.verb {
        Verb::Deletes => (
            format!("{holder} holds it, and the apply would destroy it there."),
            format!(
                "To keep the object, first let go of it with `terraform state rm {}`{}. To have it \
                 made anew, apply that change first, with -target={0}.",
                shell_word(holder),
                if is_release { ", which leaves the whole release installed" } else { "" },
            ),
        ),
        Verb::Creates => (format!("{holder} declares it too."), one_address.into()),
        _ => (format!("{holder} already holds it."), one_address.into()),
    }))
}

pub(super) fn overwrites(paths: Vec<String>) -> Option<String> {
    (!paths.is_empty()).then(|| format!("The apply would overwrite its {}.", listing(paths)))
}
