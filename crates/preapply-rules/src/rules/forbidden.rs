//! `forbidden`: the identity may not make a write, or grant what it grants.

use std::collections::{BTreeMap, BTreeSet};

use preapply_core::unstable::{Operation, Reply, listing};
use preapply_core::{ObjectId, Rule};
use preapply_picture::unstable::{Cause, Judged, Refusal, Verdict, Verdicts, World};

use super::Logic;
use crate::remedies::{Diagnose, Examined};

pub(super) const LOGIC: Logic = Logic { foretell, ..Logic::NONE };

/// One finding for each provider block, so that one change to one role settles it.
fn foretell(world: &World<'_>, verdicts: &Verdicts<'_>) -> Vec<Examined> {
    // `check` often runs as a reader, whose permissions say nothing of the apply's.
    if world.policy.is_check && world.policy.deny.iter().all(|it| it.rule != Rule::Forbidden) {
        return Vec::new();
    }
    let mut by_identity = BTreeMap::<_, Vec<_>>::new();
    for judged in &verdicts.all {
        if let Verdict::Forbidden(refusal) = &judged.verdict {
            by_identity.entry(&judged.step.provider).or_default().push((judged, refusal.as_ref()));
        }
    }
    by_identity.values().map(|denied| examine(world, verdicts, denied)).collect()
}

fn examine(
    world: &World<'_>,
    verdicts: &Verdicts<'_>,
    denied: &[(&Judged<'_>, Option<&Refusal<'_>>)],
) -> Examined {
    let (mut missing, mut escalations, mut user) =
        (BTreeSet::<&Operation>::new(), BTreeSet::new(), None);
    for (judged, refusal) in denied {
        missing.extend(&judged.trial.withheld);
        // A release has one verdict, and may lack many permissions.
        let of_chart = judged.trial.chart.iter().flat_map(|it| &it.writes).map(|it| &it.reply);
        for reply in refusal.map(|it| it.reply).into_iter().chain(of_chart) {
            match Cause::of(reply) {
                Ok(Cause::Permission) => missing.insert(&reply.operation),
                Ok(Cause::Escalation) => escalations.insert(escalation(world, judged, reply)),
                _ => continue,
            };
            user = user.or_else(|| user_in(reply.message()));
        }
    }
    let user = user.map_or("This identity".into(), |name| format!("User \"{name}\""));
    let missing = missing.iter().map(ToString::to_string).chain(escalations);
    let Some((first, _)) = denied.first() else { return Ok(None) };
    let mut diagnosis = world.diagnose_step(
        Rule::Forbidden,
        first.step,
        format!("{user} lacks the right to {}.", listing(missing)),
    );
    if denied.len() > 1 {
        diagnosis = diagnosis.and(format!("That stops {} resources.", denied.len()));
    }
    let help = "Grant those permissions to the identity that applies.";
    // `adopt` is no step of an apply either.
    Ok(Some(if world.policy.is_check || world.policy.only.is_some() {
        diagnosis.warning(help)
    } else if world.cluster(&first.step.provider)?.is_overridden {
        diagnosis.and("The provider's own identity may have more.").warning(help)
    } else if denied.iter().any(|(judged, refusal)| is_certain(verdicts, judged, *refusal)) {
        diagnosis.blocked(help)
    } else {
        diagnosis.and("Another step of this apply may grant that, if it comes first.").warning(help)
    }))
}

/// Whether nothing in this apply could grant what `judged` lacks.
fn is_certain(verdicts: &Verdicts<'_>, judged: &Judged<'_>, refusal: Option<&Refusal<'_>>) -> bool {
    // A controller may grant rights in a new namespace to whoever made it.
    let is_in_new_namespace = |operation: &Operation| {
        let home = operation.namespace.as_deref().map(ObjectId::namespace);
        let mut writes = verdicts.all.iter().map(|it| it.step);
        home.is_some() && writes.any(|it| it.object == home && it.change.action.creates())
    };
    match refusal {
        Some(refusal) => refusal.doubt.is_none() && !is_in_new_namespace(&refusal.reply.operation),
        None => judged.trial.withheld.iter().any(|operation| {
            let (body, warnings) = Default::default();
            let denial = Reply { operation: operation.clone(), code: 403, body, warnings };
            verdicts.earlier_changes.of(judged.step, Cause::Permission, &denial).is_none()
                && !is_in_new_namespace(operation)
        }),
    }
}

fn escalation(world: &World<'_>, judged: &Judged<'_>, reply: &Reply) -> String {
    let rights = reply.message().split_once("currently held:").map(|(_, rights)| rights);
    let rights = world.quote(judged.step, rights.unwrap_or(reply.message()));
    format!("grant in {} what it does not hold: {rights}", judged.subject())
}

fn user_in(message: &str) -> Option<&str> {
    let (_, rest) = message.split_once("User \"").or_else(|| message.split_once("user \""))?;
    Some(rest.split_once('"')?.0)
}
