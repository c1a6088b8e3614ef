//! `missing-namespace`: an object goes into a namespace that does not exist.

use std::collections::BTreeMap;

use preapply_core::unstable::{Order, Proposal, Step, mentions, shell_word};
use preapply_core::{Address, ObjectId, Rule};
use preapply_picture::unstable::{Cause, Judged, Optional, Refusal, Verdicts, World};

use super::Logic;
use crate::facts::failures;
use crate::remedies::stage::{self, Failure};
use crate::remedies::{Diagnose, Examined, ahead};

pub(super) const LOGIC: Logic =
    Logic { check, foretell, explains, only_orders: true, ..Logic::NONE };

const IN_A_PLAN: &[&str] = &["Dry-run failed"];
const REFER: &str = "Or take the name from the namespace's resource, which orders the two.";

fn foretell(world: &World<'_>, verdicts: &Verdicts<'_>) -> Vec<Examined> {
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
    Some(
        world
            .diagnose_step(Rule::MissingNamespace, judged.step, message)
            .conclude_like(refusal, &help),
    )
}

/// What needs no dry run: namespaces that the plan creates too late, or fails without.
fn check(world: &World<'_>) -> Vec<Examined> {
    if world.plan.failure.is_some() {
        let errors = failures::with(world.plan, IN_A_PLAN);
        return errors
            .iter()
            .map(|(address, error)| fails_the_plan(world, address, error))
            .collect();
    }
    let mut races = BTreeMap::<_, (&Step, Vec<&Step>)>::new();
    for step in world.objects.planned().filter(|step| step.creates() && step.object.is_some()) {
        let homes = step
            .namespace()
            .into_iter()
            .flat_map(|name| world.objects.on(&ObjectId::namespace(name)));
        let is_too_late = |home: &&Step| {
            home.creates() && home.replaces.is_none() && world.order(home, step) != Order::Before
        };
        for home in homes.filter(is_too_late) {
            races.entry(&home.address).or_insert((home, Vec::new())).1.push(step);
        }
    }
    races.into_values().map(|(namespace, racers)| race(world, namespace, &racers)).collect()
}

fn race(world: &World<'_>, namespace: &Step, racers: &[&Step]) -> Examined {
    let Some(home) = &namespace.object else { return Ok(None) };
    // There is no race for a namespace that is there, or whose own create fails on another's.
    if world.custody(&namespace.provider, home)?.holders().count() > 1
        || !matches!(world.live(&namespace.provider, home).if_allowed()?, Some(None))
    {
        return Ok(None);
    }
    for (step, object) in racers.iter().filter_map(|step| Some((step, step.object.as_ref()?))) {
        if !world.same_object(&step.provider, &namespace.provider, home)? {
            continue;
        }
        let message = format!(
            "{object} goes into a namespace that {} creates, and nothing makes it wait for that.",
            namespace.address
        );
        let diagnosis = world.diagnose_step(Rule::MissingNamespace, step, message);
        return Ok(match ahead::namespaces(world, std::slice::from_ref(namespace))? {
            Err(obstacle) => Some(diagnosis.and(obstacle).first_stage(
                world,
                vec![namespace.address.clone()].into(),
                Failure::Likely,
                REFER,
            )?),
            ahead => diagnosis.create_ahead(ahead, REFER),
        });
    }
    Ok(None)
}

/// The provider plans a manifest that has no schema by a dry run, which needs its namespace.
fn fails_the_plan(world: &World<'_>, address: &Address, error: &str) -> Examined {
    let Some(name) = absent_namespace(error) else { return Ok(None) };
    let home = ObjectId::namespace(name);
    let message = format!("This cannot be planned until {home} exists.");
    let diagnosis = world.diagnose(Rule::MissingNamespace, address, Some(&home), message);
    let makers = world.objects.on(&home).filter(|step| step.creates());
    let mut targets: Vec<Address> = makers.map(|step| step.address.clone()).collect();
    if targets.is_empty() {
        targets = stage::unseen_makers(world, address);
    }
    Ok(Some(if targets.is_empty() {
        diagnosis.blocked(format!(
            "Correct the name, declare the namespace and pass --apply-first, or run `kubectl create namespace {}`.",
            shell_word(name)
        ))
    } else {
        diagnosis.first_stage(world, targets.into(), Failure::Certain, "")?
    }))
}

fn absent_namespace(error: &str) -> Option<&str> {
    failures::quoted(error, "namespaces")
        .filter(|name| error.contains(&format!("\"{name}\" not found")))
}

fn explains(error: &str) -> bool {
    mentions(error, IN_A_PLAN) && mentions(error, &["namespaces \""])
}
