//! Who allows the writes of `apply`: `--expect`, `--auto-approve`, or a person at a terminal.

mod prompt;

use preapply_core::unstable::Policy;
use preapply_engine::unstable::{Approver, Observation, Proposed, Question, Stop, Terraform};
use preapply_judge::unstable::{Approval, excess};
use tokio::sync::Mutex;

use crate::Options;
use crate::saved_plan::{Approved, Sources};
use crate::system::RootModule;

pub(crate) struct Approvals<'a> {
    options: &'a Options,
    module: &'a RootModule,
    expected: Option<&'a Approved>,
    /// The plans that the person has said yes to.
    confirmed: Mutex<Vec<(Approval, Sources)>>,
}

impl<'a> Approvals<'a> {
    pub(crate) fn new(
        options: &'a Options,
        module: &'a RootModule,
        expected: Option<&'a Approved>,
    ) -> Self {
        Self { options, module, expected, confirmed: Mutex::default() }
    }

    /// Asks, unless the person has agreed to a plan that covers this one.
    async fn confirm(&self, proposed: &Proposed<'_>) -> Result<(), Stop> {
        let (seen, mut confirmed) = (proposed.seen, self.confirmed.lock().await);
        let Some(file) = seen.file.as_deref().filter(|_| seen.plan.failure.is_none()) else {
            let question =
                "Make these repairs? The plan fails without them, and is shown afterwards.";
            return Ok(prompt::ask(self.options, &self.findings(proposed), question).await?);
        };
        let policy = &Policy { reconcile: self.options.policy()?.reconcile, ..Policy::default() };
        for (approval, sources) in &*confirmed {
            if excess(approval, &seen.plan, &seen.config, policy).is_empty()
                && sources.changes_in(self.module, seen).await?.is_empty()
            {
                return Ok(());
            }
        }
        if !(seen.plan.has_changes || proposed.needs_repair) {
            return Ok(());
        }
        let sources = self.sources(seen)?;
        let plan = self.module.binary.print(file.as_ref(), self.module.echo).await?;
        let question = match (proposed.needs_repair, confirmed.is_empty()) {
            (true, _) => {
                "Make these repairs, and apply the plan? It is shown as it is before them."
            }
            (false, true) => "Apply this plan?",
            (false, false) => "This plan goes beyond what you have approved so far. Apply it?",
        };
        prompt::ask(self.options, &format!("{plan}\n{}", self.findings(proposed)), question)
            .await?;
        confirmed.push((Approval { plan: seen.plan.clone(), ..Approval::default() }, sources));
        Ok(())
    }

    fn findings(&self, proposed: &Proposed<'_>) -> String {
        prompt::findings(self.options, self.module.installation().command == "tofu", proposed)
    }
}

impl Approver for Approvals<'_> {
    type Sources = Sources;

    async fn admit(&self, question: Question<'_>) -> Result<(), Stop> {
        match (self.expected, question) {
            // The judge holds each plan's changes to the approved ones. That leaves its files.
            (Some(approved), Question::Plan(it)) if !it.needs_repair => {
                approved.admit_again(self.module, it.seen).await
            }
            (Some(_), _) => Ok(()),
            (None, _) if self.options.auto_approve => Ok(()),
            (None, Question::Recovery) => {
                let what =
                    "An earlier run was stopped before it had verified its edits of the state.\n";
                Ok(prompt::ask(
                    self.options,
                    what,
                    "Verify them, and take them back if they do harm?",
                )
                .await?)
            }
            (None, Question::Plan(proposed)) => self.confirm(&proposed).await,
        }
    }

    fn sources(&self, seen: &Observation) -> Result<Sources, Stop> {
        Sources::of(self.module, seen)
    }

    async fn hold_to(&self, sources: &Sources, seen: &Observation) -> Result<(), Stop> {
        let findings = sources.changes_in(self.module, seen).await?;
        if findings.is_empty() { Ok(()) } else { Err(Stop::Blocked(findings)) }
    }
}
