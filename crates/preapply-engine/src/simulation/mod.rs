//! Runs the engine on seeded projects of all three providers, with Terraform and the cluster in
//! memory, and then applies its plan. `under_faults` strikes at every step of a run. `guards` takes
//! a rule out, and so shows that the simulation sees the harm which that rule prevents.
//! `approvals` runs with `--expect`, and `second_tries` runs `apply` through writes that fail.

mod approvals;
mod fault;
mod guards;
mod ports;
mod project;
mod second_tries;
mod situations;
mod steps;
mod terraform;
mod under_faults;
mod world;

use std::path::Path;
use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use crate::rounds::repair;
use ports::Simulated;
use preapply_core::unstable::Policy;
use preapply_core::{Finding, ObjectId, Rule, Status};

use crate::error::{Error, Stop};
use crate::ledger::{Application, Ledger, RunSummary};
use crate::observation::PlanFile;
use crate::observe::observe;
use crate::run::Run;
use crate::secrets::Secrets;

/// How a run ended.
struct Ended {
    findings: Vec<Finding>,
    writes: Vec<String>,
    notes: Vec<String>,
    error: Option<Error>,
    application: Application,
    attempts: u32,
    /// The plan to apply, if it said Ready.
    plan: Option<PlanFile>,
}

impl Simulated {
    /// Has `command` run without the `skipped` rules. `None` if it was killed.
    fn run(
        &self,
        dir: &Path,
        skipped: &[Rule],
        command: impl AsyncFnOnce(&Run<'_, Self, Self>, &mut Ledger) -> Result<Option<PlanFile>, Stop>,
    ) -> Option<Ended> {
        let policy = &Policy {
            adopt: ["*_map*", "helm_release.found", "helm_release.taker"]
                .map(|it| it.parse().unwrap())
                .into(),
            skip: skipped.iter().map(|&rule| rule.into()).collect(),
            apply_first: true,
            ..Policy::default()
        };
        let (mut ledger, secrets) = (Ledger::new(dir), &Secrets::default());
        let run = Run {
            terraform: self,
            clusters: self,
            policy,
            approved: self.approved.as_ref(),
            timeout: Duration::ZERO,
            secrets,
        };
        let end = {
            let mut work = pin!(command(&run, &mut ledger));
            loop {
                match work.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
                    Poll::Ready(end) => break end,
                    Poll::Pending if self.lock().is_killed => return None,
                    Poll::Pending => {}
                }
            }
        };
        let plan = end.as_ref().ok().cloned().flatten();
        let RunSummary { findings, writes, notes, error, application, attempts, .. } =
            ledger.close(end.map(drop), secrets);
        Some(Ended { findings, writes, notes, error, application, attempts, plan })
    }

    fn repair(&self, dir: &Path, skipped: &[Rule]) -> Option<Ended> {
        self.run(dir, skipped, async |run, ledger| {
            Ok(repair(run, ledger, observe(self, &[]).await?).await?.file)
        })
    }

    /// Applies `plan`, and says what went wrong with that, if anything did.
    fn harm_of(&self, plan: &PlanFile) -> Option<String> {
        let mut world = self.lock();
        if let Err(error) = world.apply(plan.as_ref().as_ref(), &|_, _| {}) {
            return Some(format!("the apply fails: {error}"));
        }
        drop(world);
        self.harm()
    }

    /// What is wrong once all is applied, if anything is.
    fn harm(&self) -> Option<String> {
        let world = self.lock();
        let project = &world.project;
        let is_lost = |it: &&ObjectId| !it.is_release() && !project.unwanted.contains(it);
        let lost = world.deleted.iter().find(is_lost).map(|it| format!("{it} is lost"));
        let kept = project.unwanted.iter().find(|it| world.objects.contains_key(it));
        lost.or(kept.map(|it| format!("{it} was to go")))
    }
}

impl Ended {
    fn has(&self, status: Status) -> bool {
        self.findings.iter().any(|finding| finding.status == status)
    }

    fn text(&self) -> String {
        format!("{:?} {:?} {:?}", self.error, self.findings, self.notes)
    }
}

/// Each record is synced to disk, and there are thousands.
fn folder() -> tempfile::TempDir {
    tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap()
}
