//! Whether a failed apply may be tried again, and on what terms.

use std::time::{Duration, Instant};

use preapply_core::unstable::{Policy, Step, Trial, Tried};
use preapply_core::{Address, ObjectId, Rule};
use preapply_forecast::unstable::Severity;
use preapply_helm::unstable::Revision;
use preapply_judge::unstable::Approval;
use preapply_picture::unstable::options;

use super::Applied;
use super::errors::{KnownError, Nature};
use super::findings::Errors;
use super::leftovers::{Before, Left};
use crate::error::{Error, Stop};
use crate::examine::new_inquiry;
use crate::observation::Observation;
use crate::observe::observe;
use crate::ports::{Approver, Clusters, Terraform};
use crate::questions::try_out;
use crate::rehearse::find_work;
use crate::run::Run;

/// Each look costs a run of the provider.
const PAUSE: Duration = Duration::from_secs(2);

/// What binds a second try.
pub(crate) struct Terms<S> {
    /// The user's, with consent to adopt what the failed try has left.
    policy: Policy,
    /// What is left of the plan that has failed.
    approval: Approval,
    /// What that plan was made from.
    pub(crate) sources: S,
}

/// The steps that have failed, if all did so for a cause that passes.
pub(crate) struct Passing<'a>(Vec<(&'a Step, Nature, &'a Before)>);

/// Why there is no second try. It completes "It was not tried again, because".
pub(crate) struct Refusal(pub(crate) String);

impl<S> Terms<S> {
    /// `run`, within these terms.
    pub(crate) fn bind<'a, T, C>(&'a self, run: &Run<'a, T, C>) -> Run<'a, T, C> {
        Run { policy: &self.policy, approved: Some(&self.approval), ..*run }
    }
}

impl<'a> Passing<'a> {
    pub(crate) fn of(seen: &'a Observation, applied: &'a Applied, errors: &Errors) -> Option<Self> {
        let passing = |(address, errors): (&Address, &Vec<String>)| {
            let step =
                seen.objects.step(address).filter(|_| !seen.config.has_provisioner(address))?;
            let natures =
                errors.iter().map(|it| Some(KnownError::of(it).filter(|it| it.passes())?.nature));
            let natures: Vec<Nature> = natures.collect::<Option<_>>()?;
            let nature =
                natures.iter().find(|it| **it == Nature::AwaitsDryRun).or(natures.first())?;
            let mut evidence =
                applied.sightings.get(address).into_iter().flatten().flat_map(|it| &it.evidence);
            evidence.all(|it| it.severity < Severity::Failing).then_some((
                step,
                *nature,
                applied.before.get(address)?,
            ))
        };
        let is_state_saved = matches!(&applied.end, Ok(Some(it)) if it.errored_state.is_none());
        let all: Vec<_> = errors.of_steps.iter().map(passing).collect::<Option<_>>()?;
        (is_state_saved && !errors.has_others && !all.is_empty()).then_some(Self(all))
    }

    /// Waits until the causes have cleared. Returns the terms of the next try, and its first plan.
    pub(crate) async fn await_clearing<T: Terraform, C: Clusters, A: Approver>(
        &self,
        run: &Run<'_, T, C>,
        approver: &A,
        (failed, sources): (&Observation, A::Sources),
        applied: &Applied,
    ) -> Result<Result<(Terms<A::Sources>, Observation), Refusal>, Stop> {
        let deadline = Instant::now().checked_add(run.timeout);
        let is_late = || deadline.is_some_and(|it| Instant::now() >= it);
        let too_late = || {
            let timeout = humantime::format_duration(run.timeout);
            Ok(Err(Refusal(format!(
                "the cause did not clear within {timeout}, which --timeout sets"
            ))))
        };
        let mut policy = run.policy.clone();
        policy.skip.retain(|it| it.rule != Rule::PlanChanged);
        for (step, nature, before) in &self.0 {
            // Any answer will do, a refusal too. Without one, a plan may take a release for gone.
            match run.clusters.read(&step.provider, &[ObjectId::namespace("default")]).await {
                Err(Stop::Failed(Error::Cluster(_))) => return too_late(),
                answer => drop(answer?),
            }
            let may_be_own = step.is_release() || *nature == Nature::AwaitsAnswer;
            let left = Left::by(run.clusters, step, before, may_be_own).await;
            if step.creates()
                && options(step).runs_hooks
                && left.latest().is_some_and(has_other_hooks)
            {
                let address = &step.address;
                return Ok(Err(Refusal(format!(
                    "that would upgrade {address}, whose chart has other hooks for an upgrade than for an install"
                ))));
            }
            policy.leftovers.extend(left.own.map(|uid| (step.address.clone(), uid)));
        }
        let approval =
            Approval { plan: applied.steps.left_of(&failed.plan), ..Approval::default() };
        let terms = Terms { policy, approval, sources };
        let run = &terms.bind(run);

        let seen = loop {
            let seen = observe(run.terraform, &failed.stage).await?;
            let errors = seen.plan.errors();
            if errors.is_empty() || !errors.iter().all(|it| may_pass(it)) {
                break seen;
            } else if is_late() {
                return too_late();
            }
            run.clusters.pause(PAUSE).await?;
        };
        if seen.plan.failure.is_none() {
            approver.hold_to(&terms.sources, &seen).await?;
        }

        if self.0.iter().any(|(_, nature, _)| *nature == Nature::AwaitsDryRun) {
            // A failed install is an upgrade once it is adopted, and only that can pass.
            let work = find_work(run, &mut new_inquiry(run), &seen).await?;
            let repaired = work.expected.as_ref().unwrap_or(&seen);
            for (step, ..) in self.0.iter().filter(|(_, nature, _)| *nature == Nature::AwaitsDryRun)
            {
                loop {
                    match has_cleared(run, repaired, step).await? {
                        Some(true) => break,
                        Some(false) if is_late() => return too_late(),
                        Some(false) => run.clusters.pause(PAUSE).await?,
                        None => {
                            let why = format!(
                                "no dry run of {} can show that the cause has cleared",
                                step.address
                            );
                            return Ok(Err(Refusal(why)));
                        }
                    }
                }
            }
        }
        Ok(Ok((terms, seen)))
    }
}

/// `None` if that cannot be seen. Any other refusal is for the rules to report.
async fn has_cleared<T, C: Clusters>(
    run: &Run<'_, T, C>,
    seen: &Observation,
    failed: &Step,
) -> Result<Option<bool>, Stop> {
    let Some(step) = seen.objects.step(&failed.address).filter(|it| it.writes()) else {
        return Ok(Some(true));
    };
    if run.policy.no_dry_run || step.destroys() {
        return Ok(None);
    }
    let trials = try_out(run.clusters, &step.provider, seen, &[step]).await?;
    let Some(Trial { result, chart, .. }) = trials.first() else { return Ok(None) };
    let replies =
        chart.iter().flat_map(|it| it.writes.iter().map(|it| &it.reply).chain(&it.failure));
    let mut errors = Vec::from_iter(replies.filter(|it| !it.is_success()).map(|it| it.message()));
    match result {
        Tried::Replied(reply) if reply.lacks_api() => return Ok(Some(false)),
        Tried::Replied(reply) if !reply.is_success() => errors.push(reply.message()),
        Tried::ProviderFailed(error) => errors.push(error),
        Tried::Not(_) if errors.is_empty() => return Ok(None),
        Tried::Replied(_) | Tried::Not(_) | Tried::Reviewed => {}
    }
    Ok(Some(!errors.into_iter().any(may_pass)))
}

fn may_pass(error: &str) -> bool {
    KnownError::of(error).is_some_and(KnownError::passes)
}

fn has_other_hooks(failed: &Revision) -> bool {
    failed.hooks().iter().any(|hook| {
        let runs = |when, operation| hook.events.contains(&format!("{when}-{operation}"));
        ["pre", "post"].into_iter().any(|when| runs(when, "install") != runs(when, "upgrade"))
    })
}
