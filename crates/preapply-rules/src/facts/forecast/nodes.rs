//! Whether the nodes have room for a rollout, and whether more may come.

use std::rc::Rc;
use std::sync::Arc;

use preapply_core::unstable::{Action, ResourceChange, Step, text};
use preapply_core::{Address, ObjectId};
use preapply_forecast::unstable::{
    Hurdle, Node, Rollout, Workload, containers, misfit, why_crowded,
};
use preapply_picture::unstable::{Unread, Write, all_at_once};
use preapply_providers::unstable::{may_do_anything, provider_of};
use serde_json::Value;

use crate::facts::forecast::intended::{Forecast, Obstacle, Setback};
use crate::facts::forecast::rollouts::Detail;

/// Parts of the types of other providers' resources that bring nodes.
const NODE_TYPES: [&str; 11] = [
    "node",
    "autoscal",
    "fargate",
    "scale_set",
    "instance",
    "machine",
    "server",
    "worker",
    "ocean",
    "kubernetes_cluster",
    "container_cluster",
];
/// Parts of the API groups and images of programs that bring nodes.
const NODE_SCALERS: [&str; 5] =
    ["autoscaler", "karpenter", "cluster.x-k8s.io", "machine.openshift.io", "virtual-kubelet"];
/// Parts of the labels and taints of nodes beside which more come on demand.
const ELASTIC_NODES: [&str; 5] = [
    "fargate",
    "virtual-kubelet.io/",
    "cloud.google.com/gke-provisioning",
    "autoscaling.gke.io/",
    "karpenter.sh/",
];
const FARGATE_WEBHOOK: &str = "0500-amazon-eks-fargate-mutation";

impl Forecast<'_> {
    /// Those of the cluster of `step`. There may be thousands, so they are read once.
    pub(crate) fn nodes(&self, step: &Step) -> Result<Rc<[Node]>, Unread> {
        let live = self.world.listed(&step.provider, "Node", None, None)?;
        let mut known = self.nodes.borrow_mut();
        let read = || live.iter().map(Node::read).collect();
        Ok(known.entry(step.provider.clone()).or_insert_with(read).clone())
    }

    pub(crate) fn lacks_node(
        &self,
        of: &Write<'_>,
        rollout: &Rollout,
    ) -> Result<Option<Setback>, Unread> {
        let nodes = self.nodes(&of.step)?;
        if nodes.is_empty() || rollout.has_ample_room(&nodes) {
            return Ok(None);
        }
        let Some(rollout) = self.rollout(of, Detail::Pods)? else { return Ok(None) };
        let (run, misfit) = (rollout.run(Hurdle::Nodes(&nodes)), misfit(&rollout.pod, &nodes));
        let may_get_device = misfit.as_ref().is_some_and(|it| it.is_for_a_device)
            && self.steps().any(|it| it.is_kind("DaemonSet") || it.is_custom());
        if run.consequence <= rollout.run(Hurdle::None).consequence
            || may_get_device
            || self.may_get_nodes(of)?
        {
            return Ok(None);
        }
        let what = match misfit {
            Some(it) => format!("no node fits: {}", it.why),
            None => format!("the nodes lack room: {}", why_crowded(&rollout.pod, &nodes)),
        };
        let remedy = "Add a node that fits, or change what the pods ask for.";
        Ok(Some(Setback::new(Obstacle::likely(what, remedy), run)))
    }

    pub(crate) fn may_get_nodes(&self, of: &Write<'_>) -> Result<bool, Unread> {
        let (world, provider) = (&self.world, &of.step.provider);
        let mentions_one =
            |text: &str, parts: &[&str]| parts.iter().any(|part| text.contains(part));
        let brings_nodes = |(address, change): (&Address, &Arc<ResourceChange>)| {
            let is_foreign = provider_of(address.resource_type()).is_none()
                || world.config.has_provisioner(address);
            let is_likely = world.config.has_provisioner(address)
                || mentions_one(address.resource_type(), &NODE_TYPES);
            is_foreign
                && (change.action.creates() || change.action == Action::Update)
                && may_do_anything(&address.block(), world.config)
                && (is_likely || world.objects.graph.depends_on(&of.step.block, &address.block()))
                && !world.objects.graph.depends_on(&address.block(), &of.step.block)
        };
        let scales = |object: &Value| {
            let workload = Workload::read(object);
            let all = workload.iter().flat_map(|it| containers(&it.template));
            let mut names =
                all.filter_map(|it| it.image.as_deref()).chain(text(&object["apiVersion"]));
            names.any(|it| mentions_one(it, &NODE_SCALERS))
        };

        let is_planned = world.plan.changes().any(brings_nodes)
            || self.steps().any(|it| {
                it.is_kind("Node") || mentions_one(&it.subject.api_version, &NODE_SCALERS)
            })
            || self.everything().any(|it| scales(it.content()));
        let is_elastic = |node: &Node| {
            let labels = node.labels.iter().flat_map(|(key, value)| [key, value]);
            let taints = node.taints.iter().flat_map(|it| it.value.iter().chain([&it.key]));
            labels.chain(taints).any(|it| mentions_one(it, &ELASTIC_NODES))
        };
        if is_planned || self.nodes(&of.step)?.iter().any(is_elastic) {
            return Ok(true);
        }
        let status =
            ObjectId::new("v1", "ConfigMap", Some("kube-system"), "cluster-autoscaler-status");
        let is_fargate = |it: &Value| {
            text(&it["metadata"]["name"]).is_some_and(|it| it.starts_with(FARGATE_WEBHOOK))
        };
        let signs = [
            world.whole(provider, &status).map(|it| !it.is_null()),
            world.served(provider, "karpenter.sh").map(|it| !it.is_empty()),
            world
                .listed(provider, "MutatingWebhookConfiguration", None, None)
                .map(|all| all.iter().any(is_fargate)),
            world.listed(provider, "Deployment", Some("kube-system"), None).map(|all| {
                all.iter().any(|it| scales(it) && it.to_string().contains("cluster-autoscaler"))
            }),
        ];
        Ok(all_at_once(signs)?.contains(&true))
    }
}
