//! The first stage: what must be applied by itself before the rest can be planned or applied.

use std::collections::{BTreeSet, HashSet};

use super::Diagnosis;
use crate::facts::World;
use crate::model::{Action, Address, Proposal, Repair, Stage, shell_word};
use crate::providers::{Verb, may_do_anything, objects_of};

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
    if world.plan.steps().next().is_none() {
        return blocks.into_iter().cloned().collect();
    } else if !blocks.iter().any(|block| world.plan.is_pending(block)) {
        return Vec::new();
    }
    let steps = world.plan.steps().filter(|(_, step)| {
        !matches!(step.action, Action::Nothing | Action::Delete | Action::Forget)
    });
    steps.map(|(address, _)| address).filter(|it| blocks.contains(&it.block())).cloned().collect()
}

/// What comes before `address` and may put objects into a cluster unseen, such as a release.
pub(crate) fn unseen_makers(world: &World<'_>, address: &Address) -> Vec<Address> {
    let is_opaque =
        |block: &&Address| may_do_anything(block) || world.config.has_provisioner(block);
    pending(world, world.config.dependencies(address).filter(is_opaque))
}

impl Diagnosis {
    /// Applies `stage` if that is allowed; else gives its command. `otherwise` is another way out.
    pub(crate) fn first_stage(
        self,
        world: &World<'_>,
        mut stage: Stage,
        failure: Failure,
        otherwise: &str,
    ) -> Proposal {
        stage.targets = smallest(world, stage.targets);
        let is_replaced = |it| world.plan.step(it).is_some_and(|step| step.action.destroys());
        let (advice, block) = if let Some((target, other)) = contested(world, &stage.targets) {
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
            let mut proposal = self.repairable("", done, vec![Repair::ApplyFirst(stage)]);
            proposal.finding.help =
                format!("Run `preapply repair --apply-first` to apply this first:{names}");
            return proposal;
        } else {
            let advice = "Pass --apply-first; or run the command below, then `preapply repair`, \
                          then the apply.";
            (advice.into(), Some(command(&stage.targets)))
        };
        let sentence = format!("{advice} {otherwise}").trim_end().to_owned();
        let help = block.into_iter().fold(sentence, |help, block| help + "\n" + &block);
        match failure {
            Failure::Certain => self.blocked(help),
            Failure::Likely => self.warning(help),
        }
    }
}

/// A target whose object, old or new, is also another address's, as when a `count` shifts. An
/// apply of that target alone could destroy what is to stay.
fn contested<'a>(world: &World<'a>, targets: &'a [Address]) -> Option<(&'a Address, &'a Address)> {
    targets.iter().find_map(|target| {
        let planned = objects_of(target, world.plan.step(target)?);
        planned.into_iter().chain(world.state.object(target).cloned()).find_map(|object| {
            let claims = world.claims.on(&object);
            let own = claims.iter().find(|claim| claim.address == *target)?;
            let other = claims.iter().find(|claim| {
                claim.address != *target
                    && claim.provider == own.provider
                    && claim.verb != Verb::Patches
            })?;
            Some((target, &other.address))
        })
    })
}

/// The apply of `targets` alone, for a shell.
pub(crate) fn command(targets: &[Address]) -> String {
    let flags = targets.iter().map(|target| format!(" -target={}", shell_word(target)));
    format!("terraform apply{}", flags.collect::<String>())
}

/// Terraform adds what a target depends on, but not a namespace that it names by a literal.
fn smallest(world: &World<'_>, targets: Vec<Address>) -> Vec<Address> {
    let upstream: HashSet<&Address> =
        targets.iter().flat_map(|it| world.config.dependencies(it)).collect();
    let earlier = upstream.iter().flat_map(|block| world.changes.instances(block));
    let homes = targets
        .iter()
        .chain(earlier.map(|change| &change.address))
        .filter_map(|address| Some(objects_of(address, world.plan.step(address)?)))
        .flatten()
        .filter_map(|object| object.namespace.as_ref().and(object.home()));
    let makers =
        homes.flat_map(|home| world.claims.on(&home)).filter(|it| it.verb == Verb::Creates);
    let all: BTreeSet<&Address> =
        targets.iter().chain(makers.map(|claim| &claim.address)).collect();
    all.into_iter().filter(|it| !upstream.contains(&it.block())).cloned().collect()
}
