//! Whether claims get their volumes.

use preapply_core::unstable::{Order, Step, WORKLOADS};
use preapply_forecast::unstable::{
    PersistentVolume, PersistentVolumeClaim, Rollout, StorageClass, Workload, class_of, is_offered,
    needs, read, read_all, why_unprovisioned,
};
use preapply_picture::unstable::{Unread, Write, all_at_once};
use serde_json::Value;

use crate::facts::forecast::intended::{Forecast, Obstacle};

/// A StatefulSet's claims are looked for by name, for up to this many pods.
const MOST_CLAIMS: usize = 100;

impl Forecast<'_> {
    /// The claims that a StatefulSet is yet to make, each with the position of its pod.
    pub(crate) fn new_claims(
        &self,
        of: &Write<'_>,
        rollout: &Rollout,
    ) -> Result<Vec<(usize, PersistentVolumeClaim)>, Unread> {
        let positions = 0..rollout.wanted().min(MOST_CLAIMS);
        let all = positions.flat_map(|at| rollout.workload.claims(at).map(move |it| (at, it)));
        let each = all.map(|(position, mut claim)| {
            let name = claim.metadata.name.as_deref().unwrap_or_default();
            let id = of.object.sibling("PersistentVolumeClaim", name);
            if self.world.live(&of.step.provider, &id)?.is_some()
                || !self.writes_to(&of.step, &id)?.is_empty()
            {
                return Ok(None);
            }
            if let Some(class) = class_of(&claim, &self.classes(of)?) {
                claim.spec.get_or_insert_default().storage_class_name = class.metadata.name.clone();
            }
            Ok(Some((position, claim)))
        });
        Ok(all_at_once(each)?.into_iter().flatten().collect())
    }

    /// Why a claim that a StatefulSet makes stays unbound.
    pub(crate) fn lacks_own_volume(
        &self,
        of: &Write<'_>,
        rollout: &Rollout,
    ) -> Result<Option<Obstacle>, Unread> {
        let claims = self.new_claims(of, rollout)?;
        let of_one_pod = claims.iter().take_while(|(position, _)| *position == claims[0].0);
        let each = of_one_pod.map(|(_, claim)| self.why_unbound(of, claim));
        Ok(all_at_once(each)?.into_iter().flatten().next())
    }

    /// Why a claim that the pods of `workload` name stays unbound.
    pub(crate) fn lacks_volume(
        &self,
        of: &Write<'_>,
        workload: &Workload,
    ) -> Result<Option<Obstacle>, Unread> {
        let all = needs(of.namespace(), workload);
        let each = all.iter().filter(|it| it.object.is_core("PersistentVolumeClaim")).map(|need| {
            let writes = self.writes_to(&of.step, &need.object)?;
            let claim = match writes.into_iter().find(|it| it.step.creates()) {
                // The wait for the claim itself comes first.
                Some(new) => Some(new.content()).filter(|_| new.wait.is_none()),
                None => Some(self.world.whole(&of.step.provider, &need.object)?)
                    .filter(|it| it["status"]["phase"] == "Pending"),
            };
            claim.and_then(read).map_or(Ok(None), |it| self.why_unbound(of, &it))
        });
        Ok(all_at_once(each)?.into_iter().flatten().next())
    }

    /// Why nothing can bind `claim`, which `of` is or needs.
    pub(crate) fn why_unbound(
        &self,
        of: &Write<'_>,
        claim: &PersistentVolumeClaim,
    ) -> Result<Option<Obstacle>, Unread> {
        let classes = self.classes(of)?;
        let Some(why) = why_unprovisioned(claim, &classes) else { return Ok(None) };
        let is_in_time = |it: &Step| {
            (it.is_kind("StorageClass") || it.is_kind("PersistentVolume"))
                && self.order(it, of) != Order::After
        };
        let may_help = |it: &Write<'_>| match it.after.get().and_then(|it| read(it)) {
            Some(volume) if it.step.is_kind("PersistentVolume") => {
                is_offered(&volume, of.namespace(), claim, &classes)
            }
            _ => !it.step.destroys(),
        };
        let writes = self.verdicts.writes.iter();
        let may_come = writes.filter(|it| it.step.writes() && is_in_time(&it.step)).any(may_help)
            || self.may_supply(of, "storage.k8s.io", "storageclasses")
            || self.may_supply(of, "", "persistentvolumes");
        let fits = |it: &PersistentVolume| is_offered(it, of.namespace(), claim, &classes);
        if may_come || self.volumes(of)?.iter().any(fits) {
            return Ok(None);
        }
        let what = format!(
            "nothing can bind the claim {}: {why}, and no volume that is there fits",
            claim.metadata.name.as_deref().unwrap_or_default()
        );
        Ok(Some(Obstacle::likely(
            what,
            "Name a storage class that `kubectl get storageclass` lists, or create the class or a volume first.",
        )))
    }

    /// Why the new `claim` stays unbound though its class makes volumes: no pod uses it in time.
    pub(crate) fn lacks_consumer(&self, claim: &Write<'_>) -> Result<Option<Obstacle>, Unread> {
        let (classes, written) =
            (self.classes(claim)?, read::<PersistentVolumeClaim>(claim.content()));
        let names_no_volume = |it: &PersistentVolumeClaim| {
            it.spec.iter().all(|it| it.volume_name.as_deref().is_none_or(str::is_empty))
        };
        let class = written.filter(names_no_volume).and_then(|it| class_of(&it, &classes));
        let Some(class) =
            class.filter(|it| it.volume_binding_mode.as_deref() == Some("WaitForFirstConsumer"))
        else {
            return Ok(None);
        };
        let uses_it = |object: &Value| {
            let all = Workload::read(object).map(|it| needs(claim.namespace(), &it));
            all.iter().flatten().any(|it| it.object == claim.object)
        };
        let may_consume = |step: &Step| {
            let known = self
                .objects
                .iter()
                .find(|it| it.step.address == step.address && it.step.object == step.object);
            let mounts = match known {
                _ if step.is_release() => step.address != claim.step.address,
                _ if step.is_custom() => true,
                Some(it) => !step.is_kind("CronJob") && uses_it(it.content()),
                None => WORKLOADS.contains(&&*step.subject.kind),
            };
            mounts
                && !step.destroys()
                && step.namespace().is_none_or(|it| it == claim.namespace())
                && self.order(step, claim) != Order::After
        };
        let is_opaque =
            claim.trial.and_then(|it| it.chart.as_ref()).is_some_and(|it| it.rendering.is_none());
        let is_for_a_set = self.objects.iter().any(|it| {
            it.step.is_kind("StatefulSet")
                && claim.object.name.contains(&format!("-{}-", it.object.name))
        });
        if is_opaque || is_for_a_set || self.steps().any(may_consume) {
            return Ok(None);
        }
        let is_reserved = |volume: &Value| volume["spec"]["claimRef"]["name"] == *claim.object.name;
        let is_paired = self
            .world
            .listed(&claim.step.provider, "Pod", Some(claim.namespace()), None)?
            .iter()
            .any(uses_it)
            || self
                .of_kind(&claim.step, "PersistentVolume", None)?
                .iter()
                .any(|it| is_reserved(it.content()))
            || self
                .world
                .listed(&claim.step.provider, "PersistentVolume", None, None)?
                .iter()
                .any(is_reserved);
        let what = format!(
            "the class {} binds a claim only once a pod uses it, and this apply starts none before then",
            class.metadata.name.as_deref().unwrap_or_default()
        );
        Ok((!is_paired).then(|| {
            Obstacle::likely(what, "Have a workload that starts at the same time mount the claim.")
        }))
    }

    /// The storage classes, with those that the apply writes first in place of the live ones.
    fn classes(&self, of: &Write<'_>) -> Result<Vec<StorageClass>, Unread> {
        let mut written = self.of_kind(&of.step, "StorageClass", None)?;
        written.retain(|it| self.order(&it.step, of) != Order::After);
        let live = self.world.listed(&of.step.provider, "StorageClass", None, None)?;
        let kept = live
            .iter()
            .filter(|live| written.iter().all(|it| live["metadata"]["name"] != *it.object.name));
        Ok(read_all(kept.chain(written.iter().map(|it| it.content()))))
    }

    fn volumes(&self, of: &Write<'_>) -> Result<Vec<PersistentVolume>, Unread> {
        Ok(read_all(self.world.listed(&of.step.provider, "PersistentVolume", None, None)?))
    }
}
