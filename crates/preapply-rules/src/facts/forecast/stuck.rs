//! Pods that fail already, and whether the apply does anything about that.

use preapply_core::unstable::{plural, text};
use preapply_forecast::unstable::{
    Need, Pod, Rollout, StuckContainer, Workload, needs, stuck_container, why_stuck,
};
use preapply_picture::unstable::{Optional, Unread, Write};

use crate::facts::forecast::intended::{Forecast, Obstacle};
use crate::facts::forecast::rollouts::{pods_of, runs_pods};

impl Forecast<'_> {
    /// Whether the apply changes something that may start those of `pods` that are stuck.
    pub(crate) fn may_recover(
        &self,
        of: &Write<'_>,
        workload: &Workload,
        pods: &[Pod],
    ) -> Result<bool, Unread> {
        let Some(pod) = pods.iter().find(|it| why_stuck(it).is_some()) else { return Ok(false) };
        let written = |kind| {
            let all = self.of_kind(&of.step, kind, Some(of.namespace()))?;
            Ok(all.into_iter().filter(|it| it.step.writes()).map(Write::content))
        };
        Ok(match stuck_container(pod) {
            // An earlier step may push the image, which a hook does not.
            Some(it) if it.cannot_pull() => {
                self.verdicts.earlier_changes.preparer(&of.step).is_some()
                    || written("ServiceAccount")?.any(|it| it["imagePullSecrets"].is_array())
                    || written("Secret")?
                        .any(|it| text(&it["type"]).is_some_and(|it| it.contains("docker")))
            }
            _ if self.is_prepared(of) => true,
            Some(_) => {
                let needs = needs(of.namespace(), workload);
                // Another workload may be the database that it cannot reach.
                let mut others = self.steps().filter(|it| {
                    it.namespace() == Some(of.namespace()) && it.object != of.step.object
                });
                let may_come = |it: &Need| {
                    self.may_supply(of, it.object.group(), plural(&it.object).unwrap_or_default())
                };
                needs.iter().any(may_come)
                    || others.any(|step| {
                        let is_needed =
                            needs.iter().any(|it| step.object.as_ref() == Some(&it.object));
                        (is_needed || runs_pods(step)) && !step.destroys()
                    })
            }
            None => {
                let storage = ["PersistentVolume", "PersistentVolumeClaim", "StorageClass"];
                let lacks_volume =
                    why_stuck(pod).is_some_and(|it| it.to_lowercase().contains("volume"));
                (lacks_volume && self.steps().any(|step| storage.iter().any(|it| step.is_kind(it))))
                    || self.may_get_nodes(of).if_allowed()?.unwrap_or(true)
            }
        })
    }

    /// A pod that stays, and holds `rollout` up.
    pub(crate) fn stuck_pod(
        &self,
        of: &Write<'_>,
        rollout: &Rollout,
    ) -> Result<Option<Obstacle>, Unread> {
        if rollout.start.as_ref().is_some_and(|it| it.pods.is_none() && !it.live.is_settled()) {
            // This says why they were not read.
            pods_of(&self.world, &of.step.provider, self.earlier_version(of)?)?;
        }
        Ok(rollout.stuck_pod().map(|pod| {
            let why = self.world.quote(&of.step, &describe(pod));
            match rollout.has_new_template() {
                true => Obstacle::likely(
                    format!("{why}, and its controller does not replace that pod"),
                    "Delete that pod once the apply has written the new template.",
                ),
                false => Obstacle::likely(
                    format!("{why}, and the apply changes nothing about that"),
                    "Correct what the pods lack, or put the last working version back.",
                ),
            }
        }))
    }

    /// The pods that are there fail for something that the new template keeps.
    pub(crate) fn recurring_failure(
        &self,
        of: &Write<'_>,
        rollout: &Rollout,
    ) -> Result<Option<Obstacle>, Unread> {
        let (old, new) = (self.earlier_version(of)?, &rollout.workload);
        // Where some pods of a template run, the cause is not in the template.
        let is_down =
            |it: &Workload| !it.is_settled() && (it.ready_pods() == 0 || it.has_older_pods());
        let Some(live) = Workload::read(old).filter(|it| rollout.has_new_template() && is_down(it))
        else {
            return Ok(None);
        };
        let pods = pods_of(&self.world, &of.step.provider, old)?;
        let mut stuck = pods.iter().filter_map(stuck_container).filter(StuckContainer::is_lasting);
        let Some(stuck) = stuck.find(|it| it.would_recur(&live.template, &new.template)) else {
            return Ok(None);
        };
        if self.may_recover(of, new, std::slice::from_ref(stuck.pod))? {
            return Ok(None);
        }
        let why = self.world.quote(&of.step, &describe(stuck.pod));
        Ok(Some(match stuck.cannot_pull() {
            true => Obstacle::likely(
                format!("{why}, and the apply keeps that image"),
                "Correct the image, or the credentials for its registry.",
            ),
            false => Obstacle::likely(
                format!("{why}, and the apply keeps that container's image and settings"),
                "See in its log why it fails, or put the last working version back.",
            ),
        }))
    }
}

fn describe(pod: &Pod) -> String {
    let pulling = stuck_container(pod).filter(StuckContainer::cannot_pull);
    match (pulling.as_ref().and_then(|it| Some((it.image()?, it.reason))), &pod.metadata.name) {
        (Some((image, reason)), Some(name)) => format!("pod {name} cannot pull {image} ({reason})"),
        _ => why_stuck(pod).unwrap_or_default(),
    }
}
