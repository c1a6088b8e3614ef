//! The first stage: what must be applied by itself before the rest can be planned or applied.

use std::collections::{BTreeSet, HashSet};

use preapply_core::unstable::{Action, Proposal, Repair, Stage, Step, shell_word};
use preapply_core::{Address, ObjectId};
use preapply_picture::unstable::{Unread, World};
use preapply_providers::unstable::may_do_anything;

use super::Diagnosis;

/// Whether the apply is bound to fail without a first stage.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Failure {
    Certain,
    Likely,
}

/// The instances of `blocks` that the apply changes.
pub(crate) fn pending<'a>(
    world: &World<'_>,
    blocks: impl IntoIterator<Item = &'a Address>,
) -> Vec<Address> {
    let blocks: HashSet<&Address> = blocks.into_iter().filter(|block| !block.is_data()).collect();
    // Old releases save nothing of a plan that fails. The stage's own plan will tell.
    if world.plan.changes().next().is_none() {
        return blocks.into_iter().cloned().collect();
    } else if !blocks.iter().any(|block| world.plan.is_pending(block)) {
        return Vec::new();
    }
    let changes = world.plan.changes().filter(|(_, change)| {
        !matches!(change.action, Action::Nothing | Action::Delete | Action::Forget)
    });
    changes.map(|(address, _)| address).filter(|it| blocks.contains(&it.block())).cloned().collect()
}

/// What comes before `address` and may put objects into a cluster unseen, such as a release.
pub(crate) fn unseen_makers(world: &World<'_>, address: &Address) -> Vec<Address> {
    // A plan that has failed may have left them out.
    let upstream = world.objects.graph.upstream(address);
    pending(world, upstream.filter(|block| may_do_anything(block, world.config)))
}

impl Diagnosis {
    /// Applies `stage` if that is allowed; else gives its command. `otherwise` is another way out.
    pub(crate) fn first_stage(
        self,
        world: &World<'_>,
        mut stage: Stage,
        failure: Failure,
        otherwise: &str,
    ) -> Result<Proposal, Unread> {
        let prerequisites = stage.targets.clone();
        stage.targets = smallest(world, stage.targets);
        let is_replaced = |it| world.plan.change(it).is_some_and(|change| change.action.destroys());
        let (advice, block) = if let Some((target, other)) = shared_target(world, &stage.targets)? {
            let why = format!(
                "{target} must come first, but shares an object with {other} in this plan. Give \
                 that object one address, and run again."
            );
            (why, None)
        } else if stage.targets.iter().any(is_replaced) {
            let advice = "What must come first is replaced, which --apply-first never does. If \
                          that is meant, run the command below, then `preapply repair`, then the apply.";
            (advice.into(), Some(command(&stage.targets)))
        } else if world.policy.apply_first {
            let names: String = stage.targets.iter().map(|it| format!("\n{it}")).collect();
            let done = format!("Applied this first:{names}");
            let mut proposal = self.repairable("", done, vec![Repair::Stage(stage)]);
            proposal.finding.help =
                format!("Run `preapply repair --apply-first` to apply this first:{names}");
            return Ok(Proposal { prerequisites, ..proposal });
        } else {
            let advice = "Pass --apply-first; or run the command below, then `preapply repair`, \
                          then the apply.";
            (advice.into(), Some(command(&stage.targets)))
        };
        let sentence = format!("{advice} {otherwise}").trim_end().to_owned();
        let help = block.into_iter().fold(sentence, |help, block| help + "\n" + &block);
        let proposal =
            if failure == Failure::Certain { self.blocked(help) } else { self.warning(help) };
        Ok(Proposal { prerequisites, ..proposal })
    }
}

/// A target whose object, old or new, is also another resource's, as when a `count` shifts. An
/// apply of that target alone could destroy what is to stay.
fn shared_target<'t>(
    world: &World<'_>,
    targets: &'t [Address],
) -> Result<Option<(&'t Address, Address)>, Unread> {
    for (target, step) in
        targets.iter().filter_map(|target| Some((target, world.objects.step(target)?)))
    {
        for object in step.object.iter().chain(&step.replaces) {
            let custody = world.custody(&step.provider, object)?;
            let is_other = |other: &&Step| other.address != *target && other.release.is_none();
            if let Some(other) = custody.holders().chain(custody.deleters()).find(is_other) {
                return Ok(Some((target, other.address.clone())));
            }
        }
    }
    Ok(None)
}

/// The apply of `targets` alone, for a shell.
pub(crate) fn command(targets: &[Address]) -> String {
    let flags = targets.iter().map(|target| format!(" -target={}", shell_word(target)));
    format!("terraform apply{}", flags.collect::<String>())
}

/// Terraform adds what a target depends on, but not a namespace that it names by a literal. And it
/// refuses targets that leave out either end of a pending move.
fn smallest(world: &World<'_>, targets: Vec<Address>) -> Vec<Address> {
    let upstream: HashSet<&Address> =
        targets.iter().flat_map(|it| world.objects.graph.upstream(it)).collect();
    let earlier = upstream.iter().flat_map(|block| world.objects.instances(block));
    let steps = targets.iter().filter_map(|it| world.objects.step(it)).chain(earlier);
    let homes = steps.filter_map(|step| Some(ObjectId::namespace(step.namespace()?)));
    let makers = homes.flat_map(|home| world.objects.on(&home)).filter(|it| it.creates());
    let needed = targets
        .iter()
        .chain(makers.map(|step| &step.address))
        .filter(|it| !upstream.contains(&it.block()));
    let moved = world
        .plan
        .changes()
        .filter_map(|(to, change)| Some([change.moved_from.as_ref()?, to]))
        .flatten();
    needed.chain(moved).cloned().collect::<BTreeSet<_>>().into_iter().collect()
}
