//! `terminating-namespace`: the plan needs a namespace that is being deleted.

use std::collections::BTreeMap;

use preapply_core::unstable::{Repair, Step, Waiting};
use preapply_core::{ObjectId, Rule};
use preapply_picture::unstable::World;

use super::Logic;
use crate::remedies::{Diagnose, Examined};

pub(super) const LOGIC: Logic = Logic::new(check);

fn check(world: &World<'_>) -> Vec<Examined> {
    let mut needed = BTreeMap::new();
    for step in world.objects.planned().filter(|step| step.holds_afterwards()) {
        // The provider takes a terminating namespace for a present one, and plans nothing.
        let is_namespace = step.is_kind("Namespace");
        let needs_it = is_namespace || step.writes();
        if let Some(home) = step.object.as_ref().and_then(ObjectId::home).filter(|_| needs_it) {
            let first = needed.entry((&step.provider, home)).or_insert(step);
            if is_namespace {
                *first = step;
            }
        }
    }
    needed.iter().map(|((_, home), step)| examine(world, step, home)).collect()
}

fn examine(world: &World<'_>, step: &Step, home: &ObjectId) -> Examined {
    if world.terminating_home(&step.provider, home)?.is_none() {
        return Ok(None);
    }
    let message =
        format!("{home} is being deleted, so nothing can be created in it or in its place.");
    let wait =
        Repair::Wait(step.provider.clone(), Waiting::Deletion { namespace: home.name.clone() });
    let diagnosis = world.diagnose(Rule::TerminatingNamespace, &step.address, Some(home), message);
    Ok(Some(diagnosis.repairable("wait until it is gone", "Waited until it was gone.", vec![wait])))
}
