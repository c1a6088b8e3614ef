//! `field-conflict`: another field manager owns a field that the apply sets.

use std::collections::BTreeMap;

use preapply_core::Rule;
use preapply_core::unstable::{Proposal, listing};
use preapply_picture::unstable::{Cause, Judged, Refusal, Verdicts, World};
use preapply_providers::unstable::provider_for;

use super::Logic;
use crate::remedies::{Diagnose, Examined};

pub(super) const LOGIC: Logic = Logic { foretell, ..Logic::NONE };

fn foretell(world: &World<'_>, verdicts: &Verdicts<'_>) -> Vec<Examined> {
    let conflicts = verdicts.refused(|cause| cause == Cause::FieldConflict);
    conflicts.map(|(judged, refusal)| Ok(Some(examine(world, judged, refusal)))).collect()
}

fn examine(world: &World<'_>, judged: &Judged<'_>, refusal: &Refusal<'_>) -> Proposal {
    let mut by_manager = BTreeMap::<_, Vec<_>>::new();
    for (field, conflict) in refusal.reply.causes() {
        // It reads: conflict with "kubectl-patch" using v1
        let manager = conflict.split('"').nth(1).unwrap_or(conflict);
        by_manager.entry(manager).or_default().push(field.trim_start_matches('.'));
    }
    let owners =
        by_manager.iter().map(|(manager, fields)| format!("{manager} owns {}", listing(fields)));
    let message = format!(
        "The apply would meet a field manager conflict on {}: {}.",
        judged.subject(),
        world.quote(judged.step, &owners.collect::<Vec<_>>().join("; ")),
    );
    let help = match provider_for(&judged.step.provider).force_argument(judged.step) {
        Some(force) => format!(
            "Add `{force}` to take those fields over, or leave them out of the configuration."
        ),
        None => "Leave those fields out of the configuration.".into(),
    };
    world.diagnose_step(Rule::FieldConflict, judged.step, message).conclude_like(refusal, &help)
}
