//! `left-behind`: something stays, and the apply takes away what it needs.

use std::collections::{BTreeSet, HashSet};

use preapply_core::unstable::{Step, Verb, items, listing, text};
use preapply_core::{ObjectId, Rule};
use preapply_forecast::unstable::{Webhook, api_service_of, fails_closed, service_of, webhooks_of};
use preapply_picture::unstable::{Source, Unread, World, Write, all_at_once};
use serde_json::Value;

use super::Logic;
use crate::facts::forecast::admission::SECURITY;
use crate::facts::forecast::finalizers::CONTROLLERS;
use crate::facts::forecast::intended::Forecast;
use crate::remedies::advice::kubectl_name;
use crate::remedies::{Diagnose, Examined, Foreseen};

pub(super) const LOGIC: Logic = Logic { forecast, ..Logic::NONE };

const CLIENTS: [&str; 3] =
    ["APIService", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"];
/// A finding names so many objects, and counts the rest.
const MOST_NAMED: usize = 3;

fn forecast<'f>(forecast: &'f Forecast<'f>) -> Vec<Foreseen> {
    let writes = forecast.verdicts.writes.iter().filter(|it| {
        matches!(it.source, Source::Plan | Source::Manifest)
            && it.step.writes()
            && it.step.object.is_some()
            && !it.step.subject.is_patch
    });
    let (mut found, mut operators) = (Vec::new(), HashSet::new());
    for write in writes {
        let (step, deletes) = (&write.step, write.step.verb == Verb::Deletes);
        let is_one_of = |kinds: &[&str]| kinds.iter().any(|it| step.is_kind(it));
        let examined = match () {
            () if deletes && loses_its_cluster(&forecast.world, step) => continue,
            () if is_one_of(&["ConfigMap", "Secret", "ServiceAccount"]) => {
                of_needs(forecast, write)
            }
            () if step.is_kind("Namespace") && step.verb == Verb::Updates => {
                of_security(forecast, write)
            }
            () if !deletes || forecast.has_delete_hook(step) => continue,
            () if is_one_of(&["Namespace", "Service"]) => of_callers(forecast, step, &write.object),
            () if is_one_of(&CONTROLLERS) => of_operator(forecast, step, &write.object)
                .map(|it| it.filter(|_| operators.insert(&step.address))),
            () => continue,
        };
        found.push((step.address.clone(), examined));
    }
    found
}

fn of_needs(forecast: &Forecast<'_>, write: &Write<'_>) -> Examined {
    Ok(forecast.deprived(write)?.map(|(what, users)| {
        let message = format!(
            "The apply deletes {what}, which the pods of {} still need. Those that run go on, but \
             no new one will start, as after an eviction or a restart.",
            few(&users)
        );
        let help = "Keep it, or move those workloads off it in the same apply.";
        forecast.world.diagnose_step(Rule::LeftBehind, &write.step, message).warning(help)
    }))
}

fn of_security(forecast: &Forecast<'_>, write: &Write<'_>) -> Examined {
    let all = forecast.insecure(write)?;
    Ok(all.first().map(|(first, why)| {
        let message = format!(
            "The apply gives {} a Pod Security level that the pods of {} fail. Those that run go \
             on, but the server will refuse each new one, as after an eviction. For {first}, {why}.",
            write.object,
            few(&all.iter().map(|(it, _)| it.clone()).collect())
        );
        forecast.world.diagnose_step(Rule::LeftBehind, &write.step, message).warning(SECURITY)
    }))
}

fn of_operator(forecast: &Forecast<'_>, step: &Step, operator: &ObjectId) -> Examined {
    if forecast.remover(step, operator)?.is_none() {
        return Ok(None);
    }
    let orphans = forecast.orphans(step, operator)?;
    let message = format!(
        "The apply deletes {operator}, which looks after {}. What stays is no longer kept up, and \
         cannot be deleted if it has the operator's finalizer.",
        few(&orphans)
    );
    let help = "Delete those objects first, while their operator runs, or keep the operator.";
    let diagnosis = forecast.world.diagnose_step(Rule::LeftBehind, step, message);
    Ok((!orphans.is_empty()).then(|| diagnosis.warning(help)))
}

fn few(objects: &BTreeSet<ObjectId>) -> String {
    let rest = objects.len().checked_sub(MOST_NAMED).filter(|it| *it > 0);
    let named = objects.iter().take(MOST_NAMED).map(ToString::to_string);
    listing(named.chain(rest.map(|it| format!("{it} more"))))
}

/// Whether the apply also destroys what the provider's connection comes from.
fn loses_its_cluster(world: &World<'_>, step: &Step) -> bool {
    let Some(sources) = world.config.provider_sources.get(&step.provider.block()) else {
        return false;
    };
    world.plan.changes().any(|(at, change)| {
        change.action.destroys() && !at.is_data() && sources.contains(&at.block())
    })
}

/// The webhooks and APIServices that stay and fail closed, while their Service goes.
fn of_callers(forecast: &Forecast<'_>, step: &Step, deleted: &ObjectId) -> Examined {
    let lists =
        all_at_once(CLIENTS.map(|kind| forecast.world.listed(&step.provider, kind, None, None)))?;
    let mut left = Vec::new();
    for client in lists.into_iter().flatten() {
        let [api_version, kind, name] =
            [&client["apiVersion"], &client["kind"], &client["metadata"]["name"]]
                .map(|it| text(it).unwrap_or_default());
        let id = ObjectId::new(api_version, kind, None, name);
        let webhooks = webhooks_of(client).into_iter();
        let webhooks =
            webhooks.filter(|it| fails_closed(it) && !guards_only_what_goes(forecast, it));
        let callers = webhooks.filter_map(|it| Some((service_of(&it)?, Some(it))));
        for (service, webhook) in callers.chain(api_service_of(client).map(|it| (it, None))) {
            let is_meant = service == *deleted || service.home().as_ref() == Some(deleted);
            if is_meant
                && forecast.remover(step, &service)?.is_some_and(|it| it.object == step.object)
                && stays(forecast, step, &id, client)?
            {
                let effect = match webhook {
                    Some(webhook) => refuses(&id, &webhook),
                    None => format!(
                        "{id} stays: {} will not answer, and no namespace can then be deleted.",
                        text(&client["spec"]["group"]).unwrap_or_default()
                    ),
                };
                left.push((id, service, effect));
                break;
            }
        }
    }
    let Some((_, service, _)) = left.first() else { return Ok(None) };
    let message =
        left.iter().fold(format!("The apply deletes {service}."), |message, (.., effect)| {
            format!("{message} {effect}")
        });
    let commands: String =
        left.iter().map(|(id, ..)| format!("\nkubectl delete {}", kubectl_name(id))).collect();
    let help = format!(
        "Delete what is left right after the apply. Done sooner, its controller may put it back.{commands}"
    );
    Ok(Some(forecast.world.diagnose_step(Rule::LeftBehind, step, message).warning(help)))
}

/// Whether neither the apply nor the garbage collector touches the `live` client.
fn stays(
    forecast: &Forecast<'_>,
    step: &Step,
    id: &ObjectId,
    live: &Value,
) -> Result<bool, Unread> {
    let is_owner = |object: &ObjectId| {
        items(&live["metadata"]["ownerReferences"])
            .any(|it| it["kind"] == *object.kind && it["name"] == *object.name)
    };
    Ok(!forecast.deletes().any(|(_, object)| is_owner(object))
        && !forecast.has_unlisted()
        && !forecast.world.custody(&step.provider, id)?.steps.iter().any(Step::writes))
}

fn refuses(configuration: &ObjectId, webhook: &Webhook) -> String {
    let rules = webhook.rules.iter().flatten();
    let guarded = BTreeSet::from_iter(rules.flat_map(|it| it.resources.iter().flatten()));
    format!(
        "{configuration} stays and fails closed: the server will refuse the writes to {} that it matches.",
        listing(guarded).replace('*', "anything")
    )
}

fn guards_only_what_goes(forecast: &Forecast<'_>, webhook: &Webhook) -> bool {
    let goes = |group: &String| {
        forecast.deletes().any(|(_, it)| it.defines().is_some_and(|(_, defined)| group == defined))
    };
    webhook.rules.iter().flatten().flat_map(|it| it.api_groups.iter().flatten()).all(goes)
}
