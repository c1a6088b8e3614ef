//! What keeps a rollout from finishing, from the first thing on a pod's way to the last.

use preapply_core::unstable::Goal;
use preapply_forecast::unstable::{Consequence, Hurdle, Rollout, Run, Workload};
use preapply_picture::unstable::{Unread, Write, all_at_once};
use preapply_providers::unstable::Flaw;

use crate::facts::forecast::admission::is_direct;
use crate::facts::forecast::intended::{Forecast, Obstacle, Setback};
use crate::facts::forecast::rollouts::{Detail, workload_of};

impl Forecast<'_> {
    /// The worst for the workload that `of` writes. `by_quota` is what the quotas have against it.
    pub(crate) fn setback(
        &self,
        of: &Write<'_>,
        by_quota: impl Iterator<Item = Setback>,
    ) -> Result<Option<Setback>, Unread> {
        let Some(workload) = workload_of(of)? else { return Ok(None) };
        let rollout = self.rollout(of, Detail::Status)?;
        let mut checks = vec![Ok(flawed_wait(of, &workload, rollout.as_ref()))];
        if let Some(rollout) = &rollout {
            let [unhindered, refused, not_ready, unbound] =
                [Hurdle::None, Hurdle::Refused, Hurdle::NotReady, Hurdle::Unbound]
                    .map(|it| rollout.run(it));
            let mut check = |run: Run, find: &dyn Fn() -> Found| {
                if run.consequence > Consequence::Nothing {
                    checks.push(find().map(|it| it.map(|it| Setback::new(it, run))));
                }
            };
            check(unhindered, &|| self.standstill(of, rollout));
            if unhindered.consequence < Consequence::Fails {
                check(refused, &|| self.refused_pods(of, &workload));
                check(refused, &|| self.lacks_object(of, &workload, true));
                check(not_ready, &|| self.lacks_object(of, &workload, false));
                check(not_ready, &|| self.lacks_volume(of, &workload));
                check(unbound, &|| self.lacks_own_volume(of, rollout));
                check(not_ready, &|| self.recurring_failure(of, rollout));
                checks.extend(by_quota.map(|it| Ok(Some(it))));
                if not_ready.consequence > Consequence::Nothing {
                    checks.push(self.lacks_node(of, rollout));
                }
            }
        }
        // One that may not be made leaves the others' findings standing.
        let mut denied = None;
        let each = checks.into_iter().map(|check| match check {
            Err(Unread::Denied(why)) => Ok(denied.replace(why).and(None)),
            other => other,
        });
        let found = all_at_once(each)?.into_iter().flatten().rev();
        let worst = found.max_by_key(|it| (it.obstacle.is_certain, it.consequence));
        denied.filter(|_| worst.is_none()).map_or(Ok(worst), |why| Err(Unread::Denied(why)))
    }

    /// Why `rollout` does not finish though every new pod would start.
    fn standstill(&self, of: &Write<'_>, rollout: &Rollout) -> Found {
        if rollout.start.as_ref().is_some_and(|it| it.live.has_failed()) {
            let what = "it has failed already, and a Job that is left as it is never runs again";
            let remedy = "Delete the Job, so that the apply makes it anew.";
            Ok(Some(Obstacle::likely(what.into(), remedy)))
        } else if rollout.workload.is_paused() && rollout.stuck_pod().is_none() {
            let what = "it is paused or suspended, and so starts none";
            let obstacle = Obstacle::certain(what.into(), "Take `paused` or `suspend` off.");
            // A queue may resume a Job.
            let is_final = of.step.is_kind("Deployment") && rollout.goal == Some(Goal::RolledOut);
            Ok(Some(obstacle.certain_if(is_final)))
        } else {
            self.stuck_pod(of, rollout)
        }
    }

    fn refused_pods(&self, of: &Write<'_>, workload: &Workload) -> Found {
        let refusal = if is_direct(of) { None } else { self.refusal(of, workload)? };
        Ok(refusal.map(|it| Obstacle {
            what: format!("the server would refuse them: {}", it.what),
            ..it
        }))
    }
}

type Found = Result<Option<Obstacle>, Unread>;

/// Why the provider's wait fails, whatever the pods do.
fn flawed_wait(of: &Write<'_>, workload: &Workload, rollout: Option<&Rollout>) -> Option<Setback> {
    let live = Workload::read(of.live()).filter(|_| !of.step.creates());
    let obstacle = match of.wait?.flaw? {
        Flaw::RejectsOnDelete if workload.updates_on_delete() => Obstacle::certain(
            "the provider cannot follow the OnDelete strategy, and fails on it".into(),
            "Use the RollingUpdate strategy.",
        ),
        Flaw::MissesFinishedRollout if rollout.is_none_or(Rollout::is_instant) => Obstacle::likely(
            "the write starts and stops no pod, and this version of the provider misses a rollout \
             that is over before it looks"
                .into(),
            "Upgrade the provider to 2.3 or later.",
        ),
        Flaw::HeedsOldDeadline
            if live.as_ref().is_some_and(|it| it.is_overdue() && it.replicas() == workload.replicas())
                && !of.restarts_pods() =>
        {
            Obstacle::likely(
                "its last rollout has passed its progress deadline, on which the provider fails at \
                 once unless a new rollout starts"
                    .into(),
                "Change the pod template too, or wait until the pods are ready.",
            )
        }
        _ => return None,
    };
    Some(Setback { obstacle, consequence: Consequence::Fails })
}
