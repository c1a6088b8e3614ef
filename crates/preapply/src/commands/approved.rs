//! `--expect`: the plan that a person has approved.

use preapply_core::unstable::{Plan, Policy, Proposal};
use preapply_core::{Finding, Rule, Status};
use preapply_engine::unstable::{Observation, Stop, Terraform};
use preapply_judge::unstable::{Evidence, judge};
use preapply_terraform::unstable::{Difference, SavedPlan};

use crate::commands::saved::Saved;
use crate::system::RootModule;
use crate::{Error, Options};

const PLAN_AGAIN: &str = "Plan again, and have the new plan approved.";
const RUN_THERE: &str = "Run where that plan was made, or plan here and have that plan approved.";

pub(super) struct Approved {
    pub(super) saved: Saved,
}

impl Approved {
    /// Reads the plan, if there is one, and has every later plan made with its variables and
    /// replacements: without them the apply would do something else than was approved. Blocks if
    /// it is for another workspace or backend.
    pub(super) async fn follow(
        options: &Options,
        policy: &Policy,
        module: &mut RootModule,
    ) -> Result<Option<Self>, Stop> {
        let Some(name) = options.expect.as_ref().filter(|_| policy.runs(Rule::PlanChanged)) else {
            return Ok(None);
        };
        let approved = Self { saved: Saved::open("--expect", name, module).await? };
        module.binary.follow(&approved.saved.plan, &module.configuration())?;
        // With no `--out`, the apply plans for itself, and may be given no targets.
        if options.out.is_some() {
            module.binary.follow_targets(&approved.saved.basis);
        }
        let differences = module.binary.destination_differences(&approved.saved.basis).await?;
        // A new plan stands in for a stale one.
        let differences = differences.iter().filter(|it| **it != Difference::Serial);
        let mut findings: Vec<_> = differences.map(blocked).collect();
        if policy.strict || policy.denies(Rule::PlanChanged, None) {
            findings.extend(approved.limit_of_proof(Status::Blocked));
        }
        if findings.is_empty() { Ok(Some(approved)) } else { Err(Stop::Blocked(findings)) }
    }

    /// Blocks unless the last plan, which is `seen`, was made from what the approved one was.
    pub(super) async fn admit(
        &self,
        module: &RootModule,
        policy: &Policy,
        seen: &Observation,
    ) -> Result<(), Stop> {
        let mut differences = self.source_differences(module, seen, &seen.plan).await?;
        // A first plan has no lineage. An earlier attempt at this repair may have begun one.
        let lineage =
            self.saved.state.as_ref().map(|(lineage, _)| lineage).filter(|it| !it.is_empty());
        if lineage.is_some_and(|lineage| lineage != seen.state.lineage()) {
            differences.push(Difference::Lineage);
        }
        if differences.is_empty() {
            return Ok(());
        }
        // What comes of the differences helps to find them.
        let (plan, config, approved) = (&seen.plan, &*seen.config, Some(&self.saved.plan));
        let excess =
            judge(Evidence { before: plan, after: plan, edits: &[], approved, config, policy })
                .excess;
        Err(Stop::Blocked(differences.iter().map(blocked).chain(excess).collect()))
    }

    /// Blocks if the files have changed since [`Self::admit`], so that the last plan has others.
    pub(super) async fn admit_again(
        &self,
        module: &RootModule,
        last: &Observation,
    ) -> Result<(), Stop> {
        // No variable can have changed, and provisioners have been looked at.
        let differences = self.source_differences(module, last, &Plan::default()).await?;
        if differences.is_empty() {
            return Ok(());
        }
        Err(Stop::Blocked(differences.iter().map(blocked).collect()))
    }

    /// What a run that has passed must still say.
    pub(super) fn warning(&self) -> Option<Proposal> {
        self.limit_of_proof(Status::Warning).map(Into::into)
    }

    fn limit_of_proof(&self, status: Status) -> Option<Finding> {
        let message = "The approved plan is encrypted, so its workspace, backend, locals and \
                       computed expressions could not be compared with today's.";
        let help = match status {
            Status::Blocked => "To accept that, pass neither --strict nor --deny plan-changed.",
            _ => "Run from the approved commit, with the same workspace and backend.",
        };
        self.saved
            .basis
            .is_encrypted()
            .then(|| Finding::new(Rule::PlanChanged, status, message, help))
    }

    async fn source_differences(
        &self,
        module: &RootModule,
        seen: &Observation,
        plan: &Plan,
    ) -> Result<Vec<Difference>, Stop> {
        let Some(file) = seen.file.as_deref().map(AsRef::as_ref).filter(|file| file.exists())
        else {
            let failure = plan.failure.as_deref().unwrap_or_default();
            return Err(Error::plan(module.installation().command, failure).into());
        };
        let today = SavedPlan::open(file)?;
        Ok(module
            .binary
            .source_differences((&self.saved.basis, &self.saved.plan), (&today, plan))
            .await?)
    }
}

fn blocked(difference: &Difference) -> Finding {
    let help = match difference {
        Difference::Workspace { .. } | Difference::Backend(_) | Difference::Lineage => RUN_THERE,
        Difference::Serial
        | Difference::Configuration(_)
        | Difference::Providers(_)
        | Difference::Variables(_) => PLAN_AGAIN,
        Difference::Provisioners(_) => {
            "Repair without --expect first, then have a new plan approved and apply that one."
        }
    };
    Finding::new(Rule::PlanChanged, Status::Blocked, difference.to_string(), help)
}
