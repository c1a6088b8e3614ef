//! `plan-changed`: a repair would add a change that was not approved. What a plan itself asks for
//! beyond the approved one is the judge's to find.

use crate::model::{Action, Finding, Plan, Proposal, Repair, Rule, Status};

/// A finding for each of `proposals` whose work in the cluster or in a file would change the plan.
pub fn unapproved_work(approved: &Plan, proposals: &[Proposal]) -> Vec<Proposal> {
    let examine = |proposal: &Proposal| {
        let Finding { rule, address, .. } = &proposal.finding;
        let is_created =
            approved.step(address.as_ref()?).is_some_and(|step| step.action == Action::Create);
        let adds_a_change = proposal.repairs.iter().any(|repair| match repair {
            Repair::Insert(_) => true,
            Repair::MountToken { .. } | Repair::CreateToken { .. } => !is_created,
            Repair::Adopt(_)
            | Repair::Move { .. }
            | Repair::Amend { .. }
            | Repair::Withdraw { .. }
            | Repair::Drop { .. }
            | Repair::ApplyFirst(_)
            | Repair::CreateAhead { .. }
            | Repair::Unstick { .. }
            | Repair::HandOver { .. }
            | Repair::AwaitAccount { .. }
            | Repair::AwaitDeletion { .. } => false,
        });
        let finding = Finding {
            rule: Rule::PlanChanged,
            status: Status::Blocked,
            message: format!("Repairing {rule} would add a change that was not approved."),
            help: format!(
                "Pass --skip {rule} to leave it for later, or repair it and have a new plan approved."
            ),
            ..proposal.finding.clone()
        };
        adds_a_change.then(|| finding.into())
    };
    proposals.iter().filter_map(examine).collect()
}
