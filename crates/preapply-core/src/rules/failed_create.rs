//! `failed-create`: a create never finished, and left a live object with half an entry.

use super::tokens::{self, Account, Choice};
use super::{Verdict, World, entry};
use crate::Rule;
use crate::kinds::Role;
use crate::model::{Action, Repair, Stored};

pub(crate) fn check(world: &World<'_>) -> Vec<Verdict> {
    // A deliberate taint has a uid. A namespace is only unfinished if creating ahead was cut short.
    let is_candidate = |entry: &&Stored| {
        entry.is_unfinished()
            && (entry.resource_type.is_account()
                || (entry.resource_type.role() == Role::Namespace && !entry.tainted))
    };
    world.state.current().filter(is_candidate).map(|entry| examine(world, entry)).collect()
}

fn examine(world: &World<'_>, stored: &Stored) -> Verdict {
    let (Some(object), Some(change)) = (&stored.object, world.change_for(stored)) else {
        return Ok(None);
    };
    if matches!(change.step.action, Action::Delete | Action::Forget) {
        return Ok(None);
    }
    let Some(live) = world.live(&stored.provider, object)?.filter(|live| !live.is_terminating())
    else {
        return Ok(None);
    };
    let mut token = Choice::default();
    if stored.resource_type.is_account() {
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
    let mut problem = world.problem(Rule::FailedCreate, &change.address, Some(object), message);
    if world.config.resource(&change.address).is_some_and(|block| block.has_provisioner) {
        problem = problem.and("Its provisioners never ran, and will not.");
    }
    Ok(Some(problem.repairable(
        action,
        done,
        vec![Repair::Amend { address: stored.address.clone(), fields }],
    )))
}
