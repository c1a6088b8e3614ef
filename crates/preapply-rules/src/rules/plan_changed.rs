//! `plan-changed`: a repair would add a change that was not approved. What a plan itself asks for
//! beyond the approved one is the judge's to find.

use preapply_core::unstable::{Action, ClusterWrite, Plan, Policy, Proposal, Repair};
use preapply_core::{Finding, Rule, Status};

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
