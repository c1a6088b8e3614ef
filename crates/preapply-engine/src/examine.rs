//! All that comes before the bar: the repairs, and the servers' verdict on the plan after them.

use preapply_core::unstable::Proposal;
use preapply_picture::unstable::Decision;
use preapply_providers::unstable::newer_providers;
use preapply_rules::unstable::{foretell, is_veto};

use crate::error::Stop;
use crate::inquiry::Inquiry;
use crate::ledger::Ledger;
use crate::observation::Observation;
use crate::ports::{Clusters, Terraform};
use crate::rehearse::find_work;
use crate::run::Run;
use crate::worklist::Worklist;
use crate::{stage, unrehearsed};

/// All that is to be done about the `real` plan, and all that would fail even then. How much of
/// that is known goes into the ledger.
pub async fn examine<T: Terraform, C: Clusters>(
    run: &Run<'_, T, C>,
    ledger: &mut Ledger,
    real: &Observation,
) -> Result<Worklist, Stop> {
    examine_with(run, &mut new_inquiry(run), ledger, real).await
}

pub(crate) fn new_inquiry<'a, T: Terraform, C: Clusters>(run: &Run<'a, T, C>) -> Inquiry<'a, C> {
    Inquiry::new(run.clusters, &run.terraform.installation().versions, run.policy)
}

/// The same with the answers that `inquiry` has already.
pub(crate) async fn examine_with<T: Terraform, C: Clusters>(
    run: &Run<'_, T, C>,
    inquiry: &mut Inquiry<'_, C>,
    ledger: &mut Ledger,
    real: &Observation,
) -> Result<Worklist, Stop> {
    (ledger.coverage, ledger.changes) = Default::default();

    let mut work = find_work(run, inquiry, real).await?;
    let assumed =
        work.expected.is_none().then(|| unrehearsed::assume(real, &work.proposals)).flatten();
    let seen = work.expected.as_ref().or(assumed.as_ref()).unwrap_or(real);
    if seen.plan.failure.is_none() && !work.proposals.iter().any(is_veto) {
        let filled = inquiry.unknowns.fill(run, seen, |_| true).await?;
        let Decision { proposals: mut found, coverage, changes, .. } =
            inquiry.consult(filled.as_ref().unwrap_or(seen), foretell).await?;
        // `adopt` is no step of an apply, and minds only what rules out its one adoption.
        if run.policy.only.is_some() {
            found.retain(Proposal::is_blocked);
        } else {
            (ledger.coverage, ledger.changes) = (coverage, changes);
        }
        work.proposals.extend(found);
    }
    for note in newer_providers(&run.terraform.installation().versions) {
        ledger.notes.extend((!ledger.notes.contains(&note)).then_some(note));
    }
    ledger.skipped.append(&mut inquiry.skipped);
    run.secrets.names().merge(inquiry.hidden_names.clone());
    work.proposals.iter_mut().for_each(|it| ledger.deny(run.policy, &mut it.finding));
    stage::vet(run, real, &mut work).await?;
    Ok(work)
}
