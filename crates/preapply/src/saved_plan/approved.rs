//! `--expect`: the plan that a person has approved.

use preapply_core::unstable::{Plan, Policy, listing};
use preapply_core::{Finding, Rule, Status};
use preapply_engine::unstable::{Ledger, Observation, Run, Stop, Terraform, examine, observe};
use preapply_judge::unstable::{Approval, excess};
use preapply_terraform::unstable::{Difference, SavedPlan};

use super::file::Saved;
use crate::system::{Connections, RootModule};
use crate::{Error, Options, policy_file};

const PLAN_AGAIN: &str = "Plan again, and have the new plan approved.";
const RUN_THERE: &str = "Run where that plan was made, or plan here and have that plan approved.";
const NAMES_SHOWN: usize = 5;

type RealRun<'a> = Run<'a, RootModule, Connections<'a>>;

pub(crate) struct Approved {
    saved: Saved,
    /// Whether this very plan may be what `--out` leaves, or what `apply` applies.
    is_wanted_back: bool,
    /// Whether the user's own arguments can make today's plan another.
    has_own_arguments: bool,
}

/// Where a repair starts.
pub(crate) enum Start {
    /// The approved plan needs none, and the ledger has what there is to say of it.
    Ready(Observation),
    From(Observation),
}

impl Approved {
    /// Reads the plan, if there is one, and has every later plan made with its variables and
    /// replacements: without them the apply would do something else than was approved. Blocks if
    /// it is for another workspace or backend.
    pub(crate) async fn follow(
        options: &Options,
        policy: &Policy,
        module: &mut RootModule,
        is_wanted_back: bool,
    ) -> Result<Option<Self>, Stop> {
        let Some(name) = options.expect.as_ref().filter(|_| policy.runs(Rule::PlanChanged)) else {
            return Ok(None);
        };
        let approved = Self {
            saved: Saved::open("--expect", name, module).await?,
            is_wanted_back,
            has_own_arguments: module.binary.args.shapes_the_plan(),
        };
        module.binary.follow(&approved.saved.approval.plan, &module.configuration())?;
        // With no `--out`, the apply plans for itself, and may be given no targets.
        if approved.is_wanted_back {
            module.binary.follow_targets(&approved.saved.basis);
        }
        let differences = module.binary.destination_differences(&approved.saved.basis).await?;
        // A new plan stands in for a stale one.
        let differences = differences.iter().filter(|it| **it != Difference::Serial);
        let mut findings: Vec<_> = differences.map(blocked).collect();
        if approved.saved.has_other_policy {
            findings.push(blocked(&Difference::Configuration(vec![policy_file::NAME.into()])));
        }
        if policy.strict || policy.denies(Rule::PlanChanged, None) {
            findings.extend(approved.limit_of_proof(Status::Blocked));
        }
        if findings.is_empty() { Ok(Some(approved)) } else { Err(Stop::Blocked(findings)) }
    }

    pub(crate) fn approval(&self) -> &Approval {
        &self.saved.approval
    }

    /// The approved plan itself, if that will do, and else one of today that may stand in for it.
    pub(crate) async fn start(
        &self,
        run: &RealRun<'_>,
        ledger: &mut Ledger,
    ) -> Result<Start, Stop> {
        if let Some(seen) = self.still_current(run.terraform, ledger).await?
            && can_log_in(run, ledger, &seen).await?
        {
            // With the same files and arguments, the approved plan spares a first one.
            let edited = run.terraform.binary.edited_since(&self.saved.basis);
            if !self.has_own_arguments && edited.is_some_and(|files| files.is_empty()) {
                return Ok(Start::From(seen));
            }
            let work = examine(run, ledger, &seen).await?;
            if !work.has(Status::Blocked) && !work.has(Status::Repairable) {
                ledger.leave_open(work.proposals);
                ledger.end_with(&seen.plan);
                return Ok(Start::Ready(seen));
            }
        }
        let seen = observe(run.terraform, &[]).await?;
        self.admit(run, &seen).await.map(|()| Start::From(seen))
    }

    /// The approved plan, if it is wanted and Terraform would still apply it.
    async fn still_current(
        &self,
        module: &RootModule,
        ledger: &Ledger,
    ) -> Result<Option<Observation>, Stop> {
        if !self.is_wanted_back {
            return Ok(None);
        }
        let (state, config) = (module.pull().await?, module.config());
        // The rules read today's files, which must then still declare what the plan has.
        let mut declared =
            self.approval().plan.changes().filter(|(_, change)| !change.after.is_null());
        let stopped =
            ledger.journal.stopped_runs(state.lineage(), &module.installation().workspace);
        let is_current = self.saved.is_current(&state)
            && declared.all(|(address, _)| config.resource(address).is_some())
            && !stopped.is_ok_and(|runs| !runs.is_empty());
        Ok(is_current.then(|| self.saved.observation(module, state)).transpose()?)
    }

    /// Blocks unless the last plan, which is `seen`, was made from what the approved one was.
    pub(crate) async fn admit(&self, run: &RealRun<'_>, seen: &Observation) -> Result<(), Stop> {
        run.secrets.learn(seen);
        let mut differences = self.source_differences(run.terraform, seen, &seen.plan).await?;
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
        let excess = excess(self.approval(), &seen.plan, &seen.config, run.policy);
        Err(Stop::Blocked(differences.iter().map(blocked).chain(excess).collect()))
    }

    /// Blocks if the files have changed since [`Self::admit`], so that the last plan has others.
    pub(crate) async fn admit_again(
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
    pub(crate) fn warning(&self) -> Option<Finding> {
        self.limit_of_proof(Status::Warning)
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
            .source_differences((&self.saved.basis, &self.saved.approval.plan), (&today, plan))
            .await?)
    }
}

/// Whether the apply of the approved plan, which is `seen`, would get into its clusters.
async fn can_log_in(
    run: &RealRun<'_>,
    ledger: &mut Ledger,
    seen: &Observation,
) -> Result<bool, Stop> {
    let Some(source) = run.clusters.lapsed_token(seen).await? else { return Ok(true) };
    ledger.notes.push(format!(
        "The approved plan's token from {source} has lapsed, so a new plan stands in for it."
    ));
    Ok(false)
}

pub(super) fn blocked(difference: &Difference) -> Finding {
    let some = |names: &[String]| {
        let more =
            (names.len() > NAMES_SHOWN).then(|| format!("{} more", names.len() - NAMES_SHOWN));
        listing(names.iter().take(NAMES_SHOWN).cloned().chain(more))
    };
    let differs = |what, names| format!("The {what} from the approved plan's in {}.", some(names));
    let (message, help) = match difference {
        Difference::Workspace { then, now } => (
            format!("The approved plan is for workspace {then}, and this run is in {now}."),
            RUN_THERE,
        ),
        Difference::Lineage => {
            ("The approved plan is for a state of another lineage.".into(), RUN_THERE)
        }
        Difference::Backend(names) => (differs("backend differs", names), RUN_THERE),
        Difference::Serial => ("The approved plan is stale.".into(), PLAN_AGAIN),
        Difference::Configuration(names) => (differs("configuration differs", names), PLAN_AGAIN),
        Difference::Providers(names) => (differs("providers differ", names), PLAN_AGAIN),
        Difference::Variables(names) => (differs("variables differ", names), PLAN_AGAIN),
        Difference::Provisioners(names) => (
            format!(
                "The plan is encrypted, so nothing proves that the approved provisioners are those of {}.",
                some(names)
            ),
            "Repair without --expect first, then have a new plan approved and apply that one.",
        ),
    };
    Finding::new(Rule::PlanChanged, Status::Blocked, message, help)
}
