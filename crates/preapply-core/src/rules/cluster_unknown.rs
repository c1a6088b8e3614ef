//! `cluster-unknown`: the provider's connection is known only after the apply.

use std::collections::BTreeMap;

use super::Logic;
use crate::facts::World;
use crate::model::{
    Action, Finding, Provider, ProviderRef, Query, Rule, Status, Unknown, Unread, listing, mentions,
};
use crate::remedies::Examined;

pub(super) const LOGIC: Logic = Logic { check, explains };

/// What the provider says when it is given no connection.
const SYMPTOMS: &[&str] = &[
    "http://localhost",
    "no client config",
    "Failed to construct REST client",
    "no configuration has been provided",
];

fn check(world: &World<'_>) -> Vec<Examined> {
    let providers: Vec<&ProviderRef> = if world.plan.failed_with(SYMPTOMS) {
        world
            .config
            .providers
            .keys()
            .filter(|block| block.provider == Provider::Kubernetes)
            .collect()
    } else {
        let changing =
            world.changes.managed().filter(|change| change.step.action != Action::Nothing);
        // Deleting needs no repair, and so no connection.
        changing
            .filter(|change| !change.step.after.is_null())
            .map(|change| &change.provider)
            .collect()
    };
    // A block with two connections gets one finding.
    let by_block: BTreeMap<_, _> =
        providers.into_iter().map(|provider| (provider.block(), provider)).collect();
    by_block.into_values().map(|provider| examine(world, provider)).collect()
}

fn examine(world: &World<'_>, provider: &ProviderRef) -> Examined {
    let why = match world.snapshot.get(provider) {
        None => return Err(Unread::Pending(provider.clone(), vec![Query::Cluster])),
        Some(Ok(_)) => return Ok(None),
        Some(Err(why)) => *why,
    };
    let until_apply = format!(
        "The connection of provider {provider} is known only after the apply, so its resources \
         were not checked."
    );
    let sequence = "Apply the cluster first (terraform apply -target=...), then run `preapply \
                    repair`, then apply the rest.";
    let has_objects = world.state.has_objects(provider);
    let (status, message, help) = match why {
        Unknown::ForEach => (
            Status::Warning,
            format!(
                "Provider {provider} has for_each, which preapply cannot follow, so its resources \
                 were not checked."
            ),
            "Give each cluster its own alias, or its own root module.",
        ),
        Unknown::Unauthorized | Unknown::Unreachable => return Ok(None),
        Unknown::Unread => (
            Status::Warning,
            format!(
                "preapply cannot read {}, where the block of provider {provider} may be, so its resources were not checked.",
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
    finding.location = world.config.providers.get(&provider.block()).cloned();
    Ok(Some(finding.into()))
}

fn explains(error: &str) -> bool {
    mentions(error, SYMPTOMS)
        || mentions(error, &["connection refused", "Unauthorized", "is forbidden"])
}
