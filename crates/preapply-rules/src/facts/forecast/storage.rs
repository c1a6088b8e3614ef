//! Whether claims get their volumes.

use preapply_core::unstable::{FieldPath, Order, Step, WORKLOADS, items, text};
use preapply_picture::unstable::{Unread, Write, all_at_once};
use preapply_workloads::unstable::{class_of, is_offered, needs, why_unprovisioned};
use serde_json::Value;

use crate::facts::forecast::intended::{Forecast, Obstacle};
use crate::facts::forecast::pods::Pods;

/// A StatefulSet's claims are looked for by name, up to this many for each template.
const MOST_CLAIMS: u64 = 100;

impl<'f> Forecast<'f> {
    /// Each claim template of a StatefulSet, with the ordinals whose claims are not there yet.
    pub(crate) fn new_claims(&self, pods: &Pods<'_>) -> Result<Vec<(Value, Vec<u64>)>, Unread> {
        let (of, spec) = (pods.of, &pods.of.content()["spec"]);
        let each = items(&spec["volumeClaimTemplates"]).map(|template| {
            let (prefix, start) = (
                text(&template["metadata"]["name"]).unwrap_or_default(),
                spec["ordinals"]["start"].as_u64().unwrap_or_default(),
            );
            let name = |ordinal: u64| {
                format!("{prefix}-{}-{}", of.object.name, start.saturating_add(ordinal))
            };
            let each = (0..pods.count.min(MOST_CLAIMS)).map(|ordinal| {
                let claim = of.object.sibling("PersistentVolumeClaim", &name(ordinal));
                let is_there = self.world.live(&of.step.provider, &claim)?.is_some()
                    || !self.writes_to(&of.step, &claim)?.is_empty();
                Ok((!is_there).then_some(ordinal))
            });
            let ordinals: Vec<u64> = all_at_once(each)?.into_iter().flatten().collect();
            let Some(&first) = ordinals.first() else { return Ok(None) };
            let mut claim = template.clone();
            *FieldPath::of(&["metadata", "name"]).entry(&mut claim) = name(first).into();
            if let Some(class) = class_of(&claim, &self.classes(of)?) {
                *FieldPath::of(&["spec", "storageClassName"]).entry(&mut claim) =
                    class["metadata"]["name"].clone();
            }
            Ok(Some((claim, ordinals)))
        });
        Ok(all_at_once(each)?.into_iter().flatten().collect())
    }

    /// Why nothing can bind `claim`, which `of` is or needs.
    pub(crate) fn why_unbound(
        &self,
        of: &Write<'_>,
        claim: &Value,
    ) -> Result<Option<Obstacle>, Unread> {
        let classes = self.classes(of)?;
        let Some(why) = why_unprovisioned(claim, &classes) else { return Ok(None) };
        let is_in_time = |it: &&Step| {
            (it.is_kind("StorageClass") || it.is_kind("PersistentVolume"))
                && self.order(it, of) != Order::After
        };
        let may_come = self.steps().filter(is_in_time).any(|it| !it.destroys())
            || self.may_supply(of, "storage.k8s.io", "storageclasses")
            || self.may_supply(of, "", "persistentvolumes");
        if may_come
            || self
                .world
                .listed(&of.step.provider, "PersistentVolume", None, None)?
                .iter()
                .any(|it| is_offered(it, of.namespace(), claim, &classes))
        {
            return Ok(None);
        }
        let what = format!(
            "nothing can bind the claim {}: {why}, and no volume that is there fits",
            text(&claim["metadata"]["name"]).unwrap_or_default()
        );
        Ok(Some(Obstacle::likely(
            what,
            "Name a storage class that `kubectl get storageclass` lists, or create the class or a volume first.",
        )))
    }

    /// Why the new `claim` stays unbound though its class makes volumes: no pod uses it in time.
    pub(crate) fn lacks_consumer(&self, claim: &Write<'_>) -> Result<Option<Obstacle>, Unread> {
        let class = class_of(claim.content(), &self.classes(claim)?)
            .filter(|it| it["volumeBindingMode"] == "WaitForFirstConsumer");
        let Some(class) = class.filter(|_| text(&claim.content()["spec"]["volumeName"]).is_none())
        else {
            return Ok(None);
        };
        let may_consume = |step: &Step| {
            let known = self
                .objects
                .iter()
                .find(|it| it.step.address == step.address && it.step.object == step.object);
            let mounts = match known {
                _ if step.is_release() => step.address != claim.step.address,
                _ if step.is_custom() => true,
                Some(it) => {
                    !step.is_kind("CronJob")
                        && needs(it.namespace(), it.content())
                            .iter()
                            .any(|it| it.object == claim.object)
                }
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
        let uses_it =
            |pod: &Value| needs(claim.namespace(), pod).iter().any(|it| it.object == claim.object);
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
            text(&class["metadata"]["name"]).unwrap_or_default()
        );
        Ok((!is_paired).then(|| {
            Obstacle::likely(what, "Have a workload that starts at the same time mount the claim.")
        }))
    }

    /// The storage classes, with those that the apply writes first in place of the live ones.
    fn classes(&self, of: &Write<'_>) -> Result<Vec<&Value>, Unread> {
        let mut written = self.of_kind(&of.step, "StorageClass", None)?;
        written.retain(|it| self.order(&it.step, of) != Order::After);
        let live = self.world.listed(&of.step.provider, "StorageClass", None, None)?;
        let kept = live
            .iter()
            .filter(|live| written.iter().all(|it| live["metadata"]["name"] != *it.object.name));
        Ok(kept.chain(written.iter().map(|it| it.content())).collect())
    }
}
