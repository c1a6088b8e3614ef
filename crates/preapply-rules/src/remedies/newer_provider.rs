//! Keeps repairs from editing an entry by an attribute that a newer provider has dropped.

use preapply_core::unstable::{Field, Proposal, Repair, StateEdit, Step, fields};
use preapply_picture::unstable::World;
use preapply_providers::unstable::provider_for;

use super::Diagnosis;

/// `proposal`, or else a blocked finding in its place.
pub(crate) fn vet(world: &World<'_>, proposal: Proposal) -> Proposal {
    let obstacle = |repair: &Repair| {
        let Repair::State(edit) = repair else { return None };
        let planned = proposal.finding.address.as_ref().and_then(|it| world.objects.step(it));
        let step = world.objects.step(edit.address()).or(planned)?;
        match edit {
            StateEdit::Amend { fields, .. } => obstacle_to_edit(world, step, fields),
            _ => {
                let entry = edit.live_entry()?;
                let set = fields(&entry.attributes).filter(|(_, value)| !value.is_null());
                lacking(world, world.objects.step(&entry.address)?, set.map(|(name, _)| name))
            }
        }
    };
    match proposal.repairs.iter().find_map(obstacle) {
        Some(help) => Diagnosis(proposal.finding).blocked(help),
        None => proposal,
    }
}

/// Why the entry of `step` is not edited at `fields`.
pub(crate) fn obstacle_to_edit(world: &World<'_>, step: &Step, fields: &[Field]) -> Option<String> {
    let attributes =
        fields.iter().filter(|(path, _)| path.first().is_some_and(|it| it == "attributes"));
    lacking(world, step, attributes.filter_map(|(path, _)| path.get(1)))
}

/// A plan has every attribute of the schema, as a value or as unknown.
fn lacking<'n>(
    world: &World<'_>,
    step: &Step,
    mut names: impl Iterator<Item = &'n String>,
) -> Option<String> {
    let provider = provider_for(&step.provider);
    let version = world.context(step).version.filter(|it| it.major > provider.newest_major())?;
    let sides = [&step.change.before, &step.change.after, &step.change.unknown];
    let name = names.find(|name| sides.iter().all(|it| it.get(name).is_none()))?;
    Some(format!(
        "Mend it by hand, or upgrade preapply. The repair would edit `{name}` in its entry, and \
         nothing shows that version {version} of the {} provider has that attribute.",
        provider.name().0
    ))
}
