//! `refused`: the server would refuse a write.

use crate::facts::World;
use crate::facts::cause::Cause;
use crate::facts::verdict::{Judged, Refusal, Verdicts};
use crate::model::{Action, Proposal, Rule, Tried, shell_word};
use crate::providers::Style;
use crate::remedies::Examined;

pub(super) fn check(world: &World<'_>, verdicts: &Verdicts<'_>) -> Vec<Examined> {
    let by_server =
        verdicts.refused(|_| true).map(|(judged, refusal)| examine(world, judged, refusal));
    let by_provider = verdicts.all.iter().map(|judged| provider_failure(world, judged));
    by_server.chain(by_provider).map(Ok).collect()
}

fn examine(world: &World<'_>, judged: &Judged<'_>, refusal: &Refusal<'_>) -> Option<Proposal> {
    let help = way_out(judged, refusal.cause)?;
    let (subject, reason) = (judged.subject(), judged.quote(refusal.reply.message()));
    let reason = reason.trim_end_matches('.');
    let message = match refusal.cause {
        Cause::MissingObject => {
            format!("{subject} does not exist, so it cannot be patched: {reason}.")
        }
        Cause::Unrendered => format!("The chart of {subject} does not render: {reason}."),
        _ if judged.write.step.action == Action::Update => {
            format!("The server would refuse to update {subject}: {reason}.")
        }
        _ => format!("The server would refuse to write {subject}: {reason}."),
    };
    Some(refusal.conclude(judged.diagnose(world, Rule::Refused, message), &help))
}

/// `None` for a cause that has a rule of its own.
fn way_out(judged: &Judged<'_>, cause: Cause) -> Option<String> {
    let write = judged.write;
    let help = match cause {
        Cause::Immutable if write.style == Style::Release => {
            "Give that field its old value, or delete that one object so that the upgrade makes it anew."
        }
        Cause::Immutable if write.step.action == Action::Update => {
            let replace = shell_word(format!("-replace={}", write.address));
            return Some(format!(
                "Put the old value back; or plan with `{replace}`, which destroys the object and \
                 all that it holds."
            ));
        }
        Cause::Immutable => "Leave that field as it is in the live object.",
        Cause::Invalid => "Correct the fields that the server names.",
        Cause::Allocated => {
            "Choose another port or address, or leave it out for the server to pick."
        }
        Cause::PodSecurity => {
            "Give the pod the `security_context` that the server asks for, or relax the \
             namespace's `pod-security.kubernetes.io/enforce` label."
        }
        Cause::Quota => "Raise that quota, free some of it, or ask for less.",
        Cause::LimitRange => "Keep within the namespace's LimitRange, or change that.",
        Cause::Resize => {
            "Put the old size back, or set `allowVolumeExpansion` on the claim's storage class."
        }
        Cause::Policy => {
            "Change the object to meet that policy, or ask its owner for an exemption."
        }
        Cause::Webhook => {
            "Change the object as that webhook asks, or ask its owner for an exemption."
        }
        Cause::DeadWebhook => {
            "Bring that webhook's service back, or delete its webhook configuration if what it \
             served is gone."
        }
        Cause::MissingReference => "Create the object that the server names, or correct that name.",
        Cause::MissingObject => "Create the object first, or correct the name and namespace.",
        Cause::NameTaken if write.keeps_name() => {
            "`create_before_destroy` needs a second name: use `generate_name`, or turn it off here \
             and in whatever depends on this resource."
        }
        Cause::NameTaken => "Choose another name, or delete the object that has it.",
        Cause::Unrendered => "Correct the chart or its values.",
        Cause::Other => "Change the object as the server asks.",
        Cause::MissingNamespace
        | Cause::MissingApi
        | Cause::FieldConflict
        | Cause::Permission
        | Cause::Escalation => return None,
    };
    Some(help.into())
}

/// Only a warning: the provider was not given quite what Terraform will give it.
fn provider_failure(world: &World<'_>, judged: &Judged<'_>) -> Option<Proposal> {
    let Tried::ProviderFailed(error) = &judged.trial.result else { return None };
    let mut earlier = world.config.dependencies(&judged.write.address);
    let may_be_prepared = judged.write.is_custom() && earlier.any(|it| world.plan.is_pending(it));
    if may_be_prepared || !judged.trial.doubts.is_empty() {
        return None;
    }
    let message = format!(
        "The provider gave up on {} before it asked the server: {}.",
        judged.subject(),
        judged.quote(error).trim_end_matches('.'),
    );
    let diagnosis = judged.diagnose(world, Rule::Refused, message);
    Some(diagnosis.warning("Correct what the provider names; the apply is likely to fail on it."))
}
