//! `inconsistent-result`: the server rewrites a planned value, and Terraform would fail and taint.

use std::collections::BTreeSet;

use preapply_core::Rule;
use preapply_core::unstable::{Proposal, Rewrite, hcl_string, listing};
use preapply_picture::unstable::{
    Cause, Doubt, EarlierChange, Judged, Refusal, Verdict, Verdicts, World, Write,
};
use preapply_providers::unstable::Flaw;
use serde_json::Value;

use super::Logic;
use crate::remedies::{Diagnose, Examined};

pub(super) const LOGIC: Logic = Logic { foretell, ..Logic::NONE };

fn foretell(world: &World<'_>, verdicts: &Verdicts<'_>) -> Vec<Examined> {
    let passed = verdicts.all.iter().filter(|judged| matches!(judged.verdict, Verdict::Passed));
    let rewritten = passed.map(|judged| examine(world, verdicts, judged));
    let rolled_out = verdicts.writes.of_kind("Deployment").map(|it| new_revision(world, it));
    rewritten.chain(rolled_out).map(Ok).collect()
}

/// The controller counts the revision up while the provider waits, which no dry run shows.
fn new_revision(world: &World<'_>, write: &Write<'_>) -> Option<Proposal> {
    let wait = write.wait.filter(|it| it.flaw == Some(Flaw::RereadsRevision))?;
    let message = format!(
        "The plan keeps the annotation deployment.kubernetes.io/revision of {}, and the rollout \
         changes it. The provider reads it again after its wait, so Terraform would fail with an \
         inconsistent result.",
        write.object
    );
    let help = format!(
        "Change one of the Deployment's own annotations whenever its template changes, so that the \
         plan leaves them all open; or {}.",
        wait.switch
    );
    let diagnosis = world.diagnose_step(Rule::InconsistentResult, &write.step, message);
    (!write.step.creates() && write.restarts_pods()).then(|| diagnosis.warning(help))
}

fn examine(world: &World<'_>, verdicts: &Verdicts<'_>, judged: &Judged<'_>) -> Option<Proposal> {
    let (trial, reply) = (judged.trial, judged.trial.accepted()?);
    // What is added in another namespace may be the work of that namespace's webhooks.
    let counts = |rewrite: &&Rewrite| {
        let is_the_servers =
            judged.step.is_kind("Job") && rewrite.path.starts_with("spec.template.metadata.labels");
        trial.stand_in.is_none()
            || is_the_servers
            || !(rewrite.planned.is_null() || rewrite.planned.is_array())
    };
    let rewrites: Vec<&Rewrite> = trial.rewrites.iter().filter(counts).collect();
    if rewrites.is_empty() {
        return None;
    }
    // A schema's defaults can change, and so can which webhooks mutate in the namespace.
    let earlier_change = |cause| verdicts.earlier_changes.of(judged.step, cause, reply);
    let is_added = rewrites.iter().all(|it| it.planned.is_null() || it.planned.is_array());
    let by_webhook = || earlier_change(Cause::PodSecurity).filter(|_| is_added);
    let doubt = match earlier_change(Cause::Invalid).or_else(by_webhook) {
        Some(EarlierChange::Likely(_)) => return None,
        Some(EarlierChange::Possible(change)) => Some(Doubt::Step(change)),
        None => None,
    };
    let message = format!(
        "The server would {} in {}, so Terraform would fail with an inconsistent result.",
        world.quote(judged.step, &listing(rewrites.iter().map(|rewrite| describe(rewrite)))),
        judged.subject(),
    );
    // The provider does not send a single key of a map that `computed_fields` names.
    let paths = rewrites.iter().filter_map(|rewrite| rewrite.path.split("[\"").next());
    let paths: BTreeSet<_> = paths.map(hcl_string).collect();
    let help = world.quote(judged.step, &format!(
        "Write {}; or add {} to `computed_fields`, beside metadata.labels and metadata.annotations.",
        listing(rewrites.iter().map(|rewrite| correction(rewrite))),
        listing(paths),
    ));
    let diagnosis = world.diagnose_step(Rule::InconsistentResult, judged.step, message);
    Some(
        diagnosis
            .conclude_like(&Refusal { cause: Cause::Invalid, reply, part: None, doubt }, &help),
    )
}

fn describe(rewrite: &Rewrite) -> String {
    match (&rewrite.planned, &rewrite.actual) {
        (_, Value::Null) => format!("drop {}", rewrite.path),
        (Value::Null, _) => format!("add {}", rewrite.path),
        (Value::Array(_), _) => format!("change the length of {}", rewrite.path),
        (planned, actual) => format!("turn {} from {planned} into {actual}", rewrite.path),
    }
}

/// What the server adds is not quoted: nothing says whether it is sensitive.
fn correction(rewrite: &Rewrite) -> String {
    match (&rewrite.planned, &rewrite.actual) {
        (_, Value::Null) => format!("no {}", rewrite.path),
        (Value::Null | Value::Array(_), _) => format!("{} as the server has it", rewrite.path),
        (_, actual) => format!("{} = {actual}", rewrite.path),
    }
}
