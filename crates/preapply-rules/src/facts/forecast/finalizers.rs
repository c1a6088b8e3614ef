//! Finalizers whose controller does not outlast the delete that waits for them.

use std::collections::BTreeSet;
use std::time::Duration;

use preapply_core::ObjectId;
use preapply_core::unstable::{
    FieldPath, Live, Order, Scope, Segment, Step, Writer, is_built_in, text, written_by_others,
};
use preapply_forecast::unstable::{Workload, containers, grants_writes};
use preapply_picture::unstable::{Unread, all_at_once};
use preapply_providers::unstable::provider_for;
use serde_json::Value;

use crate::facts::forecast::intended::Forecast;

/// Kubernetes clears these itself.
const BUILT_IN: [&str; 6] = [
    "kubernetes",
    "orphan",
    "foregroundDeletion",
    "batch.kubernetes.io/",
    "resource.kubernetes.io/",
    "customresourcecleanup.",
];
/// The names of programs that scaffolding gives, which say little of whose they are.
const COMMON_PROGRAMS: [&str; 6] = ["app", "controller", "main", "manager", "operator", "server"];
/// The names that client libraries write under.
const LIBRARIES: [&str; 5] = ["ancient-changes", "fabric8", "kopf", "kube-rs", "unknown"];
/// The words of a finalizer's domain that name no product.
const COMMON_WORDS: [&str; 13] = [
    "com",
    "dev",
    "finalizer",
    "finalizers",
    "io",
    "k8s",
    "kubernetes",
    "net",
    "org",
    "resources",
    "service",
    "sh",
    "x",
];
pub(crate) const CONTROLLERS: [&str; 3] = ["DaemonSet", "Deployment", "StatefulSet"];

/// An object that cannot go once its controller has.
pub(crate) struct Stall {
    pub(crate) object: ObjectId,
    finalizer: String,
    manager: Option<String>,
    pub(crate) controller: ObjectId,
    /// The step that deletes the controller.
    pub(crate) remover: Step,
    /// When that is taken, as seen from the delete. Within one step it counts as first.
    pub(crate) order: Order,
}

impl<'f> Forecast<'f> {
    /// The deletes that a provider waits for, and for how long.
    pub(crate) fn awaited_deletes(
        &self,
    ) -> impl Iterator<Item = (&'f Step, &'f ObjectId, Duration)> {
        self.deletes().filter_map(|(step, object)| Some((step, object, self.delete_wait(step)?)))
    }

    /// What holds up the delete of `object` by `step`, with the surest first.
    pub(crate) fn stall(&self, step: &Step, object: &ObjectId) -> Result<Option<Stall>, Unread> {
        let held = self.finalized(step, object)?;
        if held.is_empty() || self.has_delete_hook(step) {
            return Ok(None);
        }
        let controllers = self.deleted_controllers(step)?;
        let pairs = held
            .iter()
            .flat_map(|held| controllers.iter().map(move |controller| (held, controller)));
        let each = pairs.map(|((object, live), (controller, remover))| {
            let order = if remover.address == step.address {
                Order::Before
            } else {
                self.world.order(remover, step)
            };
            // A step of its own may take the object away in time.
            let deleters = self.world.custody(&step.provider, object)?;
            let mut own = deleters.deleters().filter(|it| it.address != step.address);
            if order == Order::After
                || own.any(|it| {
                    self.delete_wait(it).is_some() || self.world.order(it, remover) == Order::Before
                })
            {
                return Ok(None);
            }
            let both = [*controller, *object].map(|it| self.world.whole(&step.provider, it));
            let [program, _] = all_at_once(both)?[..] else { return Ok(None) };
            let found = self.finalizer_of((program, remover), object, live)?;
            Ok(found.map(|(finalizer, manager)| Stall {
                object: (*object).clone(),
                finalizer,
                manager,
                controller: (*controller).clone(),
                remover: remover.clone(),
                order,
            }))
        });
        Ok(all_at_once(each)?.into_iter().flatten().min_by_key(|it| it.order != Order::Before))
    }

    /// The finalizer of the `live` object that the workload `controller` has set, and the field
    /// manager that it has done so under. The step is the one that deletes the workload.
    pub(crate) fn finalizer_of(
        &self,
        controller: (&Value, &Step),
        object: &ObjectId,
        live: &Live,
    ) -> Result<Option<(String, Option<String>)>, Unread> {
        let whole = self.world.whole(&controller.1.provider, object)?;
        for finalizer in foreign_finalizers(live) {
            let place =
                FieldPath::of(&["metadata", "finalizers"]).then(Segment::Member(finalizer.into()));
            let manager = written_by_others(whole)
                .into_iter()
                .find(|it| it.path == place && it.writer == Writer::Controller)
                .map(|it| it.manager);
            if self.is_its_controller(controller, object, finalizer, manager)? {
                return Ok(Some((finalizer.into(), manager.map(Into::into))));
            }
        }
        Ok(None)
    }

    /// The objects that go with `object`, itself included, and that have a finalizer of a controller.
    pub(crate) fn finalized<'o>(
        &self,
        step: &Step,
        object: &'o ObjectId,
    ) -> Result<Vec<(&'o ObjectId, &'f Live)>, Unread>
    where
        'f: 'o,
    {
        let (world, provider) = (&self.world, &step.provider);
        let scope = match object.defines() {
            Some((plural, group)) => world
                .served(provider, group)?
                .iter()
                .find(|it| it.plural == plural)
                .map(|it| Scope::Kind(it.clone(), None)),
            None => object.is_core("Namespace").then(|| Scope::Namespace(object.name.clone())),
        };
        let mut all = Vec::from_iter(world.live(provider, object)?.map(|live| (object, live)));
        if let Some(scope) = scope {
            all.extend(
                world
                    .inventory(provider, scope)?
                    .objects
                    .iter()
                    .map(|(object, live)| (object, live)),
            );
        }
        all.retain(|(_, live)| foreign_finalizers(live).next().is_some());
        Ok(all)
    }

    /// Whether the uninstall that `step` is part of runs a pod, which may clean up.
    pub(crate) fn has_delete_hook(&self, step: &Step) -> bool {
        self.objects
            .iter()
            .any(|it| it.step.address == step.address && it.planned.destroys() && it.wait.is_some())
    }

    fn delete_wait(&self, step: &Step) -> Option<Duration> {
        provider_for(&step.provider).delete_wait(step, self.world.context(step))
    }

    /// The workloads that go from the cluster of `step`, by themselves or with their namespace.
    fn deleted_controllers(&self, step: &Step) -> Result<Vec<(&'f ObjectId, Step)>, Unread> {
        let mut named = BTreeSet::new();
        for (other, object) in self.deletes() {
            if object.is_core("Namespace") && self.share_cluster(step, other)? {
                named.extend(
                    self.world
                        .inventory(&other.provider, Scope::Namespace(object.name.clone()))?
                        .objects
                        .iter()
                        .map(|(it, _)| it),
                );
            }
            named.insert(object);
        }
        named.retain(|it| it.group() == "apps" && CONTROLLERS.contains(&&*it.kind));
        let each =
            named.into_iter().map(|it| Ok(self.remover(step, it)?.map(|remover| (it, remover))));
        Ok(all_at_once(each)?.into_iter().flatten().collect())
    }

    /// A manager is the name of a program, not of a workload. A distinct one is evidence enough;
    /// else the finalizer's domain, or a role that the same release has for the kind, must agree.
    fn is_its_controller(
        &self,
        (workload, remover): (&Value, &Step),
        object: &ObjectId,
        finalizer: &str,
        manager: Option<&str>,
    ) -> Result<bool, Unread> {
        let own_name = text(&workload["metadata"]["name"]);
        let read = Workload::read(workload);
        let of_containers = read
            .iter()
            .flat_map(|it| containers(&it.template))
            .flat_map(|it| [Some(&it.name), it.image.as_ref(), it.command.iter().flatten().next()]);
        let of_containers = of_containers.flatten().map(String::as_str);
        let names: String = own_name.into_iter().chain(of_containers).map(dashed).collect();
        let is_named = |word: &str| names.contains(&dashed(word));
        match manager.filter(|it| !LIBRARIES.iter().any(|library| it.starts_with(library))) {
            Some(manager) if manager == own_name.unwrap_or_default() => return Ok(true),
            Some(manager) if !COMMON_PROGRAMS.contains(&manager) || !is_named(manager) => {
                return Ok(is_named(manager));
            }
            Some(_) | None => {}
        }
        let domain = finalizer.split('/').next().unwrap_or_default();
        if domain.split('.').any(|word| !COMMON_WORDS.contains(&word) && is_named(word)) {
            return Ok(true);
        }
        let (Some(release), false) = (&remover.release, is_built_in(&object.api_version)) else {
            return Ok(false);
        };
        let latest =
            self.world.latest(&Step { object: Some(release.clone()), ..remover.clone() })?;
        let plural = self.plural(remover, object)?.unwrap_or_default();
        Ok(latest
            .and_then(|it| it.manifest.contents())
            .into_iter()
            .flatten()
            .any(|(_, it)| grants_writes(it, object.group(), plural, true)))
    }
}

impl Stall {
    /// A sentence without its end: which finalizer, and who set it.
    pub(crate) fn describe(&self) -> String {
        let setter =
            self.manager.as_ref().map(|it| format!(", which {it} has set")).unwrap_or_default();
        format!("{} has the finalizer {}{setter}", self.object, self.finalizer)
    }
}

pub(crate) fn foreign_finalizers(live: &Live) -> impl Iterator<Item = &str> {
    live.metadata
        .finalizers
        .iter()
        .map(String::as_str)
        .filter(|it| !BUILT_IN.iter().any(|start| it.starts_with(start)))
}

/// `text` with a dash around each word, so that a search finds only whole ones.
fn dashed(text: &str) -> String {
    format!("-{}-", text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "-"))
}
