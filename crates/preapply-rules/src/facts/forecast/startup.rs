//! What keeps admitted pods from starting: no node, an absent object, or an image that cannot be had.

use std::collections::BTreeSet;
use std::sync::Arc;

use preapply_core::unstable::{
    Action, OpenShift, Order, ResourceChange, Step, TOKEN_TYPE, items, listing, plural, text,
};
use preapply_core::{Address, ObjectId};
use preapply_picture::unstable::{Optional, Timing, Unread, Write, all_at_once};
use preapply_providers::unstable::{Until, may_do_anything, provider_of};
use preapply_workloads::unstable::{
    Misfit, Need, containers, drops_all_pods_first, max_unavailable, misfit, needs, ready_pods,
    replicas, stuck_container, template_of,
};
use serde_json::Value;

use crate::facts::forecast::intended::{Forecast, Obstacle};
use crate::facts::forecast::pods::{Pods, pods_of};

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

impl<'f> Forecast<'f> {
    pub(crate) fn lacks_node(&self, pods: &Pods<'_>) -> Result<Option<Obstacle>, Unread> {
        let (of, step) = (pods.of, &pods.of.step);
        let nodes = self.world.listed(&step.provider, "Node", None, None)?;
        if nodes.is_empty() {
            return Ok(None);
        }
        let count = match (&*of.object.kind, pods.live) {
            ("DaemonSet", _) => 1,
            // The old pods keep their places until the first new one has started.
            ("Deployment", Value::Object(_))
                if pods.has_new_template && !drops_all_pods_first(of.content(), pods.count) =>
            {
                let is_as_apart = pods.live["spec"]["template"]["spec"]["affinity"]
                    == pods.template()["spec"]["affinity"];
                let stay = ready_pods(pods.live)
                    .min(pods.count)
                    .saturating_sub(max_unavailable(of.content(), pods.count));
                pods.needed.max(if is_as_apart { stay + 1 } else { 0 })
            }
            _ => pods.needed,
        };
        let Some(Misfit { why, is_for_a_device }) = misfit(&self.admitted(pods)?, count, nodes)
        else {
            return Ok(None);
        };
        let mut writes = self.steps();
        if (is_for_a_device && writes.any(|it| it.is_kind("DaemonSet") || it.is_custom()))
            || self.may_get_nodes(of, nodes)?
        {
            return Ok(None);
        }
        Ok(Some(Obstacle::likely(
            format!("no node fits: {why}"),
            "Add a node that fits, or change what the pods ask for.",
        )))
    }

    pub(crate) fn lacks_object(&self, pods: &Pods<'_>) -> Result<Option<Obstacle>, Unread> {
        let (of, all) = (pods.of, needs(pods.of.namespace(), pods.of.content()));
        // A driver can make a Secret when its volume is mounted.
        let has_driver = items(&pods.template()["spec"]["volumes"]).any(|it| it["csi"].is_object());
        let minded = all.iter().filter(|it| {
            pods.must_get(if it.field.is_some() { Until::Created } else { Until::Available })
        });
        let each = minded
            .filter(|it| !(has_driver && it.object.is_core("Secret")))
            .map(|it| self.absence(of, it));
        let absent: BTreeSet<String> = all_at_once(each)?.into_iter().flatten().collect();
        let what = format!("they need {}, which nothing provides before then", listing(&absent));
        Ok((!absent.is_empty())
            .then(|| Obstacle::likely(what, "Create that first, or correct the name.")))
    }

    pub(crate) fn lacks_volume(&self, pods: &Pods<'_>) -> Result<Option<Obstacle>, Unread> {
        let of = pods.of;
        let own =
            self.new_claims(pods)?.into_iter().filter(|(_, ordinals)| ordinals[0] < pods.needed);
        let mut claims = Vec::from_iter(own.map(|(claim, _)| claim));
        for need in needs(of.namespace(), of.content())
            .iter()
            .filter(|it| it.object.is_core("PersistentVolumeClaim"))
        {
            match self.writes_to(&of.step, &need.object)?.into_iter().find(|it| it.step.creates()) {
                // The wait for the claim itself comes first.
                Some(new) => claims.extend(new.wait.is_none().then(|| new.content().clone())),
                None => claims.extend(
                    Some(self.world.whole(&of.step.provider, &need.object)?)
                        .filter(|it| it["status"]["phase"] == "Pending")
                        .cloned(),
                ),
            }
        }
        Ok(all_at_once(claims.iter().map(|claim| self.why_unbound(of, claim)))?
            .into_iter()
            .flatten()
            .next())
    }

    /// The pods that are there cannot pull an image that the apply leaves as it is.
    pub(crate) fn lacks_image(&self, pods: &Pods<'_>) -> Result<Option<Obstacle>, Unread> {
        let (of, old) = (pods.of, &pods.live["spec"]["template"]);
        let is_short = ready_pods(pods.live) < replicas(pods.live)
            || pods.live["status"]["unavailableReplicas"].is_number();
        let may_log_in = old["spec"]["imagePullSecrets"]
            != pods.template()["spec"]["imagePullSecrets"]
            || self
                .of_kind(&of.step, "ServiceAccount", Some(of.namespace()))?
                .iter()
                .any(|it| it.step.writes() && it.content()["imagePullSecrets"].is_array())
            || self.of_kind(&of.step, "Secret", Some(of.namespace()))?.iter().any(|it| {
                it.step.writes()
                    && text(&it.content()["type"]).is_some_and(|it| it.contains("docker"))
            });
        let keeps_an_image = containers(old)
            .any(|old| containers(pods.template()).any(|new| new["image"] == old["image"]));
        if !is_short || !keeps_an_image || may_log_in || self.is_prepared(of) {
            return Ok(None);
        }
        let image = |pod, name: &str| {
            containers(pod).find(|it| it["name"] == name).and_then(|it| text(&it["image"]))
        };
        Ok(pods_of(&self.world, &of.step.provider, pods.live)?.iter().find_map(|pod| {
            let stuck = stuck_container(pod)
                .filter(|it| it.cannot_pull() && pod["metadata"]["deletionTimestamp"].is_null())?;
            let kept = image(pod, stuck.name)
                .filter(|it| Some(*it) == image(pods.template(), stuck.name))?;
            let what = format!(
                "pod {} cannot pull {kept} ({}), and the apply keeps that image",
                stuck.pod, stuck.reason
            );
            Some(Obstacle::likely(what, "Correct the image, or the credentials for its registry."))
        }))
    }

    /// `need` by name, unless it is there when the pods of `of` start, or may be.
    fn absence(&self, of: &Write<'_>, need: &Need) -> Result<Option<String>, Unread> {
        let (world, step, object) = (&self.world, &of.step, &need.object);
        let is_hook = |it: &&Write<'_>| it.timing != Timing::Main && it.timing <= of.timing;
        let written = self.writes_to(step, object)?;
        let written = written.iter().rfind(|it| {
            is_hook(it) || (it.timing == Timing::Main && self.order(&it.step, of) != Order::After)
        });
        let custody = world.custody(&step.provider, object)?;
        let is_in_time = |it: &&Step| it.writes() && self.order(it, of) != Order::After;
        let is_unknown = custody
            .steps
            .iter()
            .chain(&custody.doubtful)
            .filter(is_in_time)
            .any(|it| !it.destroys());
        let has_key = |key: &str| match written {
            Some(it) => Ok(Some(
                ["data", "binaryData"].iter().any(|map| !it.content()[map][key].is_null())
                    || it.content()["type"] == TOKEN_TYPE,
            )),
            None if custody.deleters().any(|it| self.order(it, of) == Order::Before) => Ok(None),
            None => Ok(world
                .live(&step.provider, object)?
                .map(|it| it.data.contains_key(key) || it.binary_data.contains_key(key))),
        };
        if (written.is_none() && is_unknown)
            || object.comes_with_namespace()
            || OpenShift::puts_in_every_namespace(object)
        {
            return Ok(None);
        }
        // The server has found what admission looks up, and a reader may not see a Secret.
        let absent =
            match (has_key(need.key.as_deref().unwrap_or_default()).if_allowed()?, &need.key) {
                (Some(None), _) => object.to_string(),
                (Some(Some(false)), Some(key)) => format!("the key {key} of {object}"),
                _ => return Ok(None),
            };
        let may_come = self.verdicts.earlier_changes.undeclared_maker(step, object).is_some()
            || self.may_supply(of, object.group(), plural(object).unwrap_or_default());
        Ok((!may_come).then_some(absent))
    }

    fn may_get_nodes(&self, of: &Write<'_>, nodes: &[Value]) -> Result<bool, Unread> {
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
            let images = template_of(object)
                .into_iter()
                .flat_map(containers)
                .filter_map(|it| text(&it["image"]));
            images.chain(text(&object["apiVersion"])).any(|it| mentions_one(it, &NODE_SCALERS))
        };

        let is_planned = world.plan.changes().any(brings_nodes)
            || self.steps().any(|it| {
                it.is_kind("Node") || mentions_one(&it.subject.api_version, &NODE_SCALERS)
            })
            || self.everything().any(|it| scales(it.content()));
        let is_elastic = |node: &Value| {
            mentions_one(
                &format!("{}{}", node["metadata"]["labels"], node["spec"]["taints"]),
                &ELASTIC_NODES,
            )
        };
        if is_planned || nodes.iter().any(is_elastic) {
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
