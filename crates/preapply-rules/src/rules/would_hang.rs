//! `would-hang`: a rollout, a claim, a load balancer or a delete cannot finish.

use std::time::Duration;

use humantime::format_duration;
use preapply_core::unstable::{Action, Order, Step, WORKLOADS, items, listing, text};
use preapply_core::{ObjectId, Rule};
use preapply_forecast::unstable::{Consequence, PodSelector, api_service_of, read};
use preapply_picture::unstable::{Timing, Unread, Write, all_at_once};
use preapply_providers::unstable::Wait;
use serde_json::Value;

use super::Logic;
use crate::facts::forecast::finalizers::foreign_finalizers;
use crate::facts::forecast::intended::{Forecast, Obstacle, Setback};
use crate::facts::forecast::quotas::{Overrun, is_at_stake};
use crate::facts::forecast::rollouts::runs_pods;
use crate::remedies::advice::kubectl_name;
use crate::remedies::{Diagnose, Examined, Foreseen};

pub(super) const LOGIC: Logic = Logic { forecast, ..Logic::NONE };

const KEEP_FINALIZER: &str =
    "Do not strip the finalizer: that would skip the controller's clean-up.";

fn forecast<'f>(forecast: &'f Forecast<'f>) -> Vec<Foreseen> {
    let (mut overruns, mut found) = (Vec::new(), Vec::new());
    for writes in forecast.crowded_namespaces() {
        match forecast.overruns(&writes) {
            Ok(all) => overruns.extend(all),
            Err(unread) => {
                let awaited = writes
                    .iter()
                    .filter(|it| it.wait.is_some() || matches!(unread, Unread::Pending(..)));
                found.extend(awaited.map(|it| (it.step.address.clone(), Err(unread.clone()))));
            }
        }
    }
    let written = forecast.objects.iter().map(|of| {
        let examined = match of.wait {
            _ if runs_pods(&of.step) && is_at_stake(of) => rollout(forecast, of, &overruns),
            Some(wait) => other_wait(forecast, of, wait),
            None => Ok(None),
        };
        (of.step.address.clone(), examined)
    });
    found.extend(written);
    let deleted = forecast.awaited_deletes();
    found.extend(deleted.map(|(step, object, timeout)| {
        (step.address.clone(), delete(forecast, step, object, timeout))
    }));
    found
}

fn rollout(forecast: &Forecast<'_>, of: &Write<'_>, overruns: &[Overrun<'_>]) -> Examined {
    let by_quota = overruns.iter().filter(|it| std::ptr::addr_eq(it.of, of)).filter_map(|it| {
        Some(Setback { consequence: it.consequence?, obstacle: it.obstacle.clone() })
    });
    let Some(Setback { obstacle, consequence }) = forecast.setback(of, by_quota)? else {
        return Ok(None);
    };
    let hook = if of.timing == Timing::Main { "" } else { "the hook " };
    let (pods, why) = (format!("the pods of {hook}{}", of.object), &obstacle.what);
    let (message, otherwise) = match (consequence, of.wait) {
        (Consequence::Fails, Some(wait)) => (
            in_vain(wait.timeout, &pods, why),
            format!("To let the apply pass without those pods, {}.", wait.switch),
        ),
        (Consequence::Outage, _) => {
            (format!("The apply would pass, and none of {pods} would run: {why}."), String::new())
        }
        _ => (
            format!(
                "The apply would pass, but the rollout of {} would not finish: {why}.",
                of.object
            ),
            String::new(),
        ),
    };
    let diagnosis = forecast.world.diagnose_step(Rule::WouldHang, &of.step, message);
    Ok(Some(obstacle.conclude(diagnosis, &otherwise)))
}

fn other_wait(forecast: &Forecast<'_>, of: &Write<'_>, wait: Wait) -> Examined {
    let (awaited, obstacle) = if of.step.is_kind("PersistentVolumeClaim") {
        ("to be bound", of_claim(forecast, of)?)
    } else if of.step.is_kind("Service") || of.step.is_kind("Ingress") {
        ("to get an address", of_balancer(forecast, of, wait.timeout)?)
    } else {
        return Ok(None);
    };
    Ok(obstacle.map(|obstacle| {
        let message = in_vain(wait.timeout, &format!("{} {awaited}", of.object), &obstacle.what);
        let diagnosis = forecast.world.diagnose_step(Rule::WouldHang, &of.step, message);
        obstacle.conclude(diagnosis, &format!("To go on without waiting, {}.", wait.switch))
    }))
}

fn in_vain(timeout: Duration, awaited: &str, why: &str) -> String {
    format!(
        "The apply would wait up to {} for {awaited}, in vain: {why}.",
        format_duration(timeout)
    )
}

fn of_claim(forecast: &Forecast<'_>, claim: &Write<'_>) -> Result<Option<Obstacle>, Unread> {
    if !claim.step.creates() {
        let live = forecast.world.whole(&claim.step.provider, &claim.object)?;
        return if live["status"]["phase"] == "Pending" {
            read(live).map_or(Ok(None), |it| forecast.why_unbound(claim, &it))
        } else {
            Ok(None)
        };
    }
    let Some(written) = read(claim.content()) else { return Ok(None) };
    match forecast.why_unbound(claim, &written)? {
        None => forecast.lacks_consumer(claim),
        unbound => Ok(unbound),
    }
}

/// Nothing shows whether a cluster has a load balancer controller, except how others have fared.
fn of_balancer(
    forecast: &Forecast<'_>,
    of: &Write<'_>,
    timeout: Duration,
) -> Result<Option<Obstacle>, Unread> {
    let (world, provider) = (&forecast.world, &of.step.provider);
    let has_address = |it: &Value| it["status"]["loadBalancer"]["ingress"][0].is_object();
    let (kind, plural) =
        if of.step.is_kind("Service") { ("Service", "services") } else { ("Ingress", "ingresses") };
    // A pool of addresses is a custom object in its controller's namespace.
    let may_be_a_pool = |it: &Step| it.is_custom_object() && forecast.order(it, of) != Order::After;
    if (!of.step.creates() && has_address(world.whole(provider, &of.object)?))
        || (kind == "Service" && of.content()["spec"]["type"] != "LoadBalancer")
        || forecast.may_supply(of, of.object.group(), plural)
        || forecast.steps().any(may_be_a_pool)
    {
        return Ok(None);
    }
    let is_alike = |it: &&Value| {
        ["type", "loadBalancerClass", "ingressClassName"]
            .iter()
            .all(|field| it["spec"][field] == of.content()["spec"][field])
    };
    let others = Vec::from_iter(world.listed(provider, kind, None, None)?.iter().filter(is_alike));
    let cluster = world.cluster(provider)?;
    let oldest = others
        .iter()
        .filter_map(|it| {
            Some((cluster.age(text(&it["metadata"]["creationTimestamp"])?)?, &it["metadata"]))
        })
        .max_by_key(|(age, _)| *age);
    Ok(oldest.filter(|(age, _)| *age > timeout && !others.iter().copied().any(has_address)).map(|(age, metadata)| {
        let [namespace, name] = ["namespace", "name"].map(|it| text(&metadata[it]).unwrap_or_default());
        let what = format!("nothing like it in this cluster has one, and {kind} {namespace}/{name} has waited for {}", format_duration(age));
        Obstacle::likely(what, "Install or repair the controller that gives out addresses.")
    }))
}

fn delete(forecast: &Forecast<'_>, step: &Step, object: &ObjectId, timeout: Duration) -> Examined {
    let checks = [
        controller_gone(forecast, step, object),
        long_terminating(forecast, step, object, timeout),
        claimed_volume(forecast, step, object),
        mounted_claim(forecast, step, object),
        unavailable_api(forecast, step, object),
    ];
    Ok(all_at_once(checks)?.into_iter().flatten().next().map(|(obstacle, more)| {
        let message = in_vain(timeout, &format!("{object} to go"), &obstacle.what);
        let mut proposal =
            obstacle.conclude(forecast.world.diagnose_step(Rule::WouldHang, step, message), "");
        proposal.finding.help += &more;
        proposal
    }))
}

/// An obstacle to a delete, and the rest of its help.
type Held = Result<Option<(Obstacle, String)>, Unread>;

fn controller_gone(forecast: &Forecast<'_>, step: &Step, object: &ObjectId) -> Held {
    Ok(forecast.stall(step, object)?.filter(|it| it.order == Order::Before).map(|stall| {
        let when = if stall.remover.address == step.address {
            "in this same step".into()
        } else {
            format!("first, with {}", stall.remover.address)
        };
        let what =
            format!("{}, and its controller, {}, goes {when}", stall.describe(), stall.controller);
        let remedy = "Delete such objects first, while their controller runs, and then apply.";
        (
            Obstacle::likely(what, remedy),
            format!(" {KEEP_FINALIZER}\nkubectl delete {}", kubectl_name(&stall.object)),
        )
    }))
}

fn long_terminating(
    forecast: &Forecast<'_>,
    step: &Step,
    object: &ObjectId,
    timeout: Duration,
) -> Held {
    let cluster = forecast.world.cluster(&step.provider)?;
    Ok(forecast.finalized(step, object)?.into_iter().find_map(|(held, live)| {
        let age =
            cluster.age(live.metadata.deletion_timestamp.as_ref()?).filter(|age| *age > timeout)?;
        let what = format!(
            "{held} has waited {} for the finalizer {}",
            format_duration(age),
            listing(foreign_finalizers(live))
        );
        Some((
            Obstacle::likely(what, "Bring its controller back, or see why that fails."),
            format!(" {KEEP_FINALIZER}"),
        ))
    }))
}

fn claimed_volume(forecast: &Forecast<'_>, step: &Step, object: &ObjectId) -> Held {
    if !object.is_core("PersistentVolume") {
        return Ok(None);
    }
    let (world, volume) = (&forecast.world, forecast.world.whole(&step.provider, object)?);
    let [namespace, name] = ["namespace", "name"].map(|it| text(&volume["spec"]["claimRef"][it]));
    let Some(name) = name.filter(|_| volume["status"]["phase"] == "Bound") else { return Ok(None) };
    let claim = ObjectId::new("v1", "PersistentVolumeClaim", namespace, name);
    let mut going = Vec::new();
    for it in [Some(claim.clone()), claim.home()].iter().flatten() {
        going.extend(world.custody(&step.provider, it)?.deleters().cloned());
    }
    let is_in_time =
        |it: &Step| it.address == step.address || world.order(it, step) != Order::After;
    let Some(live) = world
        .live(&step.provider, &claim)?
        .filter(|it| !it.is_terminating() && !going.iter().any(is_in_time))
    else {
        return Ok(None);
    };
    // A provisioner, a hook or an owner may delete the claim.
    let may_go = !live.metadata.owner_references.is_empty()
        || forecast.has_delete_hook(step)
        || forecast.has_unlisted()
        || world.plan.changes().any(|(at, change)| {
            change.action != Action::Nothing && world.config.has_provisioner(at)
        });
    let what = format!(
        "the finalizer kubernetes.io/pv-protection, which Kubernetes has set, stays while {claim} is bound to it, and the apply does not delete that first"
    );
    let obstacle =
        Obstacle::certain(what, "Delete the claim first if its data may go, or keep the volume.")
            .certain_if(!may_go);
    Ok(Some((obstacle, String::new())))
}

fn mounted_claim(forecast: &Forecast<'_>, step: &Step, claim: &ObjectId) -> Held {
    let Some(namespace) =
        claim.namespace.as_deref().filter(|_| claim.is_core("PersistentVolumeClaim"))
    else {
        return Ok(None);
    };
    let world = &forecast.world;
    let names_it = |pod: &&Value| {
        pod["spec"]["nodeName"].is_string()
            && pod["metadata"]["deletionTimestamp"].is_null()
            && items(&pod["spec"]["volumes"])
                .any(|it| it["persistentVolumeClaim"]["claimName"] == *claim.name)
    };
    let users = Vec::from_iter(
        world.listed(&step.provider, "Pod", Some(namespace), None)?.iter().filter(names_it),
    );
    // Whatever is written in time may let go of it.
    let in_time = forecast.steps().filter(|it| {
        !it.creates() && (it.address == step.address || world.order(it, step) != Order::After)
    });
    let mut selectors = Vec::new();
    for other in in_time.filter(|it| {
        !users.is_empty() && (it.namespace() == Some(namespace) || it.object == claim.home())
    }) {
        match &other.object {
            Some(object) if WORKLOADS.contains(&&*object.kind) => {
                selectors.push(PodSelector::of(world.whole(&other.provider, object)?))
            }
            _ if other.is_kind("Namespace") || other.is_custom_object() => {
                return Ok(None);
            }
            _ => {}
        }
    }
    let stays = |pod: &&Value| {
        let labels = read(&pod["metadata"]["labels"]).unwrap_or_default();
        selectors.iter().all(|it| it.as_ref().is_some_and(|it| !it.selects(&labels)))
    };
    Ok(users.into_iter().find(stays).filter(|_| !forecast.has_unlisted() && !forecast.has_delete_hook(step)).map(|pod| {
        let name = text(&pod["metadata"]["name"]).unwrap_or_default();
        let what = format!("the finalizer kubernetes.io/pvc-protection, which Kubernetes has set, stays while pod {name} names it, and the apply does not remove that first");
        (Obstacle::likely(what, "First delete that pod's workload, or take the volume out of it."), String::new())
    }))
}

fn unavailable_api(forecast: &Forecast<'_>, step: &Step, object: &ObjectId) -> Held {
    if !object.is_core("Namespace") {
        return Ok(None);
    }
    for api in forecast.world.listed(&step.provider, "APIService", None, None)? {
        let Some(condition) = items(&api["status"]["conditions"])
            .find(|it| it["type"] == "Available" && it["status"] == "False")
        else {
            continue;
        };
        let id = ObjectId::new(
            "apiregistration.k8s.io/v1",
            "APIService",
            None,
            text(&api["metadata"]["name"]).unwrap_or_default(),
        );
        let service = api_service_of(api);
        let may_mend = |it: &Step| {
            let serves = !it.destroys()
                && service
                    .as_ref()
                    .is_some_and(|service| it.namespace() == service.namespace.as_deref());
            (serves || it.object.as_ref() == Some(&id))
                && forecast.world.order(it, step) != Order::After
        };
        if !forecast.steps().any(may_mend) {
            let what = format!(
                "{id} is unavailable ({}), and no namespace can go until every API answers",
                text(&condition["reason"]).unwrap_or_default()
            );
            let remedy = "Bring that API's service back, or delete its APIService if what it served is gone.";
            return Ok(Some((Obstacle::likely(what, remedy), String::new())));
        }
    }
    Ok(None)
}
