//! What else in the same apply could lift a refusal. The dry run sees the cluster as it is now.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::World;
use super::cause::Cause;
use crate::model::{Action, Address, ObjectId, Reply, Trial, Tried};
use crate::providers::{Style, Verb, Write, may_do_anything};

const ADMISSION: [&str; 6] = [
    "MutatingAdmissionPolicy",
    "MutatingAdmissionPolicyBinding",
    "MutatingWebhookConfiguration",
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding",
    "ValidatingWebhookConfiguration",
];
/// What may add a kind to the cluster. The last is a manifest whose kind is not known yet.
const INSTALLERS: [&str; 4] = ["CustomResourceDefinition", "APIService", "Release", ""];
const RBAC: [&str; 4] = ["ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"];
/// What a webhook needs beside its pods.
const SERVING: [&str; 4] = ["Endpoints", "Release", "Secret", "Service"];
pub(crate) const WORKLOADS: [&str; 8] = [
    "CronJob",
    "DaemonSet",
    "Deployment",
    "Job",
    "Pod",
    "ReplicaSet",
    "ReplicationController",
    "StatefulSet",
];

/// A step that could make the server answer otherwise.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Lift {
    /// It comes first, and is of a kind that does so.
    Likely(Address),
    /// Nothing orders the two, or it seldom does so.
    Possible(Address),
}

/// The steps of one plan, as possible lifts.
pub(crate) struct Lifts<'a> {
    world: World<'a>,
    all: Vec<&'a Write>,
    by_kind: HashMap<&'a str, Vec<&'a Write>>,
    custom: Vec<&'a Write>,
    /// Steps that can only be refused too. They excuse no other.
    refused: HashSet<&'a Address>,
    orders: RefCell<HashMap<Address, Rc<Order<'a>>>>,
}

/// The blocks that Terraform takes before and after one block.
struct Order<'a> {
    before: HashSet<Address>,
    /// The writes of those blocks.
    earlier: Vec<&'a Write>,
    after: HashSet<Address>,
    /// One before it whose effect on the cluster no plan shows.
    opaque: Option<Address>,
}

impl<'a> Lifts<'a> {
    pub(crate) fn new(world: &World<'a>, tried: &'a [(Write, Trial)]) -> Self {
        let mut by_kind = HashMap::<_, Vec<_>>::new();
        let writes = tried.iter().map(|(write, _)| write);
        writes.clone().for_each(|write| by_kind.entry(&*write.kind).or_default().push(write));
        let is_refused = |trial: &Trial| matches!(&trial.result, Tried::Replied(reply) if matches!(reply.code, 400 | 403 | 422));
        let refused = tried.iter().filter(|(_, trial)| is_refused(trial));
        Self {
            world: *world,
            all: writes.clone().collect(),
            by_kind,
            custom: writes.filter(|write| write.is_custom()).collect(),
            refused: refused.map(|(write, _)| &write.address).collect(),
            orders: RefCell::default(),
        }
    }

    /// What could make `reply` to `write`, or to one of its pods, turn out otherwise.
    pub(crate) fn of(&self, write: &Write, cause: Cause, reply: &Reply) -> Option<Lift> {
        // What it replaces is gone by then, and holds no quota, port or host name.
        let frees = matches!(cause, Cause::Allocated | Cause::Quota | Cause::Webhook);
        if frees && write.step.action == (Action::Replace { create_first: false }) {
            return Some(Lift::Likely(write.address.clone()));
        }
        // Nothing that can be installed changes how a built-in kind is validated.
        let is_fixed = !write.is_custom()
            && write.style != Style::Patch
            && matches!(cause, Cause::Invalid | Cause::Immutable | Cause::MissingApi);
        let opaque = self.order(write).opaque.clone().filter(|_| !is_fixed).map(Lift::Likely);
        let direct = self.direct(write, cause, reply).into_iter().chain(self.sharers(write, cause));
        opaque.or_else(|| self.first(write, direct)).or_else(|| self.remote(write, cause, reply))
    }

    /// The writes to the very things that `cause` depends on.
    fn direct(&self, write: &Write, cause: Cause, reply: &Reply) -> Vec<&'a Write> {
        let namespace = reply.operation.namespace.as_deref();
        let is_near = |other: &&Write| other.namespace().is_none_or(|it| Some(it) == namespace);
        let near = |kinds: &'static [&str]| self.of_kinds(kinds).filter(is_near);
        let alters = |other: &&Write| other.step.action != Action::Create;
        let peers = || self.by_kind.get(&*write.kind).into_iter().flatten().copied().filter(alters);
        let home = || {
            let is_home = |other: &&Write| {
                other.object.as_ref().is_none_or(|it| Some(&*it.name) == namespace)
            };
            self.of_kinds(&["Namespace"]).filter(is_home)
        };
        let mutators = || self.of_kinds(&ADMISSION[..3]);
        let is_pod = reply.operation.plural == "pods";

        match cause {
            Cause::Invalid | Cause::Immutable => {
                let limits = near(&["LimitRange"]).filter(|_| is_pod);
                let schemas = self.of_kinds(&["CustomResourceDefinition"]).filter(|crd| {
                    let name = format!("{}.{}", reply.operation.plural, reply.operation.group);
                    write.is_custom() && crd.object.as_ref().is_none_or(|crd| crd.name == name)
                });
                limits.chain(schemas).collect()
            }
            Cause::Allocated => {
                peers().chain(self.of_kinds(&["Namespace"]).filter(alters)).collect()
            }
            Cause::PodSecurity => home().chain(mutators()).collect(),
            Cause::Quota => {
                let pods = near(&WORKLOADS).filter(alters).filter(|_| is_pod);
                let limits = near(&["ResourceQuota", "LimitRange"]);
                limits.chain(peers().filter(is_near)).chain(pods).collect()
            }
            Cause::LimitRange => near(&["LimitRange"]).chain(mutators()).collect(),
            Cause::Resize => self.of_kinds(&["StorageClass"]).collect(),
            Cause::Policy | Cause::Webhook | Cause::Other => {
                // Only a policy that is there already can be what refuses.
                let policies = self.of_kinds(&ADMISSION[3..]).filter(alters);
                policies.chain(mutators()).chain(home()).collect()
            }
            Cause::DeadWebhook => {
                let hosts = |other: &&Write| {
                    other
                        .namespace()
                        .is_none_or(|it| reply.message().contains(&format!(".{it}.svc")))
                };
                let servers = self.of_kinds(&WORKLOADS).chain(self.of_kinds(&SERVING));
                self.of_kinds(&ADMISSION)
                    .filter(alters)
                    .chain(home())
                    .chain(servers.filter(hosts))
                    .collect()
            }
            Cause::MissingApi => self.of_kinds(&INSTALLERS).filter(|_| write.is_custom()).collect(),
            Cause::MissingReference => {
                let kinds =
                    &["ServiceAccount", "PriorityClass", "RuntimeClass", "Role", "ClusterRole"];
                let is_named = |other: &&Write| {
                    other.object.as_ref().is_none_or(|it| {
                        reply.message().split([' ', '"']).any(|word| word == it.name)
                    })
                };
                near(kinds).filter(is_named).collect()
            }
            Cause::Permission | Cause::Escalation => {
                near(&RBAC).filter(|grant| !self.refused.contains(&grant.address)).collect()
            }
            Cause::NameTaken => peers()
                .filter(|it| it.removal().map(|(_, old)| old) == write.object.as_ref())
                .collect(),
            Cause::MissingObject
            | Cause::MissingNamespace
            | Cause::FieldConflict
            | Cause::Unrendered => Vec::new(),
        }
    }

    /// What could bring `object` into being, though no resource is known to declare it.
    pub(crate) fn undeclared_maker(&self, write: &Write, object: &ObjectId) -> Option<Lift> {
        let same_kind = self.by_kind.get(&*object.kind).into_iter().flatten();
        let unnamed = same_kind.chain(self.by_kind.get("").into_iter().flatten()).copied();
        let unnamed = unnamed.filter(|other| {
            other.object.is_none() && (other.is_custom() || !other.kind.is_empty())
        });
        // A release can create its namespace, and anything in it.
        let home = object.home().map(|home| home.name);
        let releases = self.of_kinds(&["Release"]).filter(|it| it.namespace() == home.as_deref());
        let opaque = self.order(write).opaque.clone().map(Lift::Likely);
        opaque.or_else(|| self.first(write, unnamed.chain(releases)))
    }

    /// A step before `write` that may do anything to the cluster.
    pub(crate) fn preparer(&self, write: &Write) -> Option<Address> {
        self.order(write).opaque.clone()
    }

    /// What could add a kind that the chart of `write` needs.
    pub(crate) fn installer(&self, write: &Write) -> Option<Lift> {
        let opaque = self.preparer(write).map(Lift::Likely);
        opaque.or_else(|| self.first(write, self.of_kinds(&INSTALLERS)))
    }

    /// What could change the files of the chart of `write`, or unless the fault `is_in_the_text`,
    /// what its templates see of the cluster.
    pub(crate) fn renderer_input(&self, write: &Write, is_in_the_text: bool) -> Option<Lift> {
        let World { config, plan, .. } = self.world;
        let namespaces: Vec<_> =
            self.of_kinds(&["Namespace"]).map(|it| it.address.block()).collect();
        let matters = |block: &&Address| {
            let writes_files =
                block.resource_type().starts_with("local_") || config.has_provisioner(block);
            plan.is_pending(block)
                && (writes_files || !(is_in_the_text || namespaces.contains(block)))
        };
        config.dependencies(&write.address).find(matters).cloned().map(Lift::Possible)
    }

    /// Whether the apply writes, not after `write`, something that an operator may act on.
    pub(crate) fn has_operator_input(&self, write: &Write) -> bool {
        self.first(write, self.custom.iter().copied()).is_some()
    }

    /// Whether Terraform starts on `other` only once `write` is done.
    pub(crate) fn follows(&self, write: &Write, other: &Address) -> bool {
        let block = other.block();
        block != write.address.block() && self.order(write).after.contains(&block)
    }

    /// Policies have parameters, webhooks may look at anything, and controllers make objects.
    fn remote(&self, write: &Write, cause: Cause, reply: &Reply) -> Option<Lift> {
        let order = self.order(write);
        let earlier = || order.earlier.iter().copied();
        let alters = |other: &&Write| other.step.action != Action::Create;
        let parameters = || {
            let custom =
                self.custom.iter().copied().filter(|it| it.kind != write.kind || alters(it));
            let maps = self.of_kinds(&["ConfigMap"]);
            custom
                .chain(maps.filter(|it| alters(it) || reply.message().contains("no params found")))
        };
        let found: Vec<&Write> = match cause {
            Cause::Invalid => {
                let mutators = self.of_kinds(&ADMISSION[..3]);
                mutators.filter(|it| alters(it) || order.before.contains(&it.block)).collect()
            }
            Cause::Policy => parameters().collect(),
            Cause::Webhook => {
                let peers = self.by_kind.get(&*write.kind).into_iter().flatten().copied();
                earlier().chain(parameters()).chain(peers.filter(alters)).collect()
            }
            Cause::MissingObject => earlier().collect(),
            Cause::MissingNamespace => earlier().filter(|other| other.is_custom()).collect(),
            _ => Vec::new(),
        };
        let found = found.into_iter().filter(|other| !self.refused.contains(&other.address));
        let (Lift::Likely(address) | Lift::Possible(address)) = self.first(write, found)?;
        Some(Lift::Possible(address))
    }

    /// The other writes to the same object.
    fn sharers(&self, write: &Write, cause: Cause) -> Vec<&'a Write> {
        let claims = write.object.iter().flat_map(|object| self.world.claims.on(object));
        // A patch cannot free a name, or make its object.
        let claims = claims.filter(|it| {
            it.verb != Verb::Patches || !matches!(cause, Cause::NameTaken | Cause::MissingObject)
        });
        let others: Vec<_> =
            claims.map(|it| &it.address).filter(|it| **it != write.address).collect();
        let same_kind = self.by_kind.get(&*write.kind).filter(|_| !others.is_empty());
        same_kind
            .into_iter()
            .flatten()
            .copied()
            .filter(|it| others.contains(&&it.address))
            .collect()
    }

    /// The candidate that comes before `write`, else one that is free to.
    fn first(
        &self,
        write: &Write,
        candidates: impl IntoIterator<Item = &'a Write>,
    ) -> Option<Lift> {
        let order = self.order(write);
        let mut unordered = None::<&Address>;
        for other in candidates.into_iter().filter(|other| other.address != write.address) {
            if order.before.contains(&other.block) {
                return Some(Lift::Likely(other.address.clone()));
            }
            // What depends on a resource is destroyed before that is written.
            if other.step.action.destroys()
                || other.block == write.block
                || !order.after.contains(&other.block)
            {
                unordered = Some(unordered.map_or(&other.address, |it| it.min(&other.address)));
            }
        }
        unordered.cloned().map(Lift::Possible)
    }

    fn of_kinds(&self, kinds: &'static [&str]) -> impl Iterator<Item = &'a Write> {
        kinds.iter().filter_map(|kind| self.by_kind.get(kind)).flatten().copied()
    }

    fn order(&self, write: &Write) -> Rc<Order<'a>> {
        let World { config, plan, .. } = self.world;
        let mut orders = self.orders.borrow_mut();
        let order = orders.entry(write.address.block()).or_insert_with_key(|block| {
            let is_opaque = |earlier: &&Address| {
                let runs = config.has_provisioner(earlier);
                plan.is_pending(earlier) && (runs || may_do_anything(earlier))
            };
            let before: HashSet<_> = config.dependencies(block).cloned().collect();
            let earlier = self.all.iter().copied().filter(|it| before.contains(&it.block));
            Rc::new(Order {
                earlier: earlier.collect(),
                before,
                after: config.with_dependents([block.clone()]),
                opaque: config.dependencies(block).find(is_opaque).cloned(),
            })
        });
        Rc::clone(order)
    }
}
