//! `missing-namespace`: an object goes into a namespace that does not exist.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::Logic;
use crate::facts::cause::Cause;
use crate::facts::verdict::{Judged, Refusal, Verdicts};
use crate::facts::{World, failures};
use crate::model::{
    Action, Address, ObjectId, Optional, Proposal, Provider, Repair, Rule, mentions, shell_word,
};
use crate::providers::{Change, Claim, Verb};
use crate::remedies::stage::{self, Failure};
use crate::remedies::{Examined, ahead};

pub(super) const LOGIC: Logic = Logic { check: check_order, explains };

const IN_A_PLAN: &[&str] = &["Dry-run failed"];
const REFER: &str = "Or take the name from the namespace's resource, which orders the two.";

pub(super) fn check(world: &World<'_>, verdicts: &Verdicts<'_>) -> Vec<Examined> {
    let homeless = verdicts.refused(|cause| cause == Cause::MissingNamespace);
    homeless.map(|(judged, refusal)| Ok(examine(world, judged, refusal))).collect()
}

fn examine(world: &World<'_>, judged: &Judged<'_>, refusal: &Refusal<'_>) -> Option<Proposal> {
    let namespace = refusal.reply.operation.namespace.as_ref()?;
    let message = format!(
        "{} goes into a namespace that no resource of this plan declares: namespaces \
         \"{namespace}\" not found.",
        judged.subject(),
    );
    let help = format!(
        "Correct the name, declare the namespace and refer to it, or run \
         `kubectl create namespace {}`.",
        shell_word(namespace)
    );
    Some(refusal.conclude(judged.diagnose(world, Rule::MissingNamespace, message), &help))
}

/// What needs no dry run: namespaces that the plan creates too late, or fails without.
fn check_order(world: &World<'_>) -> Vec<Examined> {
    if world.plan.failure.is_some() {
        let errors = failures::with(world.plan, IN_A_PLAN);
        return errors
            .iter()
            .map(|(address, error)| fails_the_plan(world, address, error))
            .collect();
    }
    let (mut is_ordered, mut races) = (HashMap::new(), BTreeMap::<_, (&Change, Vec<_>)>::new());
    for (object, claim) in world.claims.all().filter(|(_, claim)| claim.verb == Verb::Creates) {
        let Some(home) = object.namespace.as_ref().and(object.home()) else { continue };
        for namespace in world.declarers(&home).filter(|it| it.step.action == Action::Create) {
            let blocks = (claim.address.block(), namespace.address.block());
            if !*is_ordered.entry(blocks).or_insert_with_key(|(a, b)| world.config.waits_for(a, b))
            {
                races
                    .entry(&namespace.address)
                    .or_insert((namespace, Vec::new()))
                    .1
                    .push((object, claim));
            }
        }
    }
    races.into_values().map(|(namespace, racers)| race(world, namespace, racers)).collect()
}

fn race(world: &World<'_>, namespace: &Change, mut racers: Vec<(&ObjectId, &Claim)>) -> Examined {
    let Some(home) = &namespace.object else { return Ok(None) };
    // A namespace that is there, or has two makers, is for other rules.
    let makers = world.planned(&namespace.provider, home)?;
    if makers.len() > 1
        || !matches!(world.live(&namespace.provider, home).if_allowed()?, Some(None))
    {
        return Ok(None);
    }
    racers.sort_by_key(|(_, claim)| &claim.address);
    for (object, claim) in racers {
        if claim.provider.provider == Provider::Kubernetes
            && !world.same_object(&claim.provider, &namespace.provider, home)?
        {
            continue;
        }
        let message = format!(
            "{object} goes into a namespace that {} creates, and nothing makes it wait for that.",
            namespace.address
        );
        let diagnosis =
            world.diagnose(Rule::MissingNamespace, &claim.address, Some(object), message);
        return Ok(match ahead::namespaces(world, &[namespace]) {
            Err(obstacle) => {
                let targets = vec![namespace.address.clone()];
                Some(diagnosis.and(obstacle).first_stage(
                    world,
                    targets.into(),
                    Failure::Likely,
                    REFER,
                ))
            }
            ahead => diagnosis.create_ahead(ahead, REFER),
        });
    }
    Ok(None)
}

/// Drops the races that another rule's finding settles, by creating the same namespace first.
pub(super) fn leave_to_others(proposals: &mut Vec<Proposal>) {
    let is_ours = |proposal: &Proposal| proposal.finding.rule == Rule::MissingNamespace;
    let created = |proposal: &Proposal| -> Vec<Address> {
        let entries = proposal.repairs.iter().filter_map(|repair| match repair {
            Repair::CreateAhead { entry, .. } => Some(entry.address.clone()),
            _ => None,
        });
        entries.collect()
    };
    let others = proposals.iter().filter(|it| !is_ours(it));
    let theirs: HashSet<Address> = others.clone().flat_map(created).collect();
    let staged = others.filter(|it| it.finding.rule == Rule::DefaultAccountRace);
    let staged: HashSet<Option<Address>> = staged.map(|it| it.finding.address.clone()).collect();
    proposals.retain(|it| {
        !is_ours(it)
            || !(staged.contains(&it.finding.address)
                || created(it).iter().any(|it| theirs.contains(it)))
    });
}

/// The provider plans a manifest that has no schema by a dry run, which needs its namespace.
fn fails_the_plan(world: &World<'_>, address: &Address, error: &str) -> Examined {
    let Some(name) = absent_namespace(error) else { return Ok(None) };
    let home = ObjectId::namespace(name);
    let message = format!("This cannot be planned until {home} exists.");
    let diagnosis = world.diagnose(Rule::MissingNamespace, address, Some(&home), message);
    let makers = world.claims.on(&home).iter().filter(|claim| claim.verb == Verb::Creates);
    let mut targets: Vec<Address> = makers.map(|claim| claim.address.clone()).collect();
    if targets.is_empty() {
        targets = stage::unseen_makers(world, address);
    }
    Ok(Some(if targets.is_empty() {
        diagnosis.blocked(format!(
            "Correct the name, declare the namespace and pass --apply-first, or run `kubectl create namespace {}`.",
            shell_word(name)
        ))
    } else {
        diagnosis.first_stage(world, targets.into(), Failure::Certain, "")
    }))
}

fn absent_namespace(error: &str) -> Option<&str> {
    failures::quoted(error, "namespaces")
        .filter(|name| error.contains(&format!("\"{name}\" not found")))
}

fn explains(error: &str) -> bool {
    mentions(error, IN_A_PLAN) && mentions(error, &["namespaces \""])
}
