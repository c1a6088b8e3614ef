//! `cluster-unknown`: the provider's connection is known only after the apply.

use std::collections::BTreeMap;

use preapply_core::unstable::{Proposal, ProviderRef, Step, Unknown, listing, mentions};
use preapply_core::{Address, Finding, Rule, Status};
use preapply_picture::unstable::{Unread, World};

use super::Logic;
use crate::facts::cluster_makers;
use crate::remedies::stage::{self, Failure};
use crate::remedies::{Diagnosis, Examined};

pub(super) const LOGIC: Logic = Logic { check, explains, minds_a_destroy: true, ..Logic::NONE };

/// What the provider says when it is given no connection.
const SYMPTOMS: &[&str] = &[
    "http://localhost",
    "no client config",
    "Failed to construct REST client",
    "no configuration has been provided",
];

fn check(world: &World<'_>) -> Vec<Examined> {
    let declared = world.config.providers.keys().filter(|_| world.plan.failed_with(SYMPTOMS));
    // Deleting needs no repair, and so no connection.
    let is_changing = |step: &&Step| step.writes() && !step.destroys();
    let used = world.objects.planned().filter(is_changing).map(|step| &step.provider);
    // A block with two connections gets one finding.
    let by_block: BTreeMap<_, _> =
        declared.chain(used).map(|provider| (provider.block(), provider)).collect();
    by_block.into_values().map(|provider| examine(world, provider)).collect()
}

fn examine(world: &World<'_>, provider: &ProviderRef) -> Examined {
    let why = match world.snapshot.get(provider) {
        Some(Err(why)) => *why,
        _ => return world.cluster(provider).map(|_| None),
    };
    let until_apply = format!(
        "The connection of provider {provider} is known only after the apply, so its resources \
         were not checked."
    );
    let sequence = "Apply the cluster first (`terraform apply -target=...`), then run `preapply \
                    repair`, then apply the rest.";
    let has_objects = world.state.has_objects(provider);
    let location = world.config.providers.get(&provider.block()).cloned();
    let causes = if why == Unknown::UntilApply { causes(world, provider) } else { Vec::new() };
    if !causes.is_empty() {
        let mut diagnosis =
            Diagnosis(Finding::new(Rule::ClusterUnknown, Status::Warning, until_apply, ""));
        diagnosis.0.location = location;
        return stage_or_stop(world, diagnosis, causes, has_objects).map(Some);
    }
    let (status, message, help) = match why {
        Unknown::ForEach => (
            Status::Warning,
            format!(
                "Provider {provider} has for_each, which preapply cannot follow, so its resources \
                 were not checked."
            ),
            "Give each cluster its own alias, or its own root module.",
        ),
        Unknown::Unreachable => return world.cluster(provider).map(|_| None),
        Unknown::Unread => (
            Status::Warning,
            format!(
                "preapply cannot read {}, where the block of provider {provider} may be, so its \
                 resources were not checked.",
                listing(&world.config.unread)
            ),
            "Write that part of the file in a plainer way.",
        ),
        Unknown::UntilApply if has_objects => (
            Status::Blocked,
            format!("{until_apply} The state already has objects there."),
            "Pass --kubeconfig for that cluster. If the plan fails too, apply the cluster's \
             change first with -target.",
        ),
        Unknown::UntilApply if world.plan.failure.is_some() => {
            (Status::Blocked, format!("{until_apply} The plan fails without it."), sequence)
        }
        Unknown::UntilApply => (Status::Warning, until_apply, sequence),
    };
    let mut finding = Finding::new(Rule::ClusterUnknown, status, message, help);
    finding.location = location;
    Ok(Some(finding.into()))
}

/// What this apply changes among all that the connection waits for.
fn causes(world: &World<'_>, provider: &ProviderRef) -> Vec<Address> {
    let graph = &world.objects.graph;
    let sources = world.config.provider_sources.get(&provider.block()).into_iter().flatten();
    // A plan that has failed may have left the sources out.
    let upstream = sources.flat_map(|it| std::iter::once(it).chain(graph.upstream(it)));
    stage::pending(world, upstream.chain(cluster_makers(provider, world.plan, world.config, graph)))
}

fn stage_or_stop(
    world: &World<'_>,
    mut diagnosis: Diagnosis,
    causes: Vec<Address>,
    has_objects: bool,
) -> Result<Proposal, Unread> {
    let is_replaced =
        |it: &&Address| world.plan.change(it).is_some_and(|change| change.action.destroys());
    let replaced: Vec<Address> = causes.iter().filter(is_replaced).cloned().collect();
    if has_objects && !replaced.is_empty() {
        let why = format!(
            "It comes from {}, which the plan replaces, and until then the provider talks to \
             localhost. The state already has objects there.",
            listing(&replaced)
        );
        return Ok(diagnosis.and(why).blocked(format!(
            "If the replacement is not meant, take back the change that forces it. If it is, run \
             `{}` first: a cluster's objects go with it, and the next apply creates them anew. If \
             the cluster stays, pass --kubeconfig for it.",
            stage::command(&replaced)
        )));
    }
    let (mut failure, mut otherwise) = (Failure::Certain, "");
    if has_objects {
        diagnosis = diagnosis.and(format!(
            "It waits for {}. The state already has objects there.",
            listing(&causes)
        ));
        otherwise = "If the cluster stays as it is, pass --kubeconfig for it.";
    } else if world.plan.failure.is_some() {
        diagnosis = diagnosis.and("The plan fails without it.");
    } else {
        failure = Failure::Likely;
    }
    diagnosis.first_stage(world, causes.into(), failure, otherwise)
}

fn explains(error: &str) -> bool {
    mentions(error, SYMPTOMS)
        || mentions(
            error,
            &["connection refused", "Unauthorized", "is forbidden", "CRD may not be installed"],
        )
}
