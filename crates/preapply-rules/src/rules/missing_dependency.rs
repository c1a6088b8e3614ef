//! `missing-dependency`: nothing orders two steps, and their order decides whether the apply works.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::time::Duration;

use humantime::format_duration;
use preapply_core::unstable::{Order, Proposal, Step, short_listing};
use preapply_core::{ObjectId, Rule};
use preapply_forecast::unstable::{
    Intercepted, PodSelector, Webhook, Workload, fails_closed, intercepts, is_conditional,
    labels_of, read, service_of, webhooks_of,
};
use preapply_picture::unstable::{Timing, Unread, World, Write};

use super::Logic;
use crate::facts::forecast::intended::Forecast;
use crate::remedies::advice::depends_on;
use crate::remedies::{Diagnose, Examined, Foreseen, stage};

pub(super) const LOGIC: Logic = Logic { forecast, ..Logic::NONE };

/// How many resources a finding names.
const NAMED: usize = 6;

/// Pods that are to answer a webhook, and the writes that may come before they run.
struct Gap<'f> {
    registration: &'f Write<'f>,
    webhook: String,
    server: &'f Write<'f>,
    /// One of each resource.
    early: Vec<&'f Write<'f>>,
}

fn forecast<'f>(forecast: &'f Forecast<'f>) -> Vec<Foreseen> {
    let (mut found, mut gaps) = (Vec::new(), BTreeMap::new());
    let registrations = forecast
        .everything()
        .filter(|it| it.step.creates() && it.timing == Timing::Main && !it.step.is_custom());
    for registration in registrations {
        let webhooks = webhooks_of(registration.content());
        for webhook in webhooks.iter().filter(|it| fails_closed(it) && !is_conditional(it)) {
            match new_server(forecast, registration, webhook) {
                Ok(Some(server)) => {
                    for write in forecast.everything() {
                        match is_early(forecast, (registration, webhook), server, write) {
                            Ok(false) => {}
                            Ok(true) => {
                                let webhook = webhook.name.clone();
                                let new = Gap { registration, webhook, server, early: Vec::new() };
                                let early =
                                    &mut gaps.entry(&server.step.address).or_insert(new).early;
                                let is_new =
                                    early.iter().all(|it| it.step.address != write.step.address);
                                early.extend(is_new.then_some(write));
                            }
                            Err(unread) => found.push((write.step.address.clone(), Err(unread))),
                        }
                    }
                }
                other => found.push((registration.step.address.clone(), other.map(|_| None))),
            }
        }
    }
    for gap in gaps.into_values() {
        found.push((gap.early[0].step.address.clone(), Ok(Some(gap.warning(&forecast.world)))));
    }
    let mut told = HashSet::new();
    for (step, object, timeout) in forecast.awaited_deletes() {
        let examined = late_delete(forecast, step, object, timeout);
        let is_told = matches!(examined, Ok(Some(_))) && !told.insert(&step.address);
        found.extend((!is_told).then(|| (step.address.clone(), examined)));
    }
    found
}

/// The new workload that is to answer `webhook`, if no pod does yet.
fn new_server<'f>(
    forecast: &'f Forecast<'f>,
    registration: &Write<'_>,
    webhook: &Webhook,
) -> Result<Option<&'f Write<'f>>, Unread> {
    let (world, provider) = (&forecast.world, &registration.step.provider);
    let Some(id) = service_of(webhook) else { return Ok(None) };
    let service = match forecast.everything().find(|it| it.object == id) {
        Some(written) => written.content(),
        None => world.whole(provider, &id)?,
    };
    let Some(selector) = PodSelector::of(service) else { return Ok(None) };
    let is_behind_it = |it: &&Write<'_>| {
        it.step.creates()
            && it.timing == Timing::Main
            && it.object.namespace == id.namespace
            && Workload::read(it.content())
                .is_some_and(|it| selector.selects(labels_of(&it.template.metadata)))
    };
    let Some(server) = forecast.everything().find(is_behind_it) else { return Ok(None) };
    let is_up_first =
        server.wait.is_some() && world.order(&server.step, &registration.step) == Order::Before;
    if is_up_first || !forecast.share_cluster(&server.step, &registration.step)? {
        return Ok(None);
    }
    let pods =
        world.listed(provider, "Pod", id.namespace.as_deref(), Some(selector.to_string()))?;
    Ok(pods.iter().filter_map(Workload::read).all(|it| it.ready_pods() == 0).then_some(server))
}

fn is_early(
    forecast: &Forecast<'_>,
    (registration, webhook): (&Write<'_>, &Webhook),
    server: &Write<'_>,
    write: &Write<'_>,
) -> Result<bool, Unread> {
    let (world, step) = (&forecast.world, &write.step);
    let is_own = [registration, server].iter().any(|it| it.step.address == step.address);
    let order = world.order(step, &server.step);
    let is_safe = world.order(step, &registration.step) == Order::Before
        || order == Order::Before
        || (order == Order::After && server.wait.is_some());
    if is_own
        || is_safe
        || !step.writes()
        || step.destroys()
        || !forecast.share_cluster(step, &registration.step)?
    {
        return Ok(false);
    }
    let Some(plural) = forecast.plural(step, &write.object)? else { return Ok(false) };
    let operation = if step.creates() { "CREATE" } else { "UPDATE" };
    let home =
        write.object.home().map(|home| forecast.namespace_labels(write, &home.name)).transpose()?;
    let (labels, namespace_labels) = (
        &read(&write.content()["metadata"]["labels"]).unwrap_or_default(),
        home.as_ref().map(|(labels, _)| labels),
    );
    let group = write.object.group();
    Ok(intercepts(webhook, Intercepted { operation, group, plural, labels, namespace_labels }))
}

impl Gap<'_> {
    fn warning(&self, world: &World<'_>) -> Proposal {
        let Self { registration, webhook, server, early } = self;
        let (first, server_address) = (early[0], &server.step.address);
        let others = short_listing(early[1..].iter().map(|it| &it.step.address), NAMED);
        let others = Some(others).filter(|it| !it.is_empty());
        let message = format!(
            "{} registers the webhook {} before the pods of {} run, and {} may be written in between. \
             The server would then refuse it with \"failed calling webhook\".{}",
            registration.step.address,
            webhook,
            server.object,
            first.object,
            others.map(|it| format!(" The same goes for {it}.")).unwrap_or_default(),
        );
        let unordered =
            early.iter().filter(|it| world.order(&it.step, &server.step) != Order::After);
        let lines =
            BTreeSet::from_iter(unordered.map(|it| depends_on(&it.step.address, server_address)));
        let help = match (Vec::from_iter(lines).join("\n"), server.wait) {
            (lines, _) if lines.is_empty() => {
                format!("Have {server_address} wait for its pods. A depends_on alone does not.")
            }
            (lines, Some(_)) => format!("Make each wait for those pods:\n{lines}"),
            (lines, None) => {
                format!(
                    "Turn on the wait of the resource that starts those pods, and add:\n{lines}"
                )
            }
        };
        world.diagnose_step(Rule::MissingDependency, &first.step, message).warning(help)
    }
}

fn late_delete(
    forecast: &Forecast<'_>,
    step: &Step,
    object: &ObjectId,
    timeout: Duration,
) -> Examined {
    let Some(stall) = forecast.stall(step, object)?.filter(|it| it.order == Order::Unordered)
    else {
        return Ok(None);
    };
    let (world, remover) = (&forecast.world, &stall.remover.address);
    let message = format!(
        "{}, and nothing keeps {remover} from deleting its controller, {}, first. The apply would then wait {} in vain.",
        stall.describe(),
        stall.controller,
        format_duration(timeout),
    );
    let help = match [&step.address, remover].iter().all(|it| world.config.resource(it).is_some()) {
        true => format!(
            "Add a dependency, which Terraform follows backwards in a destroy:\n{}",
            depends_on(&step.address, remover)
        ),
        false => format!(
            "Remove this one in an apply of its own, before the other:\n{}",
            stage::command(std::slice::from_ref(&step.address))
        ),
    };
    Ok(Some(world.diagnose_step(Rule::MissingDependency, step, message).warning(help)))
}
