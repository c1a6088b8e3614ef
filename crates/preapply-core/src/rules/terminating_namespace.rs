//! `terminating-namespace`: the plan needs a namespace that is being deleted.

use std::collections::BTreeMap;

use super::Logic;
use crate::facts::World;
use crate::model::{Action, ObjectId, Repair, Rule};
use crate::providers::{Change, Role};
use crate::remedies::Examined;

pub(super) const LOGIC: Logic = Logic::new(check);

fn check(world: &World<'_>) -> Vec<Examined> {
    let mut needed = BTreeMap::new();
    for change in world.changes.managed() {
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

fn examine(world: &World<'_>, change: &Change, home: &ObjectId) -> Examined {
    if world.terminating_home(&change.provider, home)?.is_none() {
        return Ok(None);
    }
    let message =
        format!("{home} is being deleted, so nothing can be created in it or in its place.");
    let wait =
        Repair::AwaitDeletion { provider: change.provider.clone(), namespace: home.name.clone() };
    let diagnosis =
        world.diagnose(Rule::TerminatingNamespace, &change.address, Some(home), message);
    Ok(Some(diagnosis.repairable("wait until it is gone", "Waited until it was gone.", vec![wait])))
}
