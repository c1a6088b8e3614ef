//! `left-behind`: a webhook or an APIService stays and fails closed, while its Service goes.

use std::collections::BTreeSet;

use preapply_core::unstable::{Step, items, listing, text};
use preapply_core::{ObjectId, Rule};
use preapply_picture::unstable::{Unread, World, all_at_once};
use preapply_workloads::unstable::{fails_closed, service_of};
use serde_json::Value;

use super::Logic;
use crate::facts::forecast::intended::Forecast;
use crate::remedies::advice::kubectl_name;
use crate::remedies::{Diagnose, Examined, Foreseen};

pub(super) const LOGIC: Logic = Logic { forecast, ..Logic::NONE };

const CLIENTS: [&str; 3] =
    ["APIService", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"];

fn forecast<'f>(forecast: &'f Forecast<'f>) -> Vec<Foreseen> {
    let removals =
        forecast.deletes().filter(|(_, it)| it.is_core("Service") || it.is_core("Namespace"));
    let removals = removals.filter(|(step, _)| {
        !loses_its_cluster(&forecast.world, step) && !forecast.has_delete_hook(step)
    });
    removals.map(|(step, object)| (step.address.clone(), examine(forecast, step, object))).collect()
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

fn examine(forecast: &Forecast<'_>, step: &Step, deleted: &ObjectId) -> Examined {
    let lists =
        all_at_once(CLIENTS.map(|kind| forecast.world.listed(&step.provider, kind, None, None)))?;
    let mut left = Vec::new();
    for client in lists.into_iter().flatten() {
        let [api_version, kind, name] =
            [&client["apiVersion"], &client["kind"], &client["metadata"]["name"]]
                .map(|it| text(it).unwrap_or_default());
        let id = ObjectId::new(api_version, kind, None, name);
        let callers = items(&client["webhooks"])
            .filter(|it| fails_closed(it) && !guards_only_what_goes(forecast, it))
            .chain([client]);
        for (caller, service) in callers.filter_map(|it| Some((it, service_of(it)?))) {
            let is_meant = service == *deleted || service.home().as_ref() == Some(deleted);
            if is_meant
                && forecast.remover(step, &service)?.is_some_and(|it| it.object == step.object)
                && stays(forecast, step, &id, client)?
            {
                left.push((id, service, caller));
                break;
            }
        }
    }
    let Some((_, service, _)) = left.first() else { return Ok(None) };
    let effects = left.iter().map(|(id, _, caller)| match text(&caller["spec"]["group"]) {
        Some(group) => format!("{id} stays: {group} will not answer, and no namespace can then be deleted."),
        None => {
            let guarded: BTreeSet<&str> = items(&caller["rules"]).flat_map(|it| items(&it["resources"])).filter_map(text).collect();
            format!("{id} stays and fails closed: the server will refuse the writes to {} that it matches.", listing(guarded).replace('*', "anything"))
        }
    });
    let message = effects.fold(format!("The apply deletes {service}."), |message, effect| {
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

fn guards_only_what_goes(forecast: &Forecast<'_>, webhook: &Value) -> bool {
    let goes = |group: &Value| {
        forecast.deletes().any(|(_, it)| it.defines().is_some_and(|(_, defined)| group == defined))
    };
    items(&webhook["rules"]).flat_map(|it| items(&it["apiGroups"])).all(goes)
}
