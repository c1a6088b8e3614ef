//! `forbidden`: the identity may not make a write, or grant what it grants.

use std::collections::{BTreeMap, BTreeSet};

use crate::facts::World;
use crate::facts::cause::Cause;
use crate::facts::verdict::{Judged, Refusal, Verdict, Verdicts};
use crate::model::{Operation, Proposal, Rule, listing};
use crate::remedies::Examined;

/// One finding for each provider block, so that one change to one role settles it.
pub(super) fn check(world: &World<'_>, verdicts: &Verdicts<'_>) -> Vec<Examined> {
    // `check` often runs as a reader, whose permissions say nothing of the apply's.
    if world.policy.is_check && !world.policy.deny.contains(&Rule::Forbidden) {
        return Vec::new();
    }
    let mut by_identity = BTreeMap::<_, Vec<_>>::new();
    for judged in &verdicts.all {
        if let Verdict::Forbidden(refusal) = &judged.verdict {
            by_identity.entry(&judged.write.provider).or_default().push((judged, refusal.as_ref()));
        }
    }
    by_identity.values().map(|denied| Ok(examine(world, denied))).collect()
}

fn examine(world: &World<'_>, denied: &[(&Judged<'_>, Option<&Refusal<'_>>)]) -> Option<Proposal> {
    let (mut missing, mut escalations, mut user) =
        (BTreeSet::<&Operation>::new(), Vec::new(), None);
    for (judged, refusal) in denied {
        missing.extend(&judged.trial.withheld);
        let Some(Refusal { cause, reply, .. }) = refusal else { continue };
        user = user.or_else(|| user_in(reply.message()));
        if *cause == Cause::Permission {
            missing.insert(&reply.operation);
        } else {
            let rights = reply.message().split_once("currently held:").map(|(_, rights)| rights);
            let rights = judged.quote(rights.unwrap_or(reply.message()));
            escalations
                .push(format!("grant in {} what it does not hold: {rights}", judged.subject()));
        }
    }
    let user = user.map_or("This identity".into(), |name| format!("User \"{name}\""));
    let missing = missing.iter().map(ToString::to_string).chain(escalations);
    let (first, _) = denied.first()?;
    let mut diagnosis =
        first.diagnose(world, Rule::Forbidden, format!("{user} may not {}.", listing(missing)));
    if denied.len() > 1 {
        diagnosis = diagnosis.and(format!("That stops {} resources.", denied.len()));
    }
    Some(diagnosis.warning("Grant those permissions to the identity that applies."))
}

fn user_in(message: &str) -> Option<&str> {
    let (_, rest) = message.split_once("User \"").or_else(|| message.split_once("user \""))?;
    Some(rest.split_once('"')?.0)
}
