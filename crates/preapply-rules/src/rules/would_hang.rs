//! `would-hang`: the provider would wait for what cannot come.

use preapply_core::unstable::{Action, Order, Proposal, WORKLOADS, listing};
use preapply_core::{ObjectId, Rule};
use preapply_providers::unstable::{Rollout, awaited_class, mounts_claim, provider_for, rollout};

use super::Logic;
use crate::facts::World;
use crate::facts::cause::{self, Cause};

use crate::facts::verdict::{Judged, Verdict, Verdicts, other_holder};
use crate::remedies::Examined;
use crate::snapshot::{Optional, Unread};

pub(super) const LOGIC: Logic = Logic { foretell, ..Logic::NONE };

fn foretell(world: &World<'_>, verdicts: &Verdicts<'_>) -> Vec<Examined> {
    let examine = |judged: &Judged<'_>| match rollout(judged.step, judged.trial) {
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
    let (step, earlier_changes) = (judged.step, &verdicts.earlier_changes);
    let Some(workload) = &step.object else { return Ok(Vec::new()) };
    let mut unplanned = Vec::new();
    for object in rollout.needs().into_iter().map(|(kind, name)| workload.sibling(kind, name)) {
        let may_come = match other_holder(world, step, &object)? {
            Some(maker) => world.order(&maker, step) != Order::After,
            None => {
                object.comes_with_namespace()
                    || earlier_changes.undeclared_maker(step, &object).is_some()
                    || earlier_changes.has_operator_input(step)
            }
        };
        unplanned.extend((!may_come).then_some(object));
    }
    world.prefetch(&step.provider, &unplanned)?;
    let mut absent = Vec::new();
    for object in unplanned {
        if matches!(world.live(&step.provider, &object).if_allowed()?, Some(None)) {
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
    let (step, Some(pod)) = (judged.step, &judged.trial.pod) else { return Ok(None) };
    let stands = |cause| verdicts.earlier_changes.of(step, cause, pod).is_none();
    match cause::of(pod) {
        _ if pod.is_success() => return Ok(None),
        // The pods that a rollout replaces give their quota back.
        Ok(Cause::Quota) if step.change.action == Action::Update => return Ok(None),
        Ok(Cause::MissingReference) if pod.message().contains("service account") => {}
        Ok(Cause::Permission | Cause::Other | Cause::Invalid | Cause::ServerError) | Err(_) => {}
        Ok(cause) => return Ok(stands(cause).then(|| judged.reason(pod))),
    }
    // The pod got no verdict. The workload's warning is one, if it is of the enforced level.
    let warnings = judged.trial.accepted().into_iter().flat_map(|reply| &reply.warnings);
    let warnings: Vec<_> =
        warnings.filter(|it| it.starts_with("would violate PodSecurity")).collect();
    let home = step.object.as_ref().and_then(ObjectId::home);
    let Some(home) = home.filter(|_| !warnings.is_empty() && stands(Cause::PodSecurity)) else {
        return Ok(None);
    };
    let labels =
        world.live(&step.provider, &home).if_allowed()?.flatten().map(|it| &it.metadata.labels);
    let level = labels.and_then(|labels| labels.get("pod-security.kubernetes.io/enforce"));
    let is_enforced = |it: &&String| level.is_some_and(|level| it.contains(&format!("\"{level}:")));
    Ok(warnings.into_iter().find(is_enforced).cloned())
}

fn claim(world: &World<'_>, verdicts: &Verdicts<'_>, judged: &Judged<'_>) -> Option<Proposal> {
    let (step, claim) = (judged.step, judged.step.object.as_ref()?);
    let class = awaited_class(step, judged.trial)?;
    let switch = provider_for(&step.provider).binding_switch(step)?;
    let id = ObjectId::new("storage.k8s.io/v1", "StorageClass", None, class);
    let binds_late = if let Some(planned) =
        verdicts.earlier_changes.writes().iter().rfind(|it| it.object.as_ref() == Some(&id))
    {
        world.content(planned)["volumeBindingMode"] == "WaitForFirstConsumer"
    } else {
        judged.trial.class.as_ref()?["volumeBindingMode"] == "WaitForFirstConsumer"
    };
    let may_consume = |other: &Judged<'_>| {
        let mounts = match other.trial.accepted() {
            _ if other.step.is_custom() => true,
            Some(reply) => mounts_claim(&reply.body, &claim.name),
            None => WORKLOADS.contains(&&*other.step.subject.kind),
        };
        mounts
            && other.step.namespace().is_none_or(|it| Some(it) == step.namespace())
            && world.order(other.step, step) != Order::After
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
    Some(diagnosis.warning(switch))
}
