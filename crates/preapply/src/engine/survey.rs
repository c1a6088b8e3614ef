//! Finds all the work that can be known without writing anything.

use std::collections::HashSet;

use preapply_core::unstable::{Changes, NewEntry, Origin, Plan, Proposal, Repair, explained};
use preapply_core::{Finding, Status};
use preapply_tfstate::State;

use super::draft::Imported;
use super::{Draft, MAX_ROUNDS, Session, View, pending_moves, summarize, unsettled, verify};
use crate::Error;
use crate::error::Stop;

pub(crate) struct Survey {
    pub(crate) proposals: Vec<Proposal>,
    /// The state with the proposals' edits.
    pub(super) draft: Draft,
    /// Whether the plan fails even so, until the other repairs are made.
    pub(super) plan_fails: bool,
}

impl Survey {
    pub(crate) fn findings(self) -> Vec<Finding> {
        self.proposals.into_iter().map(|proposal| proposal.finding).collect()
    }

    pub(super) fn has(&self, status: Status) -> bool {
        self.proposals.iter().any(|proposal| proposal.finding.status == status)
    }
}

impl Session<'_> {
    pub(crate) async fn survey(&mut self, view: &View) -> Result<Survey, Stop> {
        let mut survey = match (self.explore(view).await, &view.planned.plan.failure) {
            // The plan's own failure is the likelier cause of both.
            (Err(Stop::Failed(error @ (Error::Cluster(_) | Error::Input(_)))), Some(failure)) => {
                tracing::warn!("cannot look into why the plan failed: {error}");
                return Err(self.plan_error(failure).into());
            }
            (survey, _) => survey?,
        };
        for finding in survey.proposals.iter_mut().map(|proposal| &mut proposal.finding) {
            if self.options.strict && finding.status == Status::Warning {
                finding.status = Status::Blocked;
            }
        }
        Ok(survey)
    }

    /// An edit can make more names known, so it drafts and rehearses until no edit is proposed.
    async fn explore(&mut self, real: &View) -> Result<Survey, Stop> {
        let (mut draft, mut drafted, mut rehearsal) =
            (Draft::new(real.state.clone()), Vec::new(), None::<View>);
        for _ in 0..MAX_ROUNDS {
            let view = rehearsal.as_ref().unwrap_or(real);
            let plan = &view.planned.plan;
            let has_unnamed = Changes::new(plan, &self.configuration.config).has_unnamed_objects();
            // An adoption that lacks only consent is drafted too, if it may hide other collisions.
            let is_drafted = |proposal: &Proposal| {
                proposal.edits_only_state() && (!proposal.is_blocked() || has_unnamed)
            };
            let (mut edits, rest): (Vec<_>, Vec<_>) =
                self.decide(view, real).await?.into_iter().partition(is_drafted);
            if edits.is_empty() {
                verify::block_replacements(&mut drafted, plan);
                return self.conclude(draft, drafted, rest, plan, real);
            }
            self.draft(&mut draft, &edits, real).await?;
            if rehearsal.is_none() && !self.needs_rehearsal(&edits, plan) {
                return self.conclude(draft, edits, rest, plan, real);
            }

            tracing::info!("rehearsing the repair on a copy of the state");
            let planned = self
                .terraform
                .rehearse(&self.configuration, &draft.state().to_bytes(), &draft.seeds())
                .await?;
            draft.refresh_seeds(&planned)?;
            let broke = planned.plan.failure.as_deref().filter(|_| plan.failure.is_none());
            if let Some(failure) = broke {
                verify::block_for_failure(&mut edits, failure);
            }
            let is_dead_end = broke.is_some()
                || verify::block_unread(&mut edits, &planned.plan)
                || verify::block_for_deletions(
                    &mut edits,
                    verify::deletions(plan).as_ref(),
                    &planned.plan,
                );
            drafted.extend(edits);
            if is_dead_end {
                drafted.extend(rest);
                return Ok(Survey { proposals: drafted, draft, plan_fails: false });
            }
            rehearsal = Some(View {
                stored: summarize(draft.state().instances())?,
                state: draft.state().clone(),
                planned,
            });
        }
        Err(unsettled().into())
    }

    /// `plan` is the last one that was made.
    fn conclude(
        &self,
        draft: Draft,
        mut proposals: Vec<Proposal>,
        mut rest: Vec<Proposal>,
        plan: &Plan,
        real: &View,
    ) -> Result<Survey, Stop> {
        if let Some(failure) = &plan.failure {
            // Nothing is done to the cluster for a plan that will fail anyway.
            rest = explained(plan, rest);
            if rest.is_empty() {
                return Err(self.plan_error(failure).into());
            }
        }
        self.block_creates_that_cancel_moves(&mut rest, &draft);
        proposals.extend(rest);
        if let Some(approved) = &self.approved {
            let excess = |plan, proposals| {
                verify::excess(approved, plan, &self.configuration.config, proposals)
            };
            // A rehearsal runs in another folder, which other providers' resources can notice.
            let in_real_plan: HashSet<_> = excess(&real.planned.plan, &proposals)
                .into_iter()
                .map(|excess| excess.finding.address)
                .collect();
            let mut found = excess(plan, &proposals);
            found.retain(|excess| {
                excess.finding.object.is_some() || in_real_plan.contains(&excess.finding.address)
            });
            proposals.extend(found);
        }
        Ok(Survey { proposals, draft, plan_fails: plan.failure.is_some() })
    }

    /// `undo` could not take such a move back, because an entry that is created ahead stays.
    fn block_creates_that_cancel_moves(&self, proposals: &mut [Proposal], draft: &Draft) {
        for proposal in proposals {
            let created = proposal.repairs.iter().filter_map(|repair| match repair {
                Repair::CreateAhead { entry, .. } => Some(&entry.address),
                _ => None,
            });
            let created: Vec<_> = created.collect();
            let cancelled =
                pending_moves::cancelled_by(draft.state(), &self.configuration.config, &created);
            if let Some((from, to)) = cancelled.first() {
                proposal.block(
                    &format!("Creating ahead would cancel the pending move of {from} to {to}."),
                    "Record the move first with `terraform apply -refresh-only`, and run again.",
                );
            }
        }
    }

    /// Entries that are mapped from the live object are whole, and can force no replacement. For
    /// them the plan after the push, which can roll back, is check enough.
    fn needs_rehearsal(&self, edits: &[Proposal], plan: &Plan) -> bool {
        let is_whole = |repair: &Repair| {
            matches!(
                repair,
                Repair::Amend { .. } | Repair::Adopt(NewEntry { origin: Origin::Mapped, .. })
            )
        };
        !edits.iter().flat_map(|proposal| &proposal.repairs).all(is_whole)
            || plan.failure.is_some()
            || Changes::new(plan, &self.configuration.config).has_unnamed_objects()
            || self.approved.is_some()
            || !self.configuration.config.moved.is_empty()
            || self.configuration.config.resources.values().any(|block| block.has_condition)
    }

    async fn draft(
        &mut self,
        draft: &mut Draft,
        edits: &[Proposal],
        real: &View,
    ) -> Result<(), Stop> {
        let repairs: Vec<&Repair> = edits.iter().flat_map(|proposal| &proposal.repairs).collect();
        let mut imported = Imported::new();
        for entry in repairs.iter().copied().filter_map(verify::new_entry) {
            let Origin::Import(id) = &entry.origin else { continue };
            tracing::info!("having the provider import {}", entry.object);
            let (clusters, source) = self.reach(real);
            let kubeconfig = clusters.connection(&entry.provider, source).await?.kubeconfig();
            let state =
                self.terraform.import(entry.address.resource_type(), id, &kubeconfig).await?;
            let only = State::parse(state)
                .ok()
                .and_then(|state| Some(state.instances().next()?.entry.clone()));
            let nothing = || {
                Error::Terraform(format!(
                    "the provider's import of {} gave no entry; run again",
                    entry.object
                ))
            };
            imported.insert(entry.address.clone(), only.ok_or_else(nothing)?);
        }
        Ok(draft.apply(&repairs, &imported, &self.configuration.config, self.provider_source())?)
    }

    pub(super) fn provider_source(&self) -> Option<&str> {
        self.terraform.provider.as_ref()?.source.as_deref()
    }
}
