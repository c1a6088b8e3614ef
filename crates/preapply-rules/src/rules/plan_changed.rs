//! `plan-changed`: a saved plan no longer fits the cluster, or a repair would add a change that was
//! not approved. What a plan itself asks for beyond the approved one is the judge's to find.

use preapply_core::unstable::{
    Action, ClusterWrite, Plan, Policy, Proposal, Repair, Step, Variant, Verb,
};
use preapply_core::{Finding, Rule, Status};
use preapply_helm::unstable::History;
use preapply_judge::unstable::Approval;
use preapply_picture::unstable::{Optional, Unread, World, options};

use super::Logic;
use crate::remedies::{Diagnose, Examined};

pub(super) const LOGIC: Logic = Logic::new(check);

fn check(world: &World<'_>) -> Vec<Examined> {
    // A plan of today has just read each object.
    let updates =
        world.objects.planned().filter(|it| world.plan.is_saved && it.verb == Verb::Updates);
    updates.map(|step| gone(world, step)).collect()
}

fn gone(world: &World<'_>, step: &Step) -> Examined {
    let Some(object) = step.object.as_ref().filter(|_| !step.subject.update_creates) else {
        return Ok(None);
    };
    let is_gone = if step.is_release() {
        matches!(world.history(&step.provider, object).if_allowed()?, Some(History::Absent))
    } else {
        matches!(world.live(&step.provider, object).if_allowed()?, Some(None))
    };
    let message =
        format!("The saved plan updates {object}, which has gone since, so the apply would fail.");
    let help = "Plan again: the new plan creates it.";
    Ok(is_gone.then(|| world.diagnose_step(Rule::PlanChanged, step, message).blocked(help)))
}

/// What to do instead, if to send `step` again would apply anything that was not approved. `excess`
/// is what the plan with that update has beyond the `approval`.
pub(super) fn unapproved_resend(
    world: &World<'_>,
    step: &Step,
    approval: &Approval,
    excess: &[Finding],
) -> Result<Option<String>, Unread> {
    let affected = world.config.with_dependents([step.block.clone()]);
    let is_affected =
        |it: &&Finding| it.address.as_ref().is_some_and(|at| affected.contains(&at.block()));
    let why = match excess.iter().find(is_affected) {
        Some(Finding { address: Some(address), message, .. }) => {
            format!("that goes beyond the approved plan at {address}. {message}")
        }
        _ if approval.chart_edits.contains_key(&step.address)
            || has_deployed_chart(world, step)? =>
        {
            return Ok(None);
        }
        _ => "its local chart may have changed since the approval.".into(),
    };
    Ok(Some(format!(
        "It is not sent again, because {why} Have a change to it approved, or repair without --expect."
    )))
}

/// Whether a local chart, if `step` has one, is the one that is deployed, and so brings nothing new.
fn has_deployed_chart(world: &World<'_>, step: &Step) -> Result<bool, Unread> {
    let Some(folder) = options(step).local_chart else { return Ok(true) };
    let Some(latest) = world.latest(step)? else { return Ok(false) };
    let files = world.local_chart(&step.provider, &folder)?;
    // The record has neither the subcharts nor an archive, so only a rendering speaks for those.
    let rendered = world.rendering(step, Variant::With(latest.values.as_json().into()))?;
    Ok(files.is_none_or(|files| latest.edited_in(files).is_empty())
        && rendered
            .zip(latest.rendering())
            .is_some_and(|(now, then)| now.differences(&then).is_empty()))
}

/// A finding for each of `proposals` whose work in the cluster or in a file would change the plan.
pub fn unapproved_work(approved: &Plan, proposals: &[Proposal], policy: &Policy) -> Vec<Proposal> {
    let examine = |proposal: &Proposal| {
        let Finding { rule, address, .. } = &proposal.finding;
        let is_created = approved
            .change(address.as_ref()?)
            .is_some_and(|change| change.action == Action::Create);
        let adds_a_change = proposal.repairs.iter().any(|repair| match repair {
            Repair::File(_) => true,
            Repair::Cluster(
                _,
                ClusterWrite::MountToken { .. } | ClusterWrite::CreateToken { .. },
            ) => !is_created,
            Repair::State(_) | Repair::Cluster(..) | Repair::Wait(..) | Repair::Stage(_) => false,
        });
        let mut finding = proposal.finding.clone();
        (finding.rule, finding.status) = (Rule::PlanChanged, Status::Blocked);
        finding.message = format!("Repairing {rule} would add a change that was not approved.");
        finding.help = format!(
            "Pass --skip {rule} to leave it for later, or repair it and have a new plan approved."
        );
        (adds_a_change && !policy.skips(Rule::PlanChanged, address.as_ref()))
            .then(|| finding.into())
    };
    proposals.iter().filter_map(examine).collect()
}
