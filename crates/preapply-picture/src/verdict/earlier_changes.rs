//! What else in the same apply could lift a refusal. The dry run sees the cluster as it is now.

use std::collections::HashSet;

use preapply_core::unstable::{Action, Order, Reply, Step, Trial, Tried, WORKLOADS};
use preapply_core::{Address, ObjectId};
use preapply_providers::unstable::{provider_of, writes_files};

use super::cause::Cause;
use crate::world::World;
use crate::writes::Writes;
use crate::writes::write::{Timing, Write};

const MUTATING_ADMISSION: &[&str] =
    &["MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding", "MutatingWebhookConfiguration"];
const VALIDATING_ADMISSION: &[&str] = &[
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding",
    "ValidatingWebhookConfiguration",
];
/// What may add a kind to the cluster. The last is a manifest whose kind is not known yet.
const INSTALLERS: &[&str] = &["CustomResourceDefinition", "APIService", "Release", ""];
const RBAC: &[&str] = &["ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"];
/// What a webhook needs beside its pods.
const SERVING: &[&str] = &["Endpoints", "Release", "Secret", "Service"];

/// A step that could make the server answer otherwise.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum EarlierChange {
    /// It comes first, and is of a kind that does so.
    Likely(Address),
    /// Nothing orders the two, or it seldom does so.
    Possible(Address),
}

/// Finds, among the writes of one plan, those that may come before a refused one.
pub struct EarlierChanges<'a> {
    world: World<'a>,
    pub(super) writes: &'a Writes<'a>,
    custom: Vec<&'a Step>,
    /// Steps that can only be refused too. They excuse no other.
    refused: HashSet<&'a Address>,
}

impl<'a> EarlierChanges<'a> {
    pub(super) fn new(world: &World<'a>, writes: &'a Writes<'a>) -> Self {
        let is_patch = |at| world.objects.step(at).is_some_and(|it| it.subject.is_patch);
        let is_refused = |at, trial: &Trial| match &trial.result {
            Tried::Replied(reply) => {
                matches!(reply.code, 400 | 403 | 422) || (reply.code == 404 && is_patch(at))
            }
            _ => false,
        };
        let refused = world
            .trials
            .iter()
            .filter(|(at, trial)| is_refused(at, trial))
            .map(|(address, _)| address)
            .collect();
        let custom = writes.iter().filter_map(in_time).filter(|it| it.is_custom()).collect();
        Self { world: *world, writes, custom, refused }
    }

    /// What could make `reply` to `step`, or to one of its pods, turn out otherwise.
    pub fn of(&self, step: &Step, cause: Cause, reply: &Reply) -> Option<EarlierChange> {
        // What it replaces is gone by then, and holds no quota, port or host name.
        let frees = matches!(cause, Cause::Allocated | Cause::Quota | Cause::Webhook);
        if frees && step.change.action == (Action::Replace { create_first: false }) {
            return Some(EarlierChange::Likely(step.address.clone()));
        }
        let direct = self.direct(step, cause, reply).into_iter().chain(self.sharers(step, cause));
        let all =
            [self.first(step, direct), self.opaque(step, cause), self.remote(step, cause, reply)];
        all.into_iter()
            .flatten()
            .min_by_key(|earlier_change| matches!(earlier_change, EarlierChange::Possible(_)))
    }

    /// A step whose effect no plan shows may well create what is missing. It seldom lifts another
    /// refusal, and never changes how a built-in kind is validated.
    fn opaque(&self, step: &Step, cause: Cause) -> Option<EarlierChange> {
        let earlier = self.preparer(step)?;
        let is_fixed = !step.is_custom() && !step.subject.is_patch;
        match cause {
            Cause::Invalid | Cause::Immutable | Cause::MissingApi if is_fixed => None,
            Cause::MissingApi
            | Cause::MissingNamespace
            | Cause::MissingObject
            | Cause::MissingReference
            | Cause::DeadWebhook => Some(EarlierChange::Likely(earlier)),
            _ => Some(EarlierChange::Possible(earlier)),
        }
    }

    /// The writes to the very things that `cause` depends on.
    fn direct(&self, step: &Step, cause: Cause, reply: &Reply) -> Vec<&Step> {
        let namespace = reply.operation.namespace.as_deref();
        let is_near = |other: &&Step| other.namespace().is_none_or(|it| Some(it) == namespace);
        let near = |kinds: &'static [&str]| self.of_kinds(kinds).filter(is_near);
        // A patch of labels or data frees no quota, port or name.
        let peers =
            || self.of_kind(&step.subject.kind).filter(alters).filter(|it| !it.subject.is_patch);
        let home = || {
            self.of_kind("Namespace")
                .filter(|other| other.name().is_none_or(|it| Some(it) == namespace))
        };
        let mutators = || self.of_kinds(MUTATING_ADMISSION);
        let is_pod = reply.operation.plural == "pods";
        match cause {
            Cause::Invalid | Cause::Immutable => {
                let limits = near(&["LimitRange"]).filter(|_| is_pod);
                let name = format!("{}.{}", reply.operation.plural, reply.operation.group);
                let schemas = self
                    .of_kind("CustomResourceDefinition")
                    .filter(|crd| step.is_custom() && crd.name().is_none_or(|it| it == name));
                limits.chain(schemas).collect()
            }
            Cause::Allocated => peers()
                .chain(self.of_kind("Namespace").filter(|it| it.destroys()))
                .chain(self.writes.unlisted())
                .collect(),
            Cause::PodSecurity => home().chain(mutators()).collect(),
            Cause::Quota => {
                let pods = near(&WORKLOADS).filter(alters).filter(|_| is_pod);
                // A release's own records are Secrets or ConfigMaps too.
                let records = near(&["Release"]).filter(|it| {
                    it.destroys() && matches!(&*reply.operation.plural, "secrets" | "configmaps")
                });
                let freed = peers().chain(self.writes.unlisted()).filter(is_near).chain(records);
                near(&["ResourceQuota", "LimitRange"]).chain(freed).chain(pods).collect()
            }
            Cause::LimitRange => near(&["LimitRange"]).chain(mutators()).collect(),
            Cause::Resize => self.of_kind("StorageClass").collect(),
            Cause::Policy | Cause::Webhook | Cause::Other => {
                // Only a policy that is there already can be what refuses.
                self.of_kinds(VALIDATING_ADMISSION)
                    .filter(alters)
                    .chain(mutators())
                    .chain(home())
                    .collect()
            }
            Cause::DeadWebhook => {
                let hosts = |other: &&Step| {
                    other
                        .namespace()
                        .is_none_or(|it| reply.message().contains(&format!(".{it}.svc")))
                };
                let servers = self.of_kinds(&WORKLOADS).chain(self.of_kinds(SERVING)).filter(hosts);
                mutators()
                    .chain(self.of_kinds(VALIDATING_ADMISSION))
                    .filter(alters)
                    .chain(home())
                    .chain(servers)
                    .collect()
            }
            Cause::MissingApi => self.of_kinds(INSTALLERS).filter(|_| step.is_custom()).collect(),
            Cause::MissingReference => {
                let is_named = |other: &&Step| {
                    other
                        .name()
                        .is_none_or(|it| reply.message().split([' ', '"']).any(|word| word == it))
                };
                near(&["ServiceAccount", "PriorityClass", "RuntimeClass", "Role", "ClusterRole"])
                    .filter(is_named)
                    .collect()
            }
            // Helm needs the right to make a grant before that grant can give it any.
            Cause::Permission | Cause::Escalation => near(RBAC)
                .filter(|grant| {
                    !self.refused.contains(&grant.address) && grant.address != step.address
                })
                .collect(),
            Cause::NameTaken => {
                peers().filter(|it| it.destroys() && it.object == step.object).collect()
            }
            Cause::MissingObject
            | Cause::MissingNamespace
            | Cause::FieldConflict
            | Cause::ServerError
            | Cause::Unrendered => Vec::new(),
        }
    }

    /// What could bring `object` into being, though no resource is known to declare it.
    pub fn undeclared_maker(&self, step: &Step, object: &ObjectId) -> Option<EarlierChange> {
        let unnamed = self
            .of_kind(&object.kind)
            .chain(self.of_kind(""))
            .filter(|other| other.object.is_none());
        // A release can create its namespace, and anything in it.
        let home = object.home().map(|home| home.name);
        let releases = self.of_kind("Release").filter(|it| it.namespace() == home.as_deref());
        let makers = unnamed.chain(releases).filter(|it| !it.destroys());
        self.preparer(step).map(EarlierChange::Likely).or_else(|| self.first(step, makers))
    }

    /// A step before `step` that may do anything to the cluster.
    pub fn preparer(&self, step: &Step) -> Option<Address> {
        self.world.opaque_upstream(&step.address).next().cloned()
    }

    /// What could add a kind that the chart of `step` needs.
    pub fn installer(&self, step: &Step) -> Option<EarlierChange> {
        let others =
            self.of_kinds(INSTALLERS).filter(|it| !it.destroys() && it.address != step.address);
        self.preparer(step).map(EarlierChange::Likely).or_else(|| self.first(step, others))
    }

    /// What could change the files of the chart of `step`, or unless the fault `is_in_the_text`,
    /// what its templates see of the cluster.
    pub fn renderer_input(&self, step: &Step, is_in_the_text: bool) -> Option<EarlierChange> {
        let is_namespace = |block| {
            self.world.objects.instances(block).all(|it| it.is_kind("Namespace"))
                && provider_of(Address::resource_type(block)).is_some()
        };
        let matters = |block: &&'a Address| {
            writes_files(block, self.world.config) || !(is_in_the_text || is_namespace(block))
        };
        self.world
            .pending_upstream(&step.address)
            .find(matters)
            .cloned()
            .map(EarlierChange::Possible)
    }

    /// What could supply the chart of `step`. A write to a cluster does not.
    pub fn publisher(&self, step: &Step) -> Option<EarlierChange> {
        let is_foreign = |block: &&Address| provider_of(block.resource_type()).is_none();
        let earlier = self.world.pending_upstream(&step.address).find(is_foreign);
        earlier.cloned().map(EarlierChange::Possible)
    }

    /// Policies have parameters, webhooks may look at anything, and controllers make objects.
    fn remote(&self, step: &Step, cause: Cause, reply: &Reply) -> Option<EarlierChange> {
        let is_earlier = |other: &&Step| self.world.order(other, step) == Order::Before;
        let earlier = || {
            self.writes.iter().filter_map(in_time).filter(is_earlier).filter(|it| !it.destroys())
        };
        let parameters = || {
            let custom =
                self.custom().filter(|it| it.subject.kind != step.subject.kind || alters(it));
            custom.chain(
                self.of_kind("ConfigMap")
                    .filter(|it| alters(it) || reply.message().contains("no params found")),
            )
        };
        let found: Vec<&Step> = match cause {
            Cause::Invalid => self
                .of_kinds(MUTATING_ADMISSION)
                .filter(|it| alters(it) || is_earlier(it))
                .collect(),
            Cause::Policy => parameters().collect(),
            Cause::Webhook => earlier()
                .chain(parameters())
                .chain(self.of_kind(&step.subject.kind).filter(alters))
                .collect(),
            Cause::MissingObject => earlier().collect(),
            Cause::MissingNamespace => earlier().filter(|other| other.is_custom()).collect(),
            _ => Vec::new(),
        };
        let found = found.into_iter().filter(|other| !self.refused.contains(&other.address));
        let (EarlierChange::Likely(address) | EarlierChange::Possible(address)) =
            self.first(step, found)?;
        Some(EarlierChange::Possible(address))
    }

    /// The other writes to the same object. A patch cannot free a name, or make its object.
    fn sharers(&self, step: &Step, cause: Cause) -> impl Iterator<Item = &Step> {
        let minds_patches = !matches!(cause, Cause::NameTaken | Cause::MissingObject);
        let (object, address) = (step.object.clone(), step.address.clone());
        let is_same = move |other: &&Step| {
            other.object.is_some() && other.object == object && other.address != address
        };
        self.of_kind(&step.subject.kind)
            .filter(is_same)
            .filter(move |other| minds_patches || !other.subject.is_patch)
    }

    /// The candidate that comes before `step`, else one that is free to. The apply really makes a
    /// chart's other objects, where the dry run does not, so those count as coming first.
    fn first<'s>(
        &self,
        step: &Step,
        candidates: impl IntoIterator<Item = &'s Step>,
    ) -> Option<EarlierChange> {
        let mut unordered = None::<&Address>;
        for other in candidates {
            let order = match other.address == step.address {
                true if step.release.is_some()
                    && other.release.is_some()
                    && other.object != step.object =>
                {
                    Order::Before
                }
                true => continue,
                false => self.world.order(other, step),
            };
            match order {
                Order::Before => return Some(EarlierChange::Likely(other.address.clone())),
                Order::Unordered => {
                    unordered = Some(unordered.map_or(&other.address, |it| it.min(&other.address)))
                }
                Order::After => {}
            }
        }
        unordered.cloned().map(EarlierChange::Possible)
    }

    fn custom(&self) -> impl Iterator<Item = &Step> {
        self.custom.iter().copied()
    }

    fn of_kind<'s>(&'s self, kind: &str) -> impl Iterator<Item = &'s Step> + use<'s, 'a> {
        self.writes.of_kind(kind).filter_map(in_time)
    }

    fn of_kinds(&self, kinds: &'static [&str]) -> impl Iterator<Item = &Step> {
        kinds.iter().flat_map(|kind| self.of_kind(kind))
    }
}

/// Whether it changes or removes something that is there already.
fn alters(step: &&Step) -> bool {
    !step.creates()
}

/// Its step, if it sends anything. A late hook runs only once all else has passed.
fn in_time<'w>(write: &'w Write<'_>) -> Option<&'w Step> {
    Some(&write.step).filter(|step| step.writes() && write.timing != Timing::LateHook)
}
