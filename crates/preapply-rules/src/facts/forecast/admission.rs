//! Whether pods would be admitted. The server is asked about a stand-in, and what this same apply
//! changes first is worked out here.

use preapply_core::ObjectId;
use preapply_core::unstable::{Denied, Order, Reply, Step, Trial, Tried, text};
use preapply_forecast::unstable::{
    Intercepted, Labels, LimitRange, Pod, ResourceQuota, Workload, claim_violation, intercepts,
    is_for_some_namespaces, labels_of, missing_amount, needs, pod_violation, read,
    security_violation, spec_of, stand_in_pod, webhooks_of, with_defaults, with_resources_of,
};
use preapply_picture::unstable::{Cause, EarlierChange, Optional, Timing, Unread, Write};
use serde_json::Value;

use crate::facts::forecast::intended::{Forecast, Obstacle};

pub(crate) const SECURITY: &str = "Give the pods the security context that the level asks for, or \
                                   relax the namespace's `pod-security.kubernetes.io/enforce` label.";
const RANGE: &str = "Keep within the namespace's LimitRange, or change that.";
const AMOUNT: &str =
    "Set those requests and limits, or add a LimitRange that has defaults for them.";
pub(crate) const QUOTA: &str = "Raise that quota, free some of it, or ask for less.";

impl<'f> Forecast<'f> {
    /// A pod of `workload`, which `of` writes, with all that admission would add.
    pub(crate) fn admitted(&self, of: &Write<'_>, workload: &Workload) -> Result<Pod, Unread> {
        let answer = self.ask_about(of, workload)?;
        let stored = answer.and_then(Trial::accepted).and_then(|it| read::<Pod>(&it.body));
        let Some(mut pod) = stored else {
            return self.with_defaults(of, workload.template.clone());
        };
        // The stand-in may have gone without it.
        if let Some(class) = &spec_of(&workload.template).priority_class_name {
            pod.spec.get_or_insert_default().priority_class_name = Some(class.clone());
        }
        let was_at_home = answer.is_some_and(|it| it.stand_in.is_none());
        match was_at_home && self.changes(of, "LimitRange")?.is_empty() {
            true => Ok(pod),
            false => self.with_defaults(of, with_resources_of(pod, &workload.template)),
        }
    }

    /// `pod` with the defaults of the limit ranges that hold by the time of `of`.
    pub(crate) fn with_defaults(&self, of: &Write<'_>, pod: Pod) -> Result<Pod, Unread> {
        let ranges = self.in_effect(of, "LimitRange")?;
        let ranges = Vec::from_iter(ranges.iter().filter_map(|(_, it)| read::<LimitRange>(it)));
        Ok(with_defaults(pod, &ranges))
    }

    /// Whether all that the apply does to objects of `kind` is known, and done by the time of `of`.
    pub(crate) fn is_sure_of(&self, of: &Write<'_>, kind: &str) -> Result<bool, Unread> {
        let is_sure = |it: &&Write<'_>| {
            is_known(it) && holds_when_done(it) && self.order(&it.step, of) == Order::Before
        };
        Ok(self.changes(of, kind)?.iter().all(is_sure))
    }

    /// Why admission would refuse the pods of `workload`, whatever is left of any quota.
    pub(crate) fn refusal(
        &self,
        of: &Write<'_>,
        workload: &Workload,
    ) -> Result<Option<Obstacle>, Unread> {
        let reply = match self.ask_about(of, workload)?.map(|it| &it.result) {
            Some(Tried::Replied(reply)) => Some(reply),
            _ => None,
        };
        // A quota is the last to be asked.
        let has_passed =
            reply.is_some_and(|it| it.is_success() || it.message().contains("exceeded quota"));
        let refused = reply.filter(|_| !has_passed).and_then(|it| Some((cause_of(it)?, it)));
        if let Some(obstacle) = refused.and_then(|(cause, reply)| self.obstacle(of, cause, reply)) {
            return Ok(Some(obstacle));
        }
        let home = ObjectId::namespace(of.namespace());
        let is_relabelled = self.writes_to(&of.step, &home)?.iter().any(|it| it.step.writes());
        let ranges = self.changes(of, "LimitRange")?;
        let has_new_limits = !ranges.is_empty() || !self.changes(of, "ResourceQuota")?.is_empty();
        if has_passed && !is_relabelled && !has_new_limits {
            return Ok(None);
        }

        let pod = self.admitted(of, workload)?;
        let Some((labels, is_labelled)) = self.namespace_labels(of, &home.name).if_allowed()?
        else {
            return Ok(None);
        };
        let minor = self.world.cluster(&of.step.provider)?.version.minor;
        let is_judged = (is_relabelled || !has_passed) && !self.is_exempt(&of.step, &home);
        let obstacle = match security_violation(&labels, minor, &pod).filter(|_| is_judged) {
            Some(why) => Obstacle::certain(why, SECURITY).certain_if(is_labelled && is_relabelled),
            None => match self.beyond_limits(of, &pod)? {
                Some(_)
                    if ranges
                        .iter()
                        .any(|it| !is_known(it) && self.order(&it.step, of) == Order::Before) =>
                {
                    let why = "a LimitRange that the apply writes is not known yet";
                    return Err(Unread::Denied(Denied(why.into())));
                }
                Some(obstacle) => obstacle,
                None => return Ok(None),
            },
        };

        // Where the server has seen neither the pod nor the namespace, an exemption may hold too.
        let is_unseen = !has_passed && refused.is_none() && !is_relabelled;
        Ok(match self.may_be_mutated(of, workload, &labels)? {
            true if !has_passed && !is_relabelled => None,
            may_be_mutated => {
                Some(obstacle.certain_if(!(may_be_mutated || is_unseen || self.is_prepared(of))))
            }
        })
    }

    /// Why a LimitRange of this same apply would refuse the `claim`.
    pub(crate) fn claim_refusal(&self, claim: &Write<'_>) -> Result<Option<Obstacle>, Unread> {
        Ok(self.changes(claim, "LimitRange")?.into_iter().find_map(|range| {
            let why = claim_violation(&read(range.after.get()?)?, &read(claim.content())?)?;
            Some(Obstacle::certain(format!("by {}, {why}", range.object), RANGE).certain_if(
                self.order(&range.step, claim) == Order::Before && !self.is_prepared(claim),
            ))
        }))
    }

    /// The live objects of `kind` in the namespace of `of`, unless the apply makes that anew.
    pub(crate) fn live_in(
        &self,
        of: &Write<'_>,
        kind: &'static str,
    ) -> Result<&'f [Value], Unread> {
        match self.has_new_namespace(of)? {
            true => Ok(&[]),
            false => self.world.listed(&of.step.provider, kind, Some(of.namespace()), None),
        }
    }

    pub(crate) fn has_new_namespace(&self, of: &Write<'_>) -> Result<bool, Unread> {
        let writes = self.writes_to(&of.step, &ObjectId::namespace(of.namespace()))?;
        Ok(writes.iter().any(|it| it.step.creates()))
    }

    /// The server says so when it is asked about a namespace with a level that it will not enforce.
    pub(crate) fn is_exempt(&self, step: &Step, home: &ObjectId) -> bool {
        let writes = self.writes_to(step, home).unwrap_or_default();
        let mut warnings =
            writes.iter().filter_map(|it| it.answer.get()).flat_map(|it| &it.warnings);
        warnings.any(|it| it.contains("is exempt from Pod Security"))
    }

    /// Why a limit range refuses `pod`, or a quota does for an amount that it leaves out.
    fn beyond_limits(&self, of: &Write<'_>, pod: &Pod) -> Result<Option<Obstacle>, Unread> {
        let by = |id: &ObjectId, why, remedy| Obstacle::certain(format!("by {id}, {why}"), remedy);
        let out_of_range = self.in_effect(of, "LimitRange")?.into_iter().find_map(|(id, it)| {
            Some(by(&id, pod_violation(&read::<LimitRange>(it)?, pod)?, RANGE))
        });
        let unstated = self.in_effect(of, "ResourceQuota")?.into_iter().find_map(|(id, it)| {
            Some(by(&id, missing_amount(&read::<ResourceQuota>(it)?, pod)?, AMOUNT))
        });
        let is_counted = self.is_sure_of(of, "ResourceQuota")?;
        let obstacle = out_of_range.or(unstated.map(|it| it.certain_if(is_counted)));
        let has_these_defaults = self.is_sure_of(of, "LimitRange")?;
        Ok(obstacle.map(|it| it.certain_if(has_these_defaults)))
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

    fn ask_about(&self, of: &Write<'_>, workload: &Workload) -> Result<Option<&'f Trial>, Unread> {
        let provider = &of.step.provider;
        if is_direct(of) && of.step.release.is_none() {
            return Ok(self.world.trials.get(&of.step.address));
        }
        let mut named = needs(of.namespace(), workload);
        named.retain(|it| it.is_for_admission);
        self.world.prefetch(provider, named.iter().map(|it| &it.object))?;
        let mut absent = Vec::new();
        for need in &named {
            if matches!(self.world.live(provider, &need.object).if_allowed()?, Some(None)) {
                absent.push(&*need.object.kind);
            }
        }
        let pod = stand_in_pod(&of.object, of.content(), &absent);
        pod.map(|it| self.world.pod_trial(provider, of.namespace(), &it)).transpose()
    }

    /// The writes to objects of `kind` that may be in the namespace of `of`, and do not follow it.
    fn changes(&self, of: &Write<'_>, kind: &str) -> Result<Vec<&Write<'f>>, Unread> {
        let all = self.verdicts.writes.of_kind(kind).filter(|it| {
            let step = &it.step;
            step.writes()
                && !step.is_custom()
                && !step.subject.is_patch
                && it.timing != Timing::LateHook
                && step.namespace().is_none_or(|it| it == of.namespace())
                && self.order(step, of) != Order::After
        });
        self.in_cluster_of(&of.step, all)
    }

    /// The objects of `kind` in the namespace of `of` once those writes are made, as far as they
    /// can be seen.
    fn in_effect(
        &self,
        of: &Write<'_>,
        kind: &'static str,
    ) -> Result<Vec<(ObjectId, &Value)>, Unread> {
        let changes = self.changes(of, kind)?;
        let live = self.live_in(of, kind).if_allowed()?.unwrap_or_default().iter().map(|it| {
            (of.object.sibling(kind, text(&it["metadata"]["name"]).unwrap_or_default()), it)
        });
        let kept = live.filter(|(id, _)| changes.iter().all(|it| it.object != *id));
        let written = changes.iter().filter(|it| is_known(it) && !it.step.destroys());
        Ok(kept.chain(written.map(|it| (it.object.clone(), it.content()))).collect())
    }

    /// Whether a webhook or a policy that has not seen the stand-in may change pods in a namespace
    /// with `labels`.
    fn may_be_mutated(
        &self,
        of: &Write<'_>,
        workload: &Workload,
        labels: &Labels,
    ) -> Result<bool, Unread> {
        let (provider, kind) = (&of.step.provider, "MutatingWebhookConfiguration");
        let Some(live) = self.world.listed(provider, kind, None, None).if_allowed()? else {
            return Ok(true);
        };
        let write = Intercepted {
            operation: "CREATE",
            group: "",
            plural: "pods",
            labels: labels_of(&workload.template.metadata),
            namespace_labels: Some(labels),
        };
        let is_mutated = self.ask_about(of, workload)?.and_then(Trial::accepted).is_some();
        let mut webhooks = live.iter().flat_map(webhooks_of);
        Ok(webhooks
            .any(|it| intercepts(&it, write) && (!is_mutated || is_for_some_namespaces(&it)))
            || self.steps().any(|it| it.subject.kind.starts_with("Mutating") && !it.destroys()))
    }
}

/// Whether the apply itself sends the one pod, so that a refusal fails it at once.
pub(crate) fn is_direct(of: &Write<'_>) -> bool {
    of.step.is_kind("Pod") && of.timing == Timing::Main
}

/// Whether admission goes by `write` once its step has ended. A quota holds only when its controller
/// has counted it, and pods may slip in before that.
pub(crate) fn holds_when_done(write: &Write<'_>) -> bool {
    !write.step.is_kind("ResourceQuota") || write.step.destroys() || write.wait.is_some()
}

fn is_known(write: &Write<'_>) -> bool {
    write.step.object.is_some() && write.after.reason().is_none()
}

/// That of a refusal which the pod's controller would get too.
fn cause_of(reply: &Reply) -> Option<Cause> {
    match Cause::of(reply).ok()? {
        cause @ (Cause::PodSecurity
        | Cause::Quota
        | Cause::LimitRange
        | Cause::Policy
        | Cause::Webhook
        | Cause::DeadWebhook) => Some(cause),
        // A default limit below the pod's own request.
        Cause::Invalid if reply.message().contains("less than or equal to") => {
            Some(Cause::LimitRange)
        }
        _ => None,
    }
}
