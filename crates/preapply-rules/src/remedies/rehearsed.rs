//! What only a rehearsal shows of an edit.

use preapply_core::unstable::{
    Action, Config, Objects, Origin, Plan, Proposal, Repair, StateEdit, Step, Verb, listing,
};
use preapply_picture::unstable::{Screen, World};
use preapply_providers::unstable::provider_for;

use super::adoption::overwrites;

/// Adds to the message of `proposal` what the apply would do after its edit. `objects` are those of
/// a plan in which the provider has read the edited entry.
pub fn add_rehearsed_effects(proposal: &mut Proposal, objects: &Objects, config: &Config) {
    let step = proposal.finding.address.as_ref().and_then(|address| objects.step(address));
    let sentence = match (&proposal.repairs[..], step) {
        ([Repair::State(StateEdit::Adopt(entry))], Some(step))
            if step.verb == Verb::Updates && entry.origin != Origin::Mapped =>
        {
            let paths = provider_for(&step.provider).fields().map(|it| it.overwritten(step));
            let (screen, address) = (Screen::of_resource(step, config), step.address.to_string());
            paths.and_then(overwrites).map(|it| screen.hide_around(&it, &address))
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

/// The update that the one edit of `proposal` brings about, where the plan `before` it had none.
pub(crate) fn resent_step<'a>(
    world: &World<'a>,
    before: &Plan,
    proposal: &Proposal,
) -> Option<&'a Step> {
    let [Repair::State(StateEdit::Amend { .. })] = &proposal.repairs[..] else { return None };
    let step = world.objects.step(proposal.finding.address.as_ref()?)?;
    let actions = (before.change(&step.address)?.action, step.change.action);
    (actions == (Action::Nothing, Action::Update)).then_some(step)
}

/// What to do first, if that update of a release would not keep to its chart's version.
pub(crate) fn other_version(step: &Step) -> Option<String> {
    let [before, after] = [&step.change.before, &step.change.after].map(|it| &it["version"]);
    (step.is_release() && before != after).then(|| {
        format!("First set `version = {before}`: sending it again may take another version of the chart.")
    })
}
