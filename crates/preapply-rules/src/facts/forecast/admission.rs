//! Whether pods would be admitted. The server is asked about a stand-in, and what this same apply
//! changes first is worked out here.

use preapply_core::ObjectId;
use preapply_core::unstable::{FieldPath, Order, Reply, Step, Trial, Tried, items, text};
use preapply_picture::unstable::{Cause, EarlierChange, Optional, Unread, Write, all_at_once};
use preapply_workloads::unstable::{
    Intercepted, intercepts, missing_amount, needs, range_violation, security_violation, selects,
    stand_in_pod, with_defaults,
};
use serde_json::{Value, json};

use crate::facts::forecast::intended::{Forecast, Obstacle};
use crate::facts::forecast::pods::Pods;

const SECURITY: &str = "Give the pods the security context that the level asks for, or relax the \
                        namespace's `pod-security.kubernetes.io/enforce` label.";
const RANGE: &str = "Keep within the namespace's LimitRange, or change that.";
const AMOUNT: &str =
    "Set those requests and limits, or add a LimitRange that has defaults for them.";
pub(crate) const QUOTA: &str = "Raise that quota, free some of it, or ask for less.";

impl<'f> Forecast<'f> {
    /// One of `pods`, with all that admission would add.
    pub(crate) fn admitted(&self, pods: &Pods<'_>) -> Result<Value, Unread> {
        let (of, answer) = (pods.of, self.ask_about(pods)?);
        let new_ranges = self.governing(of, "LimitRange")?;
        let mut ranges = Vec::from_iter(new_ranges.iter().map(|it| it.content()));
        let mut pod = match answer.and_then(Trial::accepted) {
            Some(reply) => reply.body.clone(),
            None => {
                let live = self
                    .world
                    .listed(&of.step.provider, "LimitRange", Some(of.namespace()), None)
                    .if_allowed()?;
                ranges.extend(self.unchanged(of, live.unwrap_or_default())?);
                stand_in_pod(&of.object, of.content()).unwrap_or_default()
            }
        };
        // The stand-in may have gone without it.
        if let Some(class) = text(&pods.template()["spec"]["priorityClassName"]) {
            *FieldPath::of(&["spec", "priorityClassName"]).entry(&mut pod) = class.into();
        }
        Ok(with_defaults(pod, &ranges))
    }

    /// Why admission would refuse `pods`, whatever is left of any quota.
    pub(crate) fn refusal(&self, pods: &Pods<'_>) -> Result<Option<Obstacle>, Unread> {
        let of = pods.of;
        let refused = self
            .refused_stand_in(pods)?
            .filter(|(_, reply)| !reply.message().contains("exceeded quota"));
        if let Some(obstacle) = refused.and_then(|(cause, reply)| self.obstacle(of, cause, reply)) {
            return Ok(Some(obstacle));
        }
        let has_verdict = self.ask_about(pods)?.is_some_and(|it| match &it.result {
            Tried::Replied(reply) => {
                reply.is_success() || refused.is_some() || Cause::of(reply) == Ok(Cause::Quota)
            }
            _ => false,
        });
        let home = ObjectId::namespace(of.namespace());
        let is_relabelled = self.writes_to(&of.step, &home)?.iter().any(|it| it.step.writes());
        let (new_ranges, new_quotas) =
            (self.governing(of, "LimitRange")?, self.governing(of, "ResourceQuota")?);
        if has_verdict && !is_relabelled && new_ranges.is_empty() && new_quotas.is_empty() {
            return Ok(None);
        }

        let pod = self.admitted(pods)?;
        let Some((labels, is_labelled)) = self.namespace_labels(of, &home.name).if_allowed()?
        else {
            return Ok(None);
        };
        let is_first = |it: &Write<'_>| self.order(&it.step, of) == Order::Before;
        let minor = self.world.cluster(&of.step.provider)?.version.minor;
        let insecure =
            security_violation(&labels, minor, &pod).filter(|_| is_relabelled || !has_verdict);
        let insecure = insecure
            .filter(|_| !self.is_exempt(of))
            .map(|why| Obstacle::certain(why, SECURITY).certain_if(is_labelled));
        let by = |it: &Write<'_>, why, remedy| {
            Obstacle::certain(format!("by {}, {why}", it.object), remedy).certain_if(is_first(it))
        };
        let out_of_range = || {
            new_ranges
                .iter()
                .find_map(|it| Some(by(it, range_violation(it.content(), &pod)?, RANGE)))
        };
        let unstated = || {
            new_quotas
                .iter()
                .find_map(|it| Some(by(it, missing_amount(it.content(), &pod)?, AMOUNT)))
        };
        let Some(obstacle) = insecure.or_else(out_of_range).or_else(unstated) else {
            return Ok(None);
        };

        // Where the server has seen neither the pod nor the namespace, an exemption may hold too.
        let is_unseen = !has_verdict && !is_relabelled;
        Ok(match self.may_be_mutated(pods, &labels)? {
            true if is_unseen => None,
            may_be_mutated => {
                Some(obstacle.certain_if(!(may_be_mutated || is_unseen || self.is_prepared(of))))
            }
        })
    }

    /// The server's own word that a new workload's first pod exceeds a quota.
    pub(crate) fn refusal_by_quota(&self, pods: &Pods<'_>) -> Result<Option<Obstacle>, Unread> {
        let refused = self
            .refused_stand_in(pods)?
            .filter(|(cause, _)| *cause == Cause::Quota && pods.live.is_null());
        Ok(refused.and_then(|(cause, reply)| self.obstacle(pods.of, cause, reply)))
    }

    /// Why a LimitRange of this same apply would refuse the `claim`.
    pub(crate) fn claim_refusal(&self, claim: &Write<'_>) -> Result<Option<Obstacle>, Unread> {
        Ok(self.governing(claim, "LimitRange")?.into_iter().find_map(|range| {
            let why = format!(
                "by {}, {}",
                range.object,
                range_violation(range.content(), claim.content())?
            );
            Some(Obstacle::certain(why, RANGE).certain_if(
                self.order(&range.step, claim) == Order::Before && !self.is_prepared(claim),
            ))
        }))
    }

    fn refused_stand_in(&self, pods: &Pods<'_>) -> Result<Option<(Cause, &'f Reply)>, Unread> {
        let Some(Trial { result: Tried::Replied(reply), .. }) = self.ask_about(pods)? else {
            return Ok(None);
        };
        Ok(match Cause::of(reply) {
            Ok(
                cause @ (Cause::PodSecurity
                | Cause::Quota
                | Cause::LimitRange
                | Cause::Policy
                | Cause::Webhook
                | Cause::DeadWebhook),
            ) => Some((cause, reply)),
            // A default limit below the pod's own request.
            Ok(Cause::Invalid) if reply.message().contains("less than or equal to") => {
                Some((Cause::LimitRange, reply))
            }
            _ => None,
        })
    }

    /// A controller tries again, so what the apply changes at any time before the wait ends may help.
    fn obstacle(&self, of: &Write<'_>, cause: Cause, reply: &Reply) -> Option<Obstacle> {
        let changes = &self.verdicts.earlier_changes;
        let lacks_amount = reply.message().contains("failed quota");
        let lifter =
            changes.of(&of.step, if lacks_amount { Cause::LimitRange } else { cause }, reply);
        let is_lifted = lifter
            .is_some_and(|it| Some(it) != changes.preparer(&of.step).map(EarlierChange::Possible))
            || (lacks_amount
                && self.steps().any(|it| {
                    it.is_kind("ResourceQuota") && it.namespace() == Some(of.namespace())
                }));
        let reason = self.world.reason(&of.step, reply);
        let reason = reason
            .split_once(" is forbidden: ")
            .map_or(&*reason, |(_, why)| why)
            .trim_end_matches('.')
            .to_owned();
        let obstacle = match cause {
            _ if is_lifted => return None,
            Cause::PodSecurity => Obstacle::certain(reason, SECURITY),
            Cause::LimitRange => Obstacle::certain(reason, RANGE),
            Cause::Quota => Obstacle::certain(reason, if lacks_amount { AMOUNT } else { QUOTA }),
            Cause::DeadWebhook => Obstacle::likely(reason, "Bring that webhook's service back."),
            _ => Obstacle::likely(
                reason,
                "Change the pods as that policy asks, unless it lets their controller through.",
            ),
        };
        Some(obstacle.certain_if(!self.is_prepared(of)))
    }

    /// The server looks up a pod's account and classes before all else, so those that are not there
    /// yet are left out.
    fn ask_about(&self, pods: &Pods<'_>) -> Result<Option<&'f Trial>, Unread> {
        let of = pods.of;
        if pods.is_direct() && of.step.release.is_none() {
            return Ok(Some(&self.world.trials[&of.step.address]));
        }
        let Some(mut pod) = stand_in_pod(&of.object, of.content()) else { return Ok(None) };
        let named = Vec::from_iter(
            needs(of.namespace(), of.content())
                .into_iter()
                .filter_map(|it| Some((it.field?, it.object))),
        );
        self.world.prefetch(&of.step.provider, named.iter().map(|(_, object)| object))?;
        for (field, object) in &named {
            if matches!(self.world.live(&of.step.provider, object).if_allowed()?, Some(None)) {
                FieldPath::of(&["spec", field]).remove(&mut pod);
            }
        }
        self.world.pod_trial(&of.step.provider, of.namespace(), &pod).map(Some)
    }

    /// The objects of `kind` that the apply writes into the namespace of `of`, and not after it.
    fn governing(&self, of: &Write<'_>, kind: &str) -> Result<Vec<&Write<'f>>, Unread> {
        let mut all = self.of_kind(&of.step, kind, Some(of.namespace()))?;
        all.retain(|it| it.step.writes() && self.order(&it.step, of) != Order::After);
        Ok(all)
    }

    /// Those of the `live` limit ranges that the apply neither writes nor deletes.
    fn unchanged<'v>(&self, of: &Write<'_>, live: &'v [Value]) -> Result<Vec<&'v Value>, Unread> {
        let each = live.iter().map(|it| {
            let object =
                of.object.sibling("LimitRange", text(&it["metadata"]["name"]).unwrap_or_default());
            Ok((!self.world.custody(&of.step.provider, &object)?.steps.iter().any(Step::writes))
                .then_some(it))
        });
        Ok(all_at_once(each)?.into_iter().flatten().collect())
    }

    /// The server says so when it is asked about a namespace with a level that it will not enforce.
    fn is_exempt(&self, of: &Write<'_>) -> bool {
        let homes = self.verdicts.all.iter().filter(|it| it.step.object == of.object.home());
        homes
            .filter_map(|it| it.trial.accepted())
            .flat_map(|it| &it.warnings)
            .any(|it| it.contains("is exempt from Pod Security"))
    }

    /// Whether a webhook that has not seen the stand-in may change pods in a namespace with `labels`.
    fn may_be_mutated(&self, pods: &Pods<'_>, labels: &Value) -> Result<bool, Unread> {
        let (step, kind) = (&pods.of.step, "MutatingWebhookConfiguration");
        let Some(live) = self.world.listed(&step.provider, kind, None, None).if_allowed()? else {
            return Ok(true);
        };
        let write = Intercepted {
            operation: "CREATE",
            group: "",
            plural: "pods",
            labels: &pods.template()["metadata"]["labels"],
            namespace_labels: Some(labels),
        };
        let is_mutated = self.ask_about(pods)?.and_then(Trial::accepted).is_some();
        let is_unseen = |webhook: &Value| {
            intercepts(webhook, write)
                && (!is_mutated || !selects(&webhook["namespaceSelector"], &json!({})))
        };
        Ok(live.iter().flat_map(|it| items(&it["webhooks"])).any(is_unseen)
            || self.steps().any(|it| it.subject.kind.starts_with("Mutating") && !it.destroys()))
    }
}
