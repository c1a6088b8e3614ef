//! The workloads that stay, while the apply takes away what their pods need to start again.

use std::collections::BTreeSet;

use preapply_core::ObjectId;
use preapply_core::unstable::{FieldPath, Step, TOKEN_TYPE, text};
use preapply_forecast::unstable::{
    ENFORCE_LABEL, Kind, Labels, Workload, keys_of, read, security_violation,
};
use preapply_picture::unstable::{Source, Unread, Write, all_at_once};

use crate::facts::forecast::intended::Forecast;
use crate::facts::forecast::needs::required;

const KINDS: [&str; 4] = ["CronJob", "DaemonSet", "Deployment", "StatefulSet"];

/// A workload that runs before the apply and after it.
struct Staying {
    object: ObjectId,
    /// As the apply leaves it.
    workload: Workload,
    /// Whether its next pods will be like those that run.
    keeps_its_template: bool,
}

impl Forecast<'_> {
    /// What `write` takes away from a Secret, a ConfigMap or an account, or all of it, and the
    /// workloads that need that.
    pub(crate) fn deprived(
        &self,
        write: &Write<'_>,
    ) -> Result<Option<(String, BTreeSet<ObjectId>)>, Unread> {
        let (step, object) = (&write.step, &write.object);
        let lacks = |key: &str| {
            let is_dropped =
                |map| write.fields.iter().any(|it| it.overlaps(&FieldPath::of(&[map, key])));
            (step.keeps_name() || is_dropped("data") || is_dropped("binaryData"))
                && keys_of(write.content()).all(|it| it != key)
        };
        let takes_away = match step.destroys() {
            true => self.remover(step, object)?.is_some() && !object.comes_with_namespace(),
            false => {
                self.follows(write)
                    && write.content()["type"] != TOKEN_TYPE
                    && (step.keeps_name() || keys_of(write.live()).any(lacks))
            }
        };
        if !takes_away || self.may_come_back(write)? {
            return Ok(None);
        }
        let (mut lost, mut users) = (None, BTreeSet::new());
        for it in self.staying(step, write.namespace())? {
            for need in required(write.namespace(), &it.workload) {
                let what = match need.key {
                    _ if need.object != *object => continue,
                    _ if step.destroys() => object.to_string(),
                    Some(key) if lacks(&key) => format!("the key {key} of {object}"),
                    _ => continue,
                };
                lost.get_or_insert(what);
                users.insert(it.object.clone());
            }
        }
        Ok(lost.map(|it| (it, users)))
    }

    /// The workloads whose pods fail the Pod Security level that `write` gives a namespace, and why.
    pub(crate) fn insecure(&self, write: &Write<'_>) -> Result<Vec<(ObjectId, String)>, Unread> {
        let (step, home) = (&write.step, &write.object);
        let [old, new] = [write.live(), write.content()]
            .map(|it| read::<Labels>(&it["metadata"]["labels"]).unwrap_or_default());
        let is_changed =
            |(key, it): (&String, _)| key.starts_with(ENFORCE_LABEL) && old.get(key) != Some(it);
        let answer = write.answer.get().filter(|it| it.is_success());
        // The server has looked at the pods themselves, with all that webhooks have added.
        let has_passed =
            answer.is_some_and(|it| !it.warnings.iter().any(|it| it.contains("violate")));
        if !new.iter().any(is_changed) || has_passed || self.is_exempt(step, home) {
            return Ok(Vec::new());
        }
        let minor = self.world.cluster(&step.provider)?.version.minor;
        let level = new.get(ENFORCE_LABEL).map(String::as_str).unwrap_or_default();
        let each = self.staying(step, &home.name)?.into_iter().filter_map(|it| {
            let violation = |labels| security_violation(labels, minor, &it.workload.template);
            // The server knows more checks. It gives one pod's name for each set of faults.
            let by_server = || {
                let mut lines = answer.filter(|_| it.keeps_its_template)?.warnings.iter();
                let line = lines.find(|line| line.starts_with(&format!("{}-", it.object.name)))?;
                let faults = self.world.quote(step, line.split_once(": ")?.1);
                Some(format!("PodSecurity \"{level}\" forbids {faults}"))
            };
            let why = violation(&new).or_else(by_server).filter(|_| violation(&old).is_none())?;
            Some((it.object, why))
        });
        Ok(each.collect())
    }

    /// Whether a controller, or a step whose effect no plan shows, may put the object of `write` back.
    fn may_come_back(&self, write: &Write<'_>) -> Result<bool, Unread> {
        let may_make_it = |it: &Write<'_>| {
            let step = &it.step;
            let is_unknown = match step.is_release() {
                true => it.after.reason().is_some(),
                false => {
                    step.is_custom() || (step.object.is_none() && step.is_kind(&write.object.kind))
                }
            };
            is_unknown
                && step.writes()
                && !step.destroys()
                && step.namespace().is_none_or(|it| it == write.namespace())
        };
        Ok(write.live()["metadata"]["ownerReferences"].is_array()
            || self.verdicts.writes.iter().any(may_make_it)
            || self
                .writes_to(&write.step, &write.object)?
                .iter()
                .any(|it| it.source == Source::Hook))
    }

    /// Leaves out those that have no pods, and those of which it is not known what becomes of them.
    fn staying(&self, step: &Step, namespace: &str) -> Result<Vec<Staying>, Unread> {
        if self.remover(step, &ObjectId::namespace(namespace))?.is_some() {
            return Ok(Vec::new());
        }
        let lists =
            KINDS.map(|kind| self.world.listed(&step.provider, kind, Some(namespace), None));
        let changes_owners = self.steps().any(Step::is_custom_object);
        let each = all_at_once(lists)?.into_iter().flatten().map(|json| {
            let Some(live) = Workload::read(json) else { return Ok(None) };
            let [api_version, kind, name] =
                [&json["apiVersion"], &json["kind"], &json["metadata"]["name"]]
                    .map(|it| text(it).unwrap_or_default());
            let object = ObjectId::new(api_version, kind, Some(namespace), name);
            if live.metadata.deletion_timestamp.is_some()
                || (live.metadata.owner_references.is_some() && changes_owners)
            {
                return Ok(None);
            }
            let writes = self.in_cluster_of(step, self.verdicts.writes.to(&object))?;
            let write =
                writes.iter().filter(|it| it.step.writes()).max_by_key(|it| !it.step.destroys());
            let workload = match write {
                Some(it) => it.after.get().and_then(|it| Workload::read(it)),
                None => Some(live.clone()),
            };
            let has_pods = |it: &Workload| match it.kind {
                Kind::CronJob => true,
                Kind::DaemonSet(_) => live.replicas() != Some(0),
                _ => it.replicas().or(live.replicas()) != Some(0),
            };
            let keeps_its_template =
                write.is_none_or(|it| !it.step.creates() && !it.has_new_template());
            Ok(workload.filter(has_pods).map(|workload| Staying {
                object,
                workload,
                keeps_its_template,
            }))
        });
        Ok(all_at_once(each)?.into_iter().flatten().collect())
    }
}
