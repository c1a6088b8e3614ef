//! Decides whether a live object may go into state.
//!
//! Adopting means that the apply overwrites the object, and a later destroy deletes it.

use super::tokens::{self, Account, Choice};
use super::world::Problem;
use super::{World, entry, owner::owner, visibility};
use crate::kinds::Role;
use crate::model::{Action, Change, Live, Proposal, Repair, Unread};
use crate::text::{listing, shell_word};
use crate::{ObjectId, Rule};

/// The adoption of `live` at the address of `change`, or why not.
pub(super) fn propose(
    world: &World<'_>,
    change: &Change,
    object: &ObjectId,
    live: &Live,
    mut problem: Problem,
) -> Result<Proposal, Unread> {
    if let Some((why, help)) = refusal(world, change, object, live)? {
        return Ok(problem.and(why).blocked(help));
    }
    let cluster = world.cluster(&change.provider)?;
    let mut token = Choice::default();
    if change.resource_type.is_account() {
        let account =
            Account { address: &change.address, provider: &change.provider, id: object, live };
        token = tokens::choose(world, account, "")?;
    }

    let owner = owner(live);
    let removals = visibility::removals(world, cluster, change, live, &token.name);
    let has_provisioner =
        world.config.resource(&change.address).is_some_and(|block| block.has_provisioner);
    let notes = [
        owner.as_ref().map(|owner| format!("It is managed by {owner}.")),
        (!removals.is_empty())
            .then(|| format!("The apply would remove its {}.", listing(&removals))),
        has_provisioner.then(|| "Its provisioners do not run for an adopted object.".into()),
        token.caveat(),
    ];
    for note in notes.into_iter().flatten() {
        problem = problem.and(note);
    }

    let entry = entry::adopted(world, cluster, change, object, live, &token.name);
    let patterns = &world.policy.adopt;
    let consented = if owner.is_some() {
        patterns.iter().any(|pattern| pattern.names(&change.address))
    } else {
        // Kubernetes recreates a default account, so nothing of it can be lost for good.
        (object.is_default_account() && removals.is_empty())
            || patterns.iter().any(|pattern| pattern.matches(&change.address))
    };
    if !consented {
        let exactly = if owner.is_some() {
            " (exactly: no wildcard covers an object with another owner)"
        } else {
            ""
        };
        let help = format!(
            "If Terraform should own it, pass --adopt {}{exactly}. The apply then overwrites it, \
             and a destroy deletes it.",
            shell_word(&change.address)
        );
        return Ok(Proposal { repairs: vec![Repair::Adopt(entry)], ..problem.blocked(help) });
    }

    // An entry made before the token appears would have the apply remove that token.
    let token_is_coming =
        cluster.generates_tokens() && change.resource_type.is_account() && live.secrets.is_empty();
    Ok(if token_is_coming {
        let wait = Repair::AwaitAccount {
            provider: change.provider.clone(),
            account: object.clone(),
            with_token: true,
        };
        problem.repairable("wait for its token and adopt it", "Waited for its token.", vec![wait])
    } else {
        problem.repairable("adopt it", "Adopted it into state.", vec![Repair::Adopt(entry)])
    })
}

/// Whether the live object that `change` would create is going to be adopted. If not, it is
/// someone else's, and no rule may write to it or into it.
pub(super) fn is_due(
    world: &World<'_>,
    change: &Change,
    object: &ObjectId,
    live: &Live,
) -> Result<bool, Unread> {
    let rule =
        if change.role() == Role::DefaultAccount { Rule::TokenWait } else { Rule::AlreadyExists };
    let problem = world.problem(rule, &change.address, None, String::new());
    Ok(world.policy.runs(rule) && !propose(world, change, object, live, problem)?.is_blocked())
}

/// A reason that no consent overrides, and the way out.
fn refusal(
    world: &World<'_>,
    change: &Change,
    object: &ObjectId,
    live: &Live,
) -> Result<Option<(String, String)>, Unread> {
    if live.is_terminating() {
        let help = "Run again once it is gone. If it stays, see which finalizer holds it.";
        return Ok(Some(("It is being deleted.".into(), help.into())));
    }
    let one_address =
        "One object can have only one address: remove one of the blocks, or give it another name.";
    for holder in world
        .state
        .holders(object)
        .filter(|holder| holder.address != change.address || holder.deposed)
    {
        let fate = world.change_for(holder).map(|change| change.step.action);
        let is_let_go = fate == Some(Action::Forget) && !holder.deposed;
        if is_let_go || !world.same_object(&change.provider, &holder.provider, object)? {
            continue;
        }
        return Ok(Some(match fate {
            Some(Action::Nothing | Action::Update) | None if !holder.deposed => {
                (format!("{} already holds it.", holder.address), one_address.into())
            }
            _ => (
                format!("{} holds it, and the apply would destroy it there.", holder.address),
                format!("Apply that change first, with -target={}.", shell_word(&holder.address)),
            ),
        }));
    }
    let planned = world.planned(&change.provider, object)?;
    if let Some(rival) = planned.iter().find(|rival| rival.address != change.address) {
        return Ok(Some((format!("{} declares it too.", rival.address), one_address.into())));
    }
    let generated = &live.metadata.generate_name;
    if matches!(change.role(), Role::Account | Role::Namespace) && !generated.is_empty() {
        let why = format!(
            "It was made with generate_name \"{generated}\", so the next plan would replace it."
        );
        return Ok(Some((
            why,
            "Give the resource another name, or delete the object yourself.".into(),
        )));
    }
    Ok(None)
}
