//! The first stage: a part of the plan that is repaired and applied before the rest.
//!
//! The usual steps run on the plan of a stage as on a root module of its own.
//! It may need a first stage itself.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use preapply_core::unstable::{Action, Proposal};
use preapply_core::{Address, Status};
use preapply_judge::unstable::judge_stage;
use preapply_terraform::unstable::Planned;

use crate::error::{Error, Stop};
use crate::ledger::Ledger;
use crate::observation::Observation;
use crate::observe::observe;
use crate::ports::{Clusters, Terraform};
use crate::run::Run;
use crate::worklist::Worklist;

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
    /// What it is part of.
    whole: Observation,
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
    let seen = observe(run.terraform, &targets).await?;
    run.secrets.learn(&seen);
    if Planned::failed_for_targeting(&seen.plan) {
        let why = "But Terraform plans no part by itself while a move is pending.";
        let help = "Record the move first with `terraform apply -refresh-only`, and run again.";
        block(&mut work.proposals, why, help);
        return Ok(());
    }
    match judge_stage(&seen.plan, &real.plan, run.approved, &seen.config, run.policy) {
        Some((why, help)) => block(&mut work.proposals, &why, help),
        None => work.stage = Some(seen),
    }
    Ok(())
}

impl Stages {
    /// How many are open.
    pub(super) fn depth(&self) -> usize {
        self.open.len()
    }

    /// The findings whose stages are not applied yet.
    pub(super) fn waiting(&self) -> impl Iterator<Item = Proposal> {
        self.open.iter().flat_map(|stage| &stage.proposals).cloned()
    }

    /// Narrows the run to the stage that `proposals` ask for.
    pub(super) fn enter(
        &mut self,
        ledger: &mut Ledger,
        whole: Observation,
        mut proposals: Vec<Proposal>,
    ) -> Result<(), Stop> {
        if !self.begun.insert(targets(&proposals)) {
            let help = "See why it does not bring what the rest needs, and run again.";
            block(&mut proposals, "This run has been through that first stage already.", help);
            return Err(ledger.block_on(proposals));
        }
        proposals.retain(asks_for_one);
        self.open.push(Open { proposals, whole });
        Ok(())
    }

    /// Whether the innermost stage, whose plan is `seen`, is still to be applied. Blocks unless that is safe.
    pub(super) fn is_due<T, C>(
        &self,
        run: &Run<'_, T, C>,
        ledger: &mut Ledger,
        seen: &Observation,
    ) -> Result<bool, Stop> {
        // The stage's own repairs may have done all of it.
        let is_done = seen.plan.changes().all(|(it, change)| {
            it.is_data() || (change.action == Action::Nothing && !change.importing)
        });
        let Some(Open { whole, .. }) = self.open.last().filter(|_| !is_done) else {
            return Ok(false);
        };
        let mut waiting: Vec<Proposal> = self.waiting().collect();
        if let Some((why, help)) =
            judge_stage(&seen.plan, &whole.plan, run.approved, &seen.config, run.policy)
        {
            block(&mut waiting, &why, help);
            return Err(ledger.block_on(waiting));
        }
        ledger.leave_open(waiting);
        Ok(true)
    }

    /// Closes the innermost stage, which is applied. Returns what is seen of the one around it.
    pub(super) async fn leave<T: Terraform, C: Clusters>(
        &mut self,
        run: &Run<'_, T, C>,
        ledger: &mut Ledger,
    ) -> Result<Observation, Stop> {
        let Some(Open { proposals, whole }) = self.open.pop() else {
            return Err(Error::Terraform("there is no first stage to leave".into()).into());
        };
        ledger.leave_open(self.waiting());
        ledger.add_repaired(proposals.clone());
        await_kinds(run, &proposals).await?;
        observe(run.terraform, &{ whole }.stage).await.inspect(|_| ledger.open.clear())
    }
}

/// A kind that does not come is for the next plan to report.
async fn await_kinds<T, C: Clusters>(
    run: &Run<'_, T, C>,
    proposals: &[Proposal],
) -> Result<(), Stop> {
    let began = Instant::now();
    let kinds: BTreeSet<_> =
        proposals.iter().flat_map(Proposal::stages).flat_map(|it| &it.kind).collect();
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
    let stages = proposals.iter().flat_map(Proposal::stages);
    let all: BTreeSet<&Address> = stages.flat_map(|stage| &stage.targets).collect();
    all.into_iter().cloned().collect()
}

fn asks_for_one(proposal: &Proposal) -> bool {
    proposal.stages().next().is_some()
}

fn block(proposals: &mut [Proposal], why: &str, help: &str) {
    proposals.iter_mut().filter(|it| asks_for_one(it)).for_each(|it| it.block(why, help));
}
