//! `destroys-data`: the apply deletes something that takes data, or other objects, with it.

use preapply_core::unstable::{Action, Proposal, Step, Taint, Verb, listing, shell_word};
use preapply_core::{ObjectId, Rule, Unchecked};
use preapply_picture::unstable::{Cascade, Disk, Gap, Source, Unread, Verdicts, World, Write};
use preapply_providers::unstable::{Caveat, provider_for};

use super::Logic;
use crate::facts::owner::vital_role;
use crate::remedies::{Diagnose, Examined};

pub(super) const LOGIC: Logic = Logic { foretell, unchecked, ..Logic::NONE };

/// How many objects a finding names.
const NAMED: usize = 8;

fn foretell(world: &World<'_>, verdicts: &Verdicts<'_>) -> Vec<Examined> {
    let blanked = verdicts.all.iter().map(|judged| Ok(blanked(world, judged.step)));
    let lost = guarded(world, verdicts).map(|write| {
        let found = [abandoned(world, write)?, loss(world, write)?].into_iter().flatten();
        // Of two that are alike, the last is taken.
        let gravest = found.max_by_key(Proposal::is_blocked);
        Ok(match gravest {
            Some(_) if changes_hands(world, &write.step, &write.object)? => None,
            gravest => gravest,
        })
    });
    lost.chain(blanked).collect()
}

/// The writes of which it cannot be told what they take along.
fn unchecked(world: &World<'_>, verdicts: &Verdicts<'_>) -> Vec<Unchecked> {
    let unknown = |write: &Write<'_>| {
        let cascade = world.cascade(write).ok().filter(|it| describe(&write.object, it).is_none());
        let (Gap::Unseen(why) | Gap::Unchecked(why)) = cascade?.gap?;
        let reason = format!("what would go with it is not known: {why}");
        Some(Unchecked::new(write.step.address.clone(), reason))
    };
    guarded(world, verdicts).filter_map(unknown).collect()
}

/// `adopt` is no step of an apply, and so deletes nothing.
fn guarded<'v>(
    world: &World<'_>,
    verdicts: &'v Verdicts<'_>,
) -> impl Iterator<Item = &'v Write<'v>> {
    let is_an_apply = world.policy.only.is_none();
    verdicts.writes.iter().filter(move |write| is_an_apply && write.step.writes())
}

fn blanked(world: &World<'_>, step: &Step) -> Option<Proposal> {
    let Caveat { what, help } =
        provider_for(&step.provider).releases()?.blanked_input(step, world.config)?;
    let help = format!("{help}. If they are to go, pass {}.", skip(step));
    Some(world.diagnose_step(Rule::DestroysData, step, what).blocked(help))
}

fn abandoned(world: &World<'_>, Write { step, object, source, .. }: &Write<'_>) -> Examined {
    let entry = step.entry.as_ref().filter(|it| it.is_unapplied_adoption());
    let Some(entry) = entry.filter(|_| *source == Source::Plan && step.verb == Verb::Deletes)
    else {
        return Ok(None);
    };
    let verb = if step.change.action.creates() { "replace" } else { "delete" };
    let message =
        format!("The plan would {verb} {object}, which was adopted, and no apply has followed.");
    let diagnosis = world.diagnose_step(Rule::DestroysData, step, message);
    let help = format!(
        "To give it back, run `preapply undo` or `terraform state rm {}`.",
        shell_word(&step.address)
    );
    // An apply that has nothing to change is often skipped.
    Ok(Some(
        match entry.needed_no_update() || world.plan.is_destroy || step.change.is_replace_requested
        {
            true => diagnosis.warning(help),
            false => diagnosis.blocked(format!("{help} If it is to go, pass {}.", skip(step))),
        },
    ))
}

fn loss(world: &World<'_>, write: &Write<'_>) -> Examined {
    let (step, object) = (&write.step, &write.object);
    let is_asked = world.plan.is_destroy || is_asked_for(write);
    let takes_its_data = step.destroys() && (!step.subject.is_patch || step.subject.patches_data);
    let (loss, is_final) = match vital_role(object).filter(|_| takes_its_data) {
        Some(role) => (role.into(), true),
        None => {
            let cascade = world.cascade(write)?;
            match (describe(object, &cascade), cascade.gap) {
                // `check` often runs as a reader, and calls it unchecked.
                (None | Some((_, false)), Some(Gap::Unseen(why)))
                    if !is_asked && !world.policy.is_check =>
                {
                    (format!("What would go with it is not known: {why}."), true)
                }
                (Some(found), _) => found,
                (None, _) => return Ok(None),
            }
        }
    };
    let (what, way_out) = match (write.source, step.verb, step.change.action) {
        (Source::Hook, ..) => (
            "Before it runs the hook again, Helm would delete",
            "take the helm.sh/hook annotation off it, or leave only pre-install there",
        ),
        (_, Verb::Updates, _) => (
            "The apply would scale down",
            "keep its replicas, or set whenScaled to Retain in its persistentVolumeClaimRetentionPolicy",
        ),
        (_, _, Action::Update) => (
            "The upgrade would delete",
            "put it back in the chart, or annotate it with `helm.sh/resource-policy=keep`",
        ),
        (_, Verb::Unpatches, _) => (
            "The plan would take its data out of",
            "keep this block, or use a `removed` block with `destroy = false`",
        ),
        (_, _, Action::Replace { .. }) => {
            ("The plan would replace", "take back the change that forces it")
        }
        _ => ("The plan would delete", "use a `removed` block with `destroy = false`"),
    };
    let diagnosis =
        world.diagnose_step(Rule::DestroysData, step, format!("{what} {object}. {loss}"));
    let help = format!("If that is not meant, {way_out}. If it is, back up first");
    Ok(Some(match is_final && !is_asked {
        true => diagnosis.blocked(format!("{help}, and pass {}.", skip(step))),
        false => diagnosis.warning(help + "."),
    }))
}

/// Sentences on what goes with `object`, and whether that cannot be had back.
fn describe(
    object: &ObjectId,
    Cascade { objects, storage, gap }: &Cascade,
) -> Option<(String, bool)> {
    let worst = storage.iter().map(|(_, disk)| *disk).min();
    let fate = match worst {
        Some(Disk::Deleted) => ", data and all",
        Some(Disk::Unread) => ", data and all unless the reclaim policy is Retain",
        Some(Disk::Retained) => ". The disk is retained",
        None => "",
    };
    let lost = Vec::from_iter(storage.iter().map(|(it, _)| it).chain(objects));
    let sentence = match &lost[..] {
        [] => return None,
        [own] if *own == object && own.namespace.is_some() => {
            "It is bound, and its pods would lose its volume".into()
        }
        [own] if *own == object => "It is bound, and its claim would lose its storage".into(),
        _ => {
            let more = match (lost.len().saturating_sub(NAMED), gap) {
                (0, None) => None,
                (0, Some(_)) => Some("perhaps more that cannot be listed".into()),
                (more, None) => Some(format!("{more} more")),
                (more, Some(_)) => Some(format!("at least {more} more")),
            };
            let names = lost.iter().take(NAMED).map(ToString::to_string).chain(more);
            format!("With it would go {}", listing(names))
        }
    };
    Some((format!("{sentence}{fate}."), !objects.is_empty() || worst != Some(Disk::Retained)))
}

/// Whether the loss is the plain meaning of what the user wrote.
fn is_asked_for(Write { step, object, .. }: &Write<'_>) -> bool {
    let taint = step.entry.as_ref().and_then(|entry| entry.taint.as_ref());
    let is_asked = match step.change.action {
        _ if step.is_deposed() => false,
        Action::Delete => true,
        Action::Replace { .. } => {
            step.change.is_replace_requested || taint.is_some_and(|it| *it != Taint::FailedCreate)
        }
        _ => false,
    };
    // Whoever removes a release has not asked for the objects that others keep under its CRDs.
    is_asked && !(step.release.is_some() && object.defines().is_some())
}

/// Whether another address is to have the object, so that this deletion is the fault, not what goes with it.
fn changes_hands(world: &World<'_>, step: &Step, object: &ObjectId) -> Result<bool, Unread> {
    let is_taken = |object| {
        Ok(world.custody(&step.provider, object)?.holders().any(|it| it.address != step.address))
    };
    let release = step.release.as_ref().filter(|_| step.change.action.destroys());
    Ok(step.verb == Verb::Deletes && (is_taken(object)? || release.map_or(Ok(false), is_taken)?))
}

fn skip(step: &Step) -> String {
    format!("--skip {}", shell_word(format!("{}={}", Rule::DestroysData, step.address)))
}
