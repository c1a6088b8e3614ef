//! `terminating-namespace`: the plan needs a namespace that is being deleted.

use std::collections::BTreeMap;

use super::{Verdict, World};
use crate::kinds::Role;
use crate::model::{Action, Change, Repair};
use crate::{ObjectId, Rule};

pub(crate) fn check(world: &World<'_>) -> Vec<Verdict> {
    let mut needed = BTreeMap::new();
    for change in world.plan.managed() {
        // The provider takes a terminating namespace for a present one, and plans nothing.
        let is_namespace = change.role() == Role::Namespace;
        let needs_it = is_namespace || change.creates() || change.step.action == Action::Update;
        if let Some(home) = change.object.as_ref().and_then(ObjectId::home).filter(|_| needs_it) {
            let first = needed.entry((&change.provider, home)).or_insert(change);
            if is_namespace {
                *first = change;
            }
        }
    }
    needed.iter().map(|((_, home), change)| examine(world, change, home)).collect()
}

fn examine(world: &World<'_>, change: &Change, home: &ObjectId) -> Verdict {
    if world.terminating_home(&change.provider, home)?.is_none() {
        return Ok(None);
    }
    let message =
        format!("{home} is being deleted, so nothing can be created in it or in its place.");
    let wait =
        Repair::AwaitDeletion { provider: change.provider.clone(), namespace: home.name.clone() };
    let problem = world.problem(Rule::TerminatingNamespace, &change.address, Some(home), message);
    Ok(Some(problem.repairable("wait until it is gone", "Waited until it was gone.", vec![wait])))
}
