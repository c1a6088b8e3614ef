//! `refused`: the server would refuse a write.

use std::collections::HashMap;

use preapply_core::Rule;
use preapply_core::unstable::{Action, Denied, Proposal, Step, Tried, items, shell_word};
use preapply_forecast::unstable::{Pod, has_ended, is_ending, read_all};
use preapply_picture::unstable::{
    Cause, HelmError, Judged, Optional, Refusal, Timing, Unread, Verdicts, World, Write,
    installs_over,
};
use serde_json::Value;

use super::Logic;
use crate::facts::forecast::admission::QUOTA;
use crate::facts::forecast::intended::{Forecast, Obstacle};
use crate::facts::forecast::rollouts::workload_of;
use crate::remedies::{Diagnose, Examined, Foreseen, provider_faults};

pub(super) const LOGIC: Logic =
    Logic { check, foretell, forecast, explains: provider_faults::explains, ..Logic::NONE };

const RACE: &str = "it fits its quota only if a delete comes first, and nothing orders the two";

/// Kinds with immutable fields, of which nothing is lost when Helm makes one anew.
const HOLD_NO_DATA: [&str; 13] = [
    "CSIDriver",
    "ClusterRoleBinding",
    "ConfigMap",
    "DaemonSet",
    "Deployment",
    "IngressClass",
    "Job",
    "Pod",
    "PriorityClass",
    "RoleBinding",
    "RuntimeClass",
    "Service",
    "StorageClass",
];

fn check(world: &World<'_>) -> Vec<Examined> {
    world
        .objects
        .planned()
        .filter(|step| step.meets_itself())
        .map(|step| taken_name(world, step))
        .chain(provider_faults::in_failed_plan(world))
        .collect()
}

fn taken_name(world: &World<'_>, step: &Step) -> Examined {
    // An account whose create never finished is not replaced once its entry is filled in.
    let is_unfinished =
        step.is_kind("ServiceAccount") && step.entry.as_ref().is_some_and(|it| it.is_unfinished());
    let Some(object) = step.object.as_ref().filter(|_| !is_unfinished) else { return Ok(None) };
    let is_taken = match step.is_release() {
        true => world.latest(step)?.is_some_and(|latest| !installs_over(step, latest)),
        false => {
            world.live(&step.provider, object)?.is_some()
                && world.terminating_home(&step.provider, object)?.is_none()
        }
    };
    let message = format!(
        "{object} already exists, and the plan creates its replacement before it destroys that."
    );
    let help = "`create_before_destroy` needs a second name: use `generate_name`, or turn it off here \
                and in whatever depends on this resource.";
    Ok(is_taken.then(|| world.diagnose_step(Rule::Refused, step, message).blocked(help)))
}

fn foretell(world: &World<'_>, verdicts: &Verdicts<'_>) -> Vec<Examined> {
    let by_server = verdicts
        .refused(|_| true)
        .map(|(judged, refusal)| examine(world, verdicts, judged, refusal));
    let by_provider = verdicts.all.iter().map(|judged| Ok(provider_failure(world, judged)));
    by_server.chain(by_provider).collect()
}

fn examine(
    world: &World<'_>,
    verdicts: &Verdicts<'_>,
    judged: &Judged<'_>,
    refusal: &Refusal<'_>,
) -> Examined {
    let Some(mut help) = way_out(judged, refusal) else { return Ok(None) };
    // Few refusals name the one object of a chart that they are about.
    let part = refusal.part.map(|part| format!("{part} of ")).unwrap_or_default();
    let subject = part + &judged.subject();
    let reason = match refusal.cause {
        Cause::Unrendered => world.helm_error(judged.step, refusal.reply.message())?,
        _ => world.reason(judged.step, refusal.reply),
    };
    let reason = reason.trim_end_matches('.');
    let fault = provider_faults::behind(world, &judged.step.address, refusal.reply.message());
    let message = match refusal.cause {
        Cause::Unrendered if let Some(fault) = fault => {
            help = fault.remedy.into();
            let fault = provider_faults::describe(world, judged.step, fault);
            format!("{subject} {fault} Helm says: {reason}.")
        }
        Cause::MissingObject => {
            format!("{subject} does not exist, so it cannot be patched: {reason}.")
        }
        Cause::Unrendered => match HelmError::of(refusal.reply) {
            HelmError::Source | HelmError::Rendering => {
                format!("The chart of {subject} does not render: {reason}.")
            }
            HelmError::PostRenderer => format!("The post-renderer of {subject} fails: {reason}."),
            _ => format!("Helm gives up on {subject}: {reason}."),
        },
        Cause::ServerError => format!("The server fails on {subject} with a 500: {reason}."),
        _ if judged.step.change.action == Action::Update
            && refusal.reply.operation.verb != "create" =>
        {
            format!("The server would refuse to update {subject}: {reason}.")
        }
        _ => format!("The server would refuse to write {subject}: {reason}."),
    };
    let mut diagnosis = world.diagnose_step(Rule::Refused, judged.step, message);
    let mut validations = verdicts.writes.iter().filter_map(|it| it.validation.as_ref());
    if let Some(coming) = validations.find(|it| std::ptr::eq(&it.reply, refusal.reply)) {
        diagnosis = diagnosis.and(format!("That is by the CRD that {} brings.", coming.by));
    }
    Ok(Some(match may_find_room(world, judged.step, refusal)? {
        true => diagnosis
            .and("Some pods there will end by themselves, which may make room.")
            .warning(help),
        false => diagnosis.conclude_like(refusal, &help),
    }))
}

/// Whether a quota refuses a pod while a Job's pod, or a terminating one, has a part of it.
fn may_find_room(world: &World<'_>, step: &Step, refusal: &Refusal<'_>) -> Result<bool, Unread> {
    let (reply, operation) = (refusal.reply, &refusal.reply.operation);
    if operation.plural != "pods" || !reply.message().contains("exceeded quota") {
        return Ok(false);
    }
    let live = world.listed(&step.provider, "Pod", operation.namespace.as_deref(), None);
    let pods = read_all::<Pod>(live.if_allowed()?.unwrap_or_default());
    Ok(pods.iter().any(|it| is_ending(it) && !has_ended(it)))
}

/// `None` for a cause that has a rule of its own.
fn way_out(judged: &Judged<'_>, refusal: &Refusal<'_>) -> Option<String> {
    let step = judged.step;
    let help = match refusal.cause {
        Cause::Immutable if step.is_release() => match refusal.part.map(|it| &*it.kind) {
            Some("StatefulSet") => {
                "Give that field its old value; or delete the set with `--cascade=orphan`, which keeps \
                 its pods and claims, so that the upgrade makes it anew."
            }
            Some(kind) if HOLD_NO_DATA.contains(&kind) => {
                "Give that field its old value, or delete that one object so that the upgrade makes it anew."
            }
            _ => "Give that field its old value. Do not delete the object: data may go with it.",
        },
        Cause::Immutable if step.change.action == Action::Update => {
            let replace = shell_word(format!("-replace={}", step.address));
            return Some(format!(
                "Put the old value back; or plan with `{replace}`, which destroys the object and \
                 all that it holds."
            ));
        }
        Cause::Immutable => "Leave that field as it is in the live object.",
        Cause::Invalid => "Correct the fields that the server names.",
        Cause::Allocated => {
            "Choose another port or address, or leave it out for the server to pick."
        }
        Cause::PodSecurity => {
            "Give the pod the `security_context` that the server asks for, or relax the \
             namespace's `pod-security.kubernetes.io/enforce` label."
        }
        Cause::Quota => QUOTA,
        Cause::LimitRange => "Keep within the namespace's LimitRange, or change that.",
        Cause::Resize => {
            "Put the old size back, or set `allowVolumeExpansion` on the claim's storage class."
        }
        Cause::Policy => {
            "Change the object to meet that policy, or ask its owner for an exemption."
        }
        Cause::Webhook => {
            "Change the object as that webhook asks, or ask its owner for an exemption."
        }
        Cause::DeadWebhook => {
            "Bring that webhook's service back, or delete its webhook configuration if what it \
             served is gone."
        }
        Cause::MissingReference => "Create the object that the server names, or correct that name.",
        Cause::MissingObject => "Create the object first, or correct the name and namespace.",
        // Its name is seen to be taken without a dry run.
        Cause::NameTaken if step.keeps_name() => return None,
        Cause::NameTaken => "Choose another name, or delete the object that has it.",
        Cause::Unrendered => match HelmError::of(refusal.reply) {
            HelmError::Arguments => {
                "Correct the release's name or values. In `set`, a comma needs a backslash."
            }
            HelmError::MissingChart => "Correct the release's `chart`, `repository` or `version`.",
            HelmError::MissingDependency => {
                "Run `helm dependency build` on the chart, or set `dependency_update`."
            }
            HelmError::PostRenderer => {
                "Correct the post-renderer, unless it fails only because a dry run gives it no cluster."
            }
            _ => "Correct the chart or its values.",
        },
        Cause::ServerError => {
            "Look up the error in the API server's log. If it names a version that the CRD has \
             dropped, remove that version's entries from the object's `metadata.managedFields`."
        }
        Cause::Other => "Change the object as the server asks.",
        Cause::MissingNamespace
        | Cause::MissingApi
        | Cause::FieldConflict
        | Cause::Permission
        | Cause::Escalation => return None,
    };
    Some(help.into())
}

/// Only a warning: the provider was not given quite what Terraform will give it.
fn provider_failure(world: &World<'_>, judged: &Judged<'_>) -> Option<Proposal> {
    let Tried::ProviderFailed(error) = &judged.trial.result else { return None };
    let may_be_prepared =
        judged.step.is_custom() && world.pending_upstream(&judged.step.address).next().is_some();
    if may_be_prepared || !judged.trial.doubts.is_empty() {
        return None;
    }
    let message = format!(
        "The provider gave up on {} before it asked the server: {}.",
        judged.subject(),
        world.excerpt(judged.step, error).trim_end_matches('.'),
    );
    let diagnosis = world.diagnose_step(Rule::Refused, judged.step, message);
    Some(diagnosis.warning("Correct what the provider names; the apply is likely to fail on it."))
}

/// The writes that the server passes one by one, and would refuse in this apply.
fn forecast<'f>(forecast: &'f Forecast<'f>) -> Vec<Foreseen> {
    let refuse = |of: &Write<'_>, obstacle: Obstacle| {
        let message = format!("The server would refuse to write {}: {}.", of.object, obstacle.what);
        obstacle.conclude(forecast.world.diagnose_step(Rule::Refused, &of.step, message), "")
    };
    let mut found = Vec::new();
    for writes in forecast.crowded_namespaces() {
        match forecast.overruns(&writes) {
            Ok(all) => {
                let direct = all.into_iter().filter(|it| it.consequence.is_none());
                found.extend(direct.map(|it| {
                    let examined = match it.is_race {
                        true => Err(Unread::Denied(Denied(RACE.into()))),
                        false => Ok(Some(refuse(it.of, it.obstacle))),
                    };
                    (it.of.step.address.clone(), examined)
                }));
            }
            Err(unread) => found.extend(
                writes
                    .iter()
                    .filter(|it| it.step.creates())
                    .take(1)
                    .map(|it| (it.step.address.clone(), Err(unread.clone()))),
            ),
        }
    }
    let mut ports = HashMap::new();
    for of in
        forecast.objects.iter().filter(|it| it.timing == Timing::Main && !it.step.subject.is_patch)
    {
        let obstacle = match () {
            () if of.step.is_kind("Service") && of.step.writes() => {
                taken_port(forecast, of, &mut ports)
            }
            () if of.step.is_kind("PersistentVolumeClaim") && of.step.creates() => {
                forecast.claim_refusal(of)
            }
            () if of.step.is_kind("Pod") && of.step.creates() => {
                workload_of(of).and_then(|it| it.map_or(Ok(None), |it| forecast.refusal(of, &it)))
            }
            () => continue,
        };
        found.push((of.step.address.clone(), obstacle.map(|it| it.map(|it| refuse(of, it)))));
    }
    found
}

/// A dry run reserves no port, and makes one up where none is asked for.
fn taken_port<'f>(
    forecast: &Forecast<'_>,
    service: &'f Write<'f>,
    taken: &mut HashMap<u64, Vec<&'f Write<'f>>>,
) -> Result<Option<Obstacle>, Unread> {
    let written = forecast.world.content(&service.step);
    let ports = items(&written["spec"]["ports"])
        .map(|it| &it["nodePort"])
        .chain([&written["spec"]["healthCheckNodePort"]]);
    for port in ports.filter_map(Value::as_u64).filter(|&port| port > 0) {
        let rivals = taken.entry(port).or_default();
        for rival in rivals.iter().filter(|it| it.object != service.object) {
            if forecast.share_cluster(&rival.step, &service.step)? {
                let what = format!(
                    "the same apply gives the node port {port} to {}, in {}",
                    rival.object, rival.step.address
                );
                return Ok(Some(Obstacle::certain(
                    what,
                    "Choose another port, or leave it out for the server to pick.",
                )));
            }
        }
        rivals.push(service);
    }
    Ok(None)
}
