//! What only a rehearsal shows of an edit.

use preapply_core::unstable::{Objects, Origin, Proposal, Repair, StateEdit, Verb, listing};
use preapply_providers::unstable::provider_for;

use super::adoption::overwrites;

/// Adds to the message of `proposal` what the apply would do after its edit. `objects` are those of
/// a plan in which the provider has read the edited entry.
pub fn add_rehearsed_effects(proposal: &mut Proposal, objects: &Objects) {
    let step = proposal.finding.address.as_ref().and_then(|address| objects.step(address));
    let sentence = match (&proposal.repairs[..], step) {
        ([Repair::State(StateEdit::Adopt(entry))], Some(step))
            if step.verb == Verb::Updates && entry.origin != Origin::Mapped =>
        {
            overwrites(provider_for(&step.provider).overwritten(step))
        }
        ([Repair::State(StateEdit::Amend { .. })], Some(step))
            if !step.change.replace_paths.is_empty() =>
        {
            Some(format!(
                "The plan replaces it all the same, because of its {}.",
                listing(&step.change.replace_paths)
            ))
        }
        _ => None,
    };
    proposal.finding.message.extend(sentence.map(|sentence| format!(" {sentence}")));
}
