//! Judges edits by the plan that follows them, whether rehearsed or real.

use std::collections::BTreeSet;

use preapply_core::Address;
use preapply_core::unstable::{
    Action, Case, Config, NewEntry, Plan, Proposal, Repair, judge, unapproved_work,
};

pub(super) fn new_entry(repair: &Repair) -> Option<&NewEntry> {
    match repair {
        Repair::Adopt(entry) | Repair::Move { rebuilt: Some(entry), .. } => Some(entry),
        _ => None,
    }
}

/// The attributes that make `plan` replace `address`, if it does. Old releases name none.
pub(super) fn replacement<'a>(plan: &'a Plan, address: &Address) -> Option<&'a [String]> {
    let step = plan.step(address)?;
    matches!(step.action, Action::Replace { .. }).then_some(&step.replace_paths)
}

/// Blocks each adoption that would end in the object's destruction.
pub(super) fn block_replacements(proposals: &mut [Proposal], plan: &Plan) {
    for proposal in proposals {
        let replaced = proposal.repairs.iter().find_map(|repair| match repair {
            Repair::Adopt(entry) => replacement(plan, &entry.address),
            _ => None,
        });
        if let Some(paths) = replaced {
            let cause = if paths.is_empty() {
                String::new()
            } else {
                format!(", because of its {}", paths.join(", "))
            };
            proposal.block(
                &format!("Once adopted, the next plan would replace it{cause}."),
                "Make the configuration match the live object there, or delete the object \
                 yourself.",
            );
        }
    }
}

/// Blocks each new entry that the provider's refresh dropped, and says whether there was one.
pub(super) fn block_unread(proposals: &mut [Proposal], plan: &Plan) -> bool {
    let is_dropped = |entry: &NewEntry| {
        plan.step(&entry.address).is_some_and(|step| step.action == Action::Create)
    };
    let mut found = false;
    for proposal in proposals
        .iter_mut()
        .filter(|proposal| proposal.repairs.iter().filter_map(new_entry).any(is_dropped))
    {
        found = true;
        proposal.block(
            "But the provider does not find it.",
            "Check that this resource type's API version is still served, and that --kubeconfig, \
             if given, is the provider's cluster.",
        );
    }
    found
}

/// What `plan` destroys, if it is whole.
pub(super) fn deletions(plan: &Plan) -> Option<BTreeSet<Address>> {
    plan.failure.is_none().then(|| {
        let deleted = plan
            .steps()
            .filter(|(address, step)| step.action == Action::Delete && !address.is_data());
        deleted.map(|(address, _)| address.clone()).collect()
    })
}

/// Blocks all edits if `plan` destroys something that the plan `before` did not, and says whether so.
pub(super) fn block_for_deletions(
    proposals: &mut [Proposal],
    before: Option<&BTreeSet<Address>>,
    plan: &Plan,
) -> bool {
    let Some(doomed) =
        before.and_then(|before| deletions(plan)?.difference(before).next().cloned())
    else {
        return false;
    };
    for proposal in proposals.iter_mut().filter(|proposal| !proposal.is_blocked()) {
        proposal.block(
            &format!(
                "With the repair the plan would destroy {doomed}, so the state is left as it was."
            ),
            "If a moved block is pending, record it first with `terraform apply -refresh-only`.",
        );
    }
    true
}

/// Blocks the edits that Terraform's errors name, or all if they name none.
pub(super) fn block_for_failure(proposals: &mut [Proposal], failure: &str) {
    // An edit that was drafted without consent may be the cause.
    if proposals.iter().any(Proposal::is_blocked) {
        return;
    }
    // A report may be posted where a log is not, so it gets only the headline.
    tracing::warn!("with the repair, the plan fails:\n{failure}");
    let headline = failure
        .lines()
        .find_map(|line| line.trim().strip_prefix("Error: "))
        .unwrap_or("see the log");
    let is_named = |proposal: &Proposal| {
        let address = proposal.finding.address.as_ref();
        address.is_some_and(|address| {
            failure.contains(&format!("{}.{}", address.resource_type(), address.name()))
        })
    };
    let names_one = proposals.iter().any(is_named);
    for proposal in proposals.iter_mut().filter(|proposal| !names_one || is_named(proposal)) {
        proposal.block(
            &format!(
                "With the repair the plan fails ({headline}), so the state is left as it was."
            ),
            "Resolve that error, which the log has in full, and run again.",
        );
    }
}

pub(super) fn excess(
    approved: &Plan,
    plan: &Plan,
    config: &Config,
    proposals: &[Proposal],
) -> Vec<Proposal> {
    let case = Case { before: plan, after: plan, edits: &[], approved: Some(approved), config };
    judge(case)
        .excess
        .into_iter()
        .map(Into::into)
        .chain(unapproved_work(approved, proposals))
        .collect()
}
