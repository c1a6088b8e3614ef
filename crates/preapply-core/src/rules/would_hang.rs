//! `would-hang`: the provider would wait for what cannot come.

use crate::facts::World;
use crate::facts::cause::{self, Cause};
use crate::facts::lifts::WORKLOADS;
use crate::facts::verdict::{Judged, Verdict, Verdicts, comes_with_namespace, declarer};
use crate::model::{Action, ObjectId, Optional, Proposal, Rule, Unread, listing};
use crate::providers::{Rollout, Style, mounts_claim};
use crate::remedies::Examined;

pub(super) fn check(world: &World<'_>, verdicts: &Verdicts<'_>) -> Vec<Examined> {
    let examine = |judged: &Judged<'_>| match judged.write.rollout(judged.trial) {
        Some(rollout) => pods(world, verdicts, judged, &rollout),
        None => Ok(claim(world, verdicts, judged)),
    };
    let passed = verdicts.all.iter().filter(|judged| matches!(judged.verdict, Verdict::Passed));
    passed.map(examine).collect()
}

fn pods(
    world: &World<'_>,
    verdicts: &Verdicts<'_>,
    judged: &Judged<'_>,
    rollout: &Rollout<'_>,
) -> Examined {
    let missing = missing(world, verdicts, judged, rollout)?;
    let (obstacle, remedy) = if !missing.is_empty() {
        let names = judged.quote(&listing(missing));
        (
            format!("need {names}, which nothing creates before then"),
            "Create that first, or correct the name",
        )
    } else if let Some(reason) = refusal(world, verdicts, judged)? {
        let reason = judged.quote(&reason);
        (
            format!("would be refused: {}", reason.trim_end_matches('.')),
            "Change the pods as the server asks",
        )
    } else {
        return Ok(None);
    };
    let message = format!(
        "The provider would wait for the pods of {}, and they {obstacle}.",
        judged.subject()
    );
    let help = format!("{remedy}. To go on without waiting, {}.", rollout.switch);
    Ok(Some(judged.diagnose(world, Rule::WouldHang, message).warning(help)))
}

/// What the pods need, is not there, and will not come in time.
fn missing(
    world: &World<'_>,
    verdicts: &Verdicts<'_>,
    judged: &Judged<'_>,
    rollout: &Rollout<'_>,
) -> Result<Vec<ObjectId>, Unread> {
    let (write, lifts) = (judged.write, &verdicts.lifts);
    let Some(workload) = &write.object else { return Ok(Vec::new()) };
    let mut unplanned = Vec::new();
    for object in rollout.needs().into_iter().map(|(kind, name)| workload.sibling(kind, name)) {
        let may_come = match declarer(world, write, &object)? {
            Some(maker) => !lifts.follows(write, maker),
            None => {
                comes_with_namespace(&object)
                    || lifts.undeclared_maker(write, &object).is_some()
                    || lifts.has_operator_input(write)
            }
        };
        unplanned.extend((!may_come).then_some(object));
    }
    world.prefetch(&write.provider, &unplanned)?;
    let mut absent = Vec::new();
    for object in unplanned {
        if matches!(world.live(&write.provider, &object).if_allowed()?, Some(None)) {
            absent.push(object);
        }
    }
    Ok(absent)
}

/// Why admission would refuse the pods.
fn refusal(
    world: &World<'_>,
    verdicts: &Verdicts<'_>,
    judged: &Judged<'_>,
) -> Result<Option<String>, Unread> {
    let (write, Some(pod)) = (judged.write, &judged.trial.pod) else { return Ok(None) };
    let stands = |cause| verdicts.lifts.of(write, cause, pod).is_none();
    match cause::of(pod) {
        _ if pod.is_success() => return Ok(None),
        // The pods that a rollout replaces give their quota back.
        Ok(Cause::Quota) if write.step.action == Action::Update => return Ok(None),
        Ok(Cause::MissingReference) if pod.message().contains("service account") => {}
        Ok(Cause::Permission | Cause::Other | Cause::Invalid) | Err(_) => {}
        Ok(cause) => return Ok(stands(cause).then(|| pod.message().to_owned())),
    }
    // The pod got no verdict. The workload's warning is one, if it is of the enforced level.
    let warnings = judged.trial.accepted().into_iter().flat_map(|reply| &reply.warnings);
    let warnings: Vec<_> =
        warnings.filter(|it| it.starts_with("would violate PodSecurity")).collect();
    let home = write.object.as_ref().and_then(ObjectId::home);
    let Some(home) = home.filter(|_| !warnings.is_empty() && stands(Cause::PodSecurity)) else {
        return Ok(None);
    };
    let labels =
        world.live(&write.provider, &home).if_allowed()?.flatten().map(|it| &it.metadata.labels);
    let level = labels.and_then(|labels| labels.get("pod-security.kubernetes.io/enforce"));
    let is_enforced = |it: &&String| level.is_some_and(|level| it.contains(&format!("\"{level}:")));
    Ok(warnings.into_iter().find(is_enforced).cloned())
}

fn claim(world: &World<'_>, verdicts: &Verdicts<'_>, judged: &Judged<'_>) -> Option<Proposal> {
    let (write, claim) = (judged.write, judged.write.object.as_ref()?);
    let class = write.awaited_class(judged.trial)?;
    let planned = world.claims.on(&ObjectId::new("storage.k8s.io/v1", "StorageClass", None, class));
    let binds_late = if planned.iter().any(|it| world.plan.is_pending(&it.address.block())) {
        verdicts.all.iter().any(|other| other.write.is_late_binding_class(class))
    } else {
        judged.trial.class.as_ref()?["volumeBindingMode"] == "WaitForFirstConsumer"
    };
    let may_consume = |other: &Judged<'_>| {
        let mounts = match other.trial.accepted() {
            _ if other.write.style == Style::Unsupported || other.write.is_custom() => true,
            Some(reply) => mounts_claim(&reply.body, &claim.name),
            None => WORKLOADS.contains(&&*other.write.kind),
        };
        mounts
            && other.write.namespace().is_none_or(|it| Some(it) == write.namespace())
            && !verdicts.lifts.follows(write, &other.write.address)
    };
    if !binds_late || verdicts.all.iter().any(may_consume) {
        return None;
    }
    let message = format!(
        "The provider would wait for {claim} to be bound, but the class {} binds a claim only \
         once a pod uses it, and this apply starts none before then.",
        judged.quote(class),
    );
    let diagnosis = judged.diagnose(world, Rule::WouldHang, message);
    Some(diagnosis.warning("Set `wait_until_bound = false`."))
}
