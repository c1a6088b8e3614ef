//! The first stage: a part of the plan that is repaired and applied before the rest.
//!
//! While a stage is open, Terraform plans nothing else, so the usual steps run on it as on a root
//! module of its own. It may need a first stage itself.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use preapply_core::unstable::{Action, Proposal, judge_stage};
use preapply_core::{Address, Status};

use super::perform::Tasks;
use super::rehearse::Worklist;
use super::{Clusters, Ledger, Observation, Run, Terraform, Written, observe};
use crate::error::Stop;

const NO_UNDO: &str = "`preapply undo` does not take back what the first stage applied.";
const POLL: Duration = Duration::from_millis(250);

/// The stages of one run.
#[derive(Default)]
pub(super) struct Stages {
    /// The innermost is last.
    open: Vec<Open>,
    begun: BTreeSet<Vec<Address>>,
}

struct Open {
    /// What asked for it.
    proposals: Vec<Proposal>,
    /// What it is part of, and what Terraform was told to plan for that.
    whole: Observation,
    outer_focus: Vec<Address>,
}

/// Plans the stage that `work` asks for, if any, and blocks what asks for it unless it is safe.
pub(super) async fn vet<T: Terraform, C>(
    run: &Run<'_, T, C>,
    real: &Observation,
    work: &mut Worklist,
) -> Result<(), Stop> {
    let targets = targets(&work.proposals);
    if targets.is_empty() || work.has(Status::Blocked) {
        return Ok(());
    }
    tracing::info!("planning the first stage");
    let outer = run.terraform.focus(targets);
    let seen = observe(run.terraform).await;
    run.terraform.focus(outer);
    let seen = seen?;
    run.secrets.learn(&seen);
    match judge_stage(&seen.plan, &real.plan, run.approved, &seen.config) {
        Some((why, help)) => block(&mut work.proposals, &why, help),
        None => work.stage = Some(seen),
    }
    Ok(())
}

impl Stages {
    pub(super) fn is_open(&self) -> bool {
        !self.open.is_empty()
    }

    /// The findings whose stages are not applied yet.
    pub(super) fn waiting(&self) -> impl Iterator<Item = Proposal> {
        self.open.iter().flat_map(|stage| &stage.proposals).cloned()
    }

    /// Narrows the run to the stage that `proposals` ask for.
    pub(super) fn enter(
        &mut self,
        terraform: &impl Terraform,
        ledger: &mut Ledger,
        whole: Observation,
        mut proposals: Vec<Proposal>,
    ) -> Result<(), Stop> {
        let targets = targets(&proposals);
        if !self.begun.insert(targets.clone()) {
            let help = "See why it does not bring what the rest needs, and run again.";
            block(&mut proposals, "This run has been through that first stage already.", help);
            ledger.open = proposals;
            return Err(Stop::Blocked(Vec::new()));
        }
        proposals.retain(asks_for_one);
        self.open.push(Open { proposals, whole, outer_focus: terraform.focus(targets) });
        Ok(())
    }

    /// Applies the innermost stage, whose plan is the last one and is `seen`, and widens the run.
    pub(super) async fn apply<T: Terraform, C: Clusters>(
        &mut self,
        run: &Run<'_, T, C>,
        ledger: &mut Ledger,
        seen: &Observation,
    ) -> Result<(), Stop> {
        ledger.open = self.waiting().collect();
        let Some(Open { proposals, whole, outer_focus }) = self.open.pop() else { return Ok(()) };
        let is_due = |action| matches!(action, Action::Create | Action::Update);
        let steps: Vec<_> =
            seen.plan.steps().filter(|(_, step)| is_due(step.action) || step.importing).collect();
        // The stage's own repairs may have done all of it.
        let is_done = seen
            .plan
            .steps()
            .all(|(it, step)| it.is_data() || (step.action == Action::Nothing && !step.importing));
        if !is_done {
            if let Some((why, help)) =
                judge_stage(&seen.plan, &whole.plan, run.approved, &seen.config)
            {
                block(&mut ledger.open, &why, help);
                return Err(Stop::Blocked(Vec::new()));
            }
            let attempts: Vec<_> = steps
                .iter()
                .map(|(it, _)| ledger.attempt(Written::Applied((*it).clone())))
                .collect();
            tracing::info!("applying the first stage");
            let mut completed = BTreeSet::new();
            let result = run.terraform.apply(&mut completed).await;
            // Only a held lock blocks an apply, and then it has not begun.
            let has_begun = !matches!(result, Err(Stop::Blocked(_)));
            if has_begun && !ledger.rest.notes.iter().any(|note| note == NO_UNDO) {
                ledger.rest.notes.push(NO_UNDO.into());
            }
            for (attempt, (address, _)) in attempts.into_iter().zip(steps) {
                if result.is_ok() || completed.contains(address) || !has_begun {
                    ledger.settle(attempt, has_begun);
                }
            }
            result?;
        }
        run.terraform.focus(outer_focus);
        ledger.open = self.waiting().collect();
        ledger.add_repaired(proposals.clone());
        await_kinds(run, &proposals).await
    }
}

/// A kind that does not come is for the next plan to report.
async fn await_kinds<T, C: Clusters>(
    run: &Run<'_, T, C>,
    proposals: &[Proposal],
) -> Result<(), Stop> {
    let began = Instant::now();
    let kinds: BTreeSet<_> =
        Tasks::of(proposals).stages.into_iter().flat_map(|it| &it.kind).collect();
    for (provider, group, kind) in kinds {
        tracing::info!("waiting for {kind} to be served");
        while began.elapsed() < run.timeout
            && run
                .clusters
                .kinds(provider, group)
                .await?
                .is_ok_and(|served| served.iter().all(|it| it.kind != *kind))
        {
            tokio::time::sleep(POLL).await;
        }
    }
    Ok(())
}

fn targets(proposals: &[Proposal]) -> Vec<Address> {
    let stages = Tasks::of(proposals).stages;
    let all: BTreeSet<&Address> = stages.into_iter().flat_map(|stage| &stage.targets).collect();
    all.into_iter().cloned().collect()
}

fn asks_for_one(proposal: &Proposal) -> bool {
    !Tasks::of([proposal]).stages.is_empty()
}

fn block(proposals: &mut [Proposal], why: &str, help: &str) {
    proposals.iter_mut().filter(|it| asks_for_one(it)).for_each(|it| it.block(why, help));
}
