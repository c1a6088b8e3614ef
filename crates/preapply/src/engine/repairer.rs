//! The rounds of a repair: observe, verify the last round, survey, perform.

use std::collections::{BTreeSet, HashMap};

use preapply_core::unstable::Proposal;
use preapply_core::{Address, Finding, Status};

use super::store::{MAX_RACES, outrun};
use super::{Draft, MAX_ROUNDS, Session, View, unsettled, verify};
use crate::error::Stop;
use crate::journal::{Edit, Journal, Standing};

pub(crate) struct Repairer<'a> {
    pub(crate) session: Session<'a>,
    pub(crate) journal: Journal,
    /// Work that is done for good.
    pub(super) done: Vec<Proposal>,
    /// Edits that are pushed, and that no plan has confirmed yet.
    pub(super) pushed: Vec<Proposal>,
    /// The rest of the current round's survey.
    pub(super) open: Vec<Proposal>,
    pub(super) lost_races: usize,
}

impl<'a> Repairer<'a> {
    pub(crate) fn new(session: Session<'a>) -> Self {
        let journal = Journal::new(&session.terraform.dir);
        Self {
            session,
            journal,
            done: Vec::new(),
            pushed: Vec::new(),
            open: Vec::new(),
            lost_races: 0,
        }
    }

    /// Repairs from `view` on, and returns the final one.
    pub(crate) async fn run(&mut self, mut view: View) -> Result<View, Stop> {
        if self.settle_earlier_run(&view).await? {
            view = self.session.observe().await?;
        }
        for _ in 0..MAX_ROUNDS + MAX_RACES {
            let survey = self.session.survey(&view).await?;
            // All or nothing: half a repair would change the state for an apply that cannot run.
            let (is_blocked, has_work) =
                (survey.has(Status::Blocked), survey.has(Status::Repairable));
            self.open = survey.proposals;
            if is_blocked {
                return Err(Stop::Blocked(Vec::new()));
            } else if !has_work {
                return Ok(view);
            }
            self.perform(&view, survey.draft, survey.plan_fails).await?;
            if self.lost_races == MAX_RACES {
                return Err(outrun());
            }
            let doomed = verify::deletions(&view.planned.plan);
            drop(view);
            view = self.session.observe().await?;
            self.open.clear();
            self.verify(&view, doomed).await?;
        }
        Err(unsettled().into())
    }

    /// What was done, each thing once, and what is left.
    pub(crate) fn findings(&self) -> Vec<Finding> {
        let mut findings: Vec<Finding> =
            self.done.iter().chain(&self.pushed).map(Proposal::repaired).collect();
        let key = |finding: &Finding| (finding.rule, finding.address.clone(), finding.help.clone());
        let last: HashMap<_, _> = findings
            .iter()
            .enumerate()
            .map(|(position, finding)| (key(finding), position))
            .collect();
        let mut positions = 0..;
        findings.retain(|finding| last.get(&key(finding)).copied() == positions.next());
        findings.extend(self.open.iter().map(|proposal| proposal.finding.clone()));
        findings
    }

    /// Keeps the pushed edits if the plan in `view` bears them out, and else rolls them back.
    /// `doomed` is what the plan before them destroyed.
    async fn verify(&mut self, view: &View, doomed: Option<BTreeSet<Address>>) -> Result<(), Stop> {
        self.journal.follow(&view.state)?;
        let plan = &view.planned.plan;
        let mut judged = self.pushed.clone();
        match &plan.failure {
            _ if judged.is_empty() => {}
            Some(failure) => verify::block_for_failure(&mut judged, failure),
            None => {
                verify::block_replacements(&mut judged, plan);
                verify::block_unread(&mut judged, plan);
                verify::block_for_deletions(&mut judged, doomed.as_ref(), plan);
                let approved = self.session.approved.iter();
                judged.extend(approved.flat_map(|approved| {
                    verify::excess(approved, plan, &self.session.configuration.config, &[])
                }));
            }
        }
        if !judged.iter().any(Proposal::is_blocked) {
            self.done.append(&mut self.pushed);
            return Ok(self.journal.mark(Standing::is_unverified, Standing::Verified)?);
        }
        tracing::info!("rolling the repair back");
        self.session.store().take_back(&mut self.journal, Standing::is_unverified).await?;
        self.pushed.clear();
        self.open = judged;
        Err(Stop::Blocked(Vec::new()))
    }

    /// Verifies what a run left that was stopped after its push. Returns whether that was rolled back.
    async fn settle_earlier_run(&mut self, view: &View) -> Result<bool, Stop> {
        let Session { terraform, configuration, .. } = &self.session;
        let earlier = Journal::latest(&terraform.dir, view.state.lineage())
            .inspect_err(|error| tracing::warn!("{error}"));
        let Ok(Some(mut earlier)) = earlier else { return Ok(false) };
        let edits: Vec<&Edit> =
            earlier.writes(Standing::is_unverified).flat_map(|write| &write.edits).collect();
        if edits.is_empty() {
            return Ok(false);
        }
        let plan = &view.planned.plan;
        let is_replaced = |edit: &&Edit| match edit {
            Edit::Adopted { address, .. } => verify::replacement(plan, address).is_some(),
            _ => false,
        };
        let mut without = Draft::new(view.state.clone());
        // Once there has been work on the entries, they are no longer this tool's to take back.
        let is_ours =
            without.take_back(&earlier, Standing::is_unverified).is_ok() && without.is_changed();

        if is_ours && plan.failure.is_some() {
            // The failure may have another cause.
            let state = without.state().to_bytes();
            if terraform.rehearse(configuration, &state, &[]).await?.plan.failure.is_some() {
                return Ok(false);
            }
        } else if !(is_ours && edits.iter().any(is_replaced)) {
            earlier.mark(Standing::is_unverified, Standing::Verified)?;
            return Ok(false);
        }
        tracing::info!("rolling back what an interrupted run left unverified");
        self.session.store().take_back(&mut earlier, Standing::is_unverified).await?;
        Ok(true)
    }
}
