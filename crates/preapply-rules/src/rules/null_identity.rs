//! `null-identity`: a failed create stored an identity of nulls, and every plan now fails.

use preapply_core::Rule;
use preapply_core::unstable::{Proposal, StateEdit, Stored, mentions};
use preapply_picture::unstable::World;
use preapply_providers::unstable::field;

use super::Logic;
use crate::remedies::{Diagnose, Examined};

pub(super) const LOGIC: Logic = Logic { check, explains, minds_a_destroy: true, ..Logic::NONE };

fn check(world: &World<'_>) -> Vec<Examined> {
    // While plans succeed it does no harm: a write-only Secret has such an identity for good.
    if world.plan.failure.is_none() {
        return Vec::new();
    }
    let broken = world.state.current().filter(|stored| stored.has_null_identity);
    broken.map(|stored| Ok(Some(drop_identity(world, stored)))).collect()
}

/// An identity that is absent is not compared, and the next refresh writes the true one.
fn drop_identity(world: &World<'_>, stored: &Stored) -> Proposal {
    let Stored { address, object, .. } = stored;
    let message = "A create that failed stored an identity of nulls, so the provider reports \
                   \"Unexpected Identity Change\".";
    let fields = vec![field(&["identity"], None)];
    world.diagnose(Rule::NullIdentity, address, object.as_ref(), message.into()).repairable(
        "drop the identity",
        "Dropped the identity. Provider 3.2.1 fixes the cause.",
        [StateEdit::Amend { address: address.clone(), fields }],
    )
}

fn explains(error: &str) -> bool {
    mentions(error, &["Unexpected Identity Change"])
}
