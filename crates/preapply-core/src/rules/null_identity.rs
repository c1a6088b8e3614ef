//! `null-identity`: a failed create stored an identity of nulls, and every plan now fails.

use super::{Verdict, World, entry};
use crate::Rule;
use crate::model::Repair;

pub(crate) fn check(world: &World<'_>) -> Vec<Verdict> {
    // While plans succeed it does no harm: a write-only Secret has such an identity for good.
    let broken = world
        .state
        .current()
        .filter(|stored| stored.has_null_identity && world.plan.failure.is_some());
    broken
        .map(|stored| {
            let message = "A create that failed stored an identity of nulls, so the provider reports \"Unexpected Identity Change\".";
            // An identity that is absent is not compared, and the next refresh writes the true one.
            let fields = vec![entry::field(&["identity"], None)];
            let repair = Repair::Amend { address: stored.address.clone(), fields };
            let problem = world.problem(Rule::NullIdentity, &stored.address, stored.object.as_ref(), message.into());
            Ok(Some(problem.repairable("drop the identity", "Dropped the identity. Provider 3.2.1 fixes the cause.", vec![repair])))
        })
        .collect()
}
