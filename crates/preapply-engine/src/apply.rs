//! `apply`: the rounds of a repair, the apply of their plan, and another try where that is safe.

use std::time::Instant;

use preapply_core::Finding;

use crate::applying::findings::{Errors, of_failure, of_success};
use crate::applying::second_try::{Passing, Refusal, Terms};
use crate::applying::{Applied, apply_plan};
use crate::error::Stop;
use crate::inquiry::Inquiry;
use crate::ledger::{Application, Ledger};
use crate::observation::Observation;
use crate::ports::{Approver, Clusters, Terraform};
use crate::rounds::{Rounds, Settled, question};
use crate::run::Run;

/// What `apply` is given beside a run.
pub struct Mandate<'a, A> {
    /// Who allows its writes.
    pub approver: &'a A,
    /// How often it may try again.
    pub retries: u32,
    /// Whether it prints the last lines of a failed container.
    pub shows_logs: bool,
}

/// Repairs from what is `seen` on, and applies.
pub async fn apply<T: Terraform, C: Clusters, A: Approver>(
    run: &Run<'_, T, C>,
    mandate: &Mandate<'_, A>,
    ledger: &mut Ledger,
    mut seen: Observation,
) -> Result<(), Stop> {
    let mut rounds = Rounds::start(run, mandate.approver, ledger, &mut seen).await?;
    // The terms of each second try that is under way, with the depth of its stage.
    let mut tries = Vec::<(usize, Terms<A::Sources>)>::new();
    let (mut retries, mut whole) = (0, None);
    loop {
        let terms = tries.last().map(|(_, terms)| terms);
        let run = &terms.map_or(Run { ..*run }, |it| it.bind(run));
        let approver = Some(mandate.approver).filter(|_| terms.is_none());
        let Settled { seen: plan, mut inquiry, findings } =
            rounds.settle(run, approver, ledger, seen).await?;
        let depth = rounds.stages.depth();
        if depth == 0 || rounds.stages.is_due(run, ledger, &plan)? {
            match terms {
                Some(terms) => mandate.approver.hold_to(&terms.sources, &plan).await?,
                None => mandate.approver.admit(question(run, ledger, &plan, findings)).await?,
            }
            if depth == 0 {
                // The report is of all that is applied, and not only of the last try.
                let first = whole.get_or_insert_with(|| ledger.account_of_plan());
                ledger.restore(first.clone());
            }
            let sources = mandate.approver.sources(&plan)?;
            tracing::info!("applying{}", if depth == 0 { "" } else { " the first stage" });
            let applied = apply_plan(run, &mut inquiry, ledger, &plan, mandate.shows_logs).await?;
            (ledger.application, ledger.attempts) = (Application::Begun, retries + 1);
            ledger.failures.clear();

            if !matches!(applied.end, Ok(None)) {
                let may_retry = retries < mandate.retries;
                let failure = (&plan, sources, applied);
                let (terms, next) =
                    recover(run, mandate.approver, &mut inquiry, ledger, failure, may_retry)
                        .await?;
                drop(inquiry);
                tries.retain(|(other, _)| *other < depth);
                tries.push((depth, terms));
                (seen, retries) = (next, retries + 1);
                continue;
            }
            // What a stage leaves failing may need the rest, whose plan is judged for it.
            if depth == 0 {
                let mut unhealthy = of_success(run, &mut inquiry, &plan, &applied).await;
                unhealthy.iter_mut().for_each(|it| ledger.deny(run.policy, it));
                ledger.open.extend(unhealthy);
                ledger.application = Application::Finished;
                return Ok(());
            }
        }
        drop(inquiry);
        seen = rounds.stages.leave(run, ledger).await?;
        tries.retain(|(other, _)| *other < depth);
    }
}

/// Enters a failure in the ledger. Returns the terms and the first plan of another try, if there is one.
async fn recover<T: Terraform, C: Clusters, A: Approver>(
    run: &Run<'_, T, C>,
    approver: &A,
    inquiry: &mut Inquiry<'_, C>,
    ledger: &mut Ledger,
    (plan, sources, applied): (&Observation, A::Sources, Applied),
    may_retry: bool,
) -> Result<(Terms<A::Sources>, Observation), Stop> {
    let errors = Errors::of(&applied, plan);
    let (failures, extent) = of_failure(run, inquiry, plan, &applied, &errors).await;
    (ledger.failures, ledger.extent) = (failures, Some(extent));
    let Some(passing) = Passing::of(plan, &applied, &errors) else {
        return Err(applied.end.err().unwrap_or(Stop::Blocked(Vec::new())));
    };

    let began = Instant::now();
    let next = match may_retry {
        true => {
            tracing::info!("that may pass; waiting to try again");
            passing.await_clearing(run, approver, (plan, sources), &applied).await?
        }
        false => Err(Refusal("--retries allows no more tries".into())),
    };
    let next = next.map_err(|Refusal(why)| {
        ledger.notes.push(format!("It was not tried again, because {why}."));
        Stop::Blocked(Vec::new())
    })?;
    tracing::info!("the cause has cleared; trying again");
    let (number, seconds) = (ledger.attempts, began.elapsed().as_secs());
    let told = |it: &Finding| {
        let (address, cause) =
            (it.address.as_ref()?, it.message.split_inclusive(". ").next()?.trim());
        Some(format!(
            "Try {number} stopped at {address}. {cause} That had cleared after {seconds}s."
        ))
    };
    ledger.notes.extend(ledger.failures.iter().filter_map(told));
    Ok(next)
}
