//! Decides whether an account or namespace may be created before the apply.

use serde_json::Value;

use super::{Diagnosis, adoption, entry};
use crate::facts::home::{self, Home, referenced_namespaces};
use crate::facts::{World, tokens};
use crate::model::{
    Action, Address, ObjectId, Proposal, Provider, ProviderRef, Repair, Rule, Token, Unread,
    is_marked, listing,
};
use crate::providers::{AUTOMOUNT, Change, Role, Verb};

/// The work, or a sentence on what stands in its way. No work means that an adoption must
/// come first, after which the plan will say more.
pub(crate) type Ahead = Result<Vec<Repair>, String>;

/// Creates namespaces as planned.
pub(crate) fn namespaces(world: &World<'_>, namespaces: &[&Change]) -> Ahead {
    namespaces.iter().map(|namespace| create(world, namespace, &[], Token::None)).collect()
}

/// Creates an account as planned, and its namespace if need be.
pub(crate) fn account(world: &World<'_>, change: &Change) -> Result<Ahead, Unread> {
    if must_wait(world, change)? {
        return Ok(Ok(Vec::new()));
    }
    let homes = match home::of(world, change)? {
        Home::Live => Vec::new(),
        Home::Planned(homes) => homes,
        Home::Missing => {
            let why = format!(
                "{} cannot be created ahead: its namespace is missing or not known yet.",
                change.address
            );
            return Ok(Err(why));
        }
    };
    let token = if world.cluster(&change.provider)?.generates_tokens() {
        Token::Generated
    } else if world.policy.create_tokens
        && world.policy.runs(Rule::DefaultSecretName)
        && tokens::is_read(world, &change.address)
    {
        Token::Created
    } else {
        Token::None
    };
    // The namespace is settled first, so waiting for it is no reason to stop.
    let namespace_ids = change.object.iter().filter_map(ObjectId::home);
    let own = namespace_ids.flat_map(|id| world.declarers(&id));
    let referenced =
        if change.object.is_none() { referenced_namespaces(world, change) } else { Vec::new() };
    let excused: Vec<Address> = own.chain(referenced).map(|home| home.address.block()).collect();

    Ok(namespaces(world, &homes).and_then(|mut repairs| {
        let waits_for_namespace = !change.metadata()["namespace"].is_string()
            || (!homes.is_empty() && !unknown_values(change).is_empty());
        if waits_for_namespace {
            check_order(world, change, &excused)?;
        } else {
            repairs.push(create(world, change, &excused, token)?);
        }
        Ok(repairs)
    }))
}

/// "Namespace a and ServiceAccount a/b".
pub(crate) fn created_objects(repairs: &[Repair]) -> String {
    listing(repairs.iter().filter_map(|repair| match repair {
        Repair::CreateAhead { entry, .. } => Some(&entry.object),
        _ => None,
    }))
}

impl Diagnosis {
    /// Creates ahead if that is allowed; else warns, with `fix` as the configuration that would do.
    pub(crate) fn create_ahead(self, ahead: Ahead, fix: &str) -> Option<Proposal> {
        match ahead {
            Err(obstacle) => Some(self.and(obstacle).warning(fix)),
            Ok(repairs) if repairs.is_empty() => None,
            Ok(repairs) => {
                let objects = created_objects(&repairs);
                let done = format!("Created {objects} ahead, as planned and in state.");
                Some(self.repairable(&format!("create {objects} ahead"), done, repairs))
            }
        }
    }
}

/// Whether another rule must act first: the account is live, or its namespace is going or is
/// someone else's.
fn must_wait(world: &World<'_>, change: &Change) -> Result<bool, Unread> {
    let Some(object) = &change.object else { return Ok(false) };
    let provider = &change.provider;
    if (change.step.action == Action::Create && world.live(provider, object)?.is_some())
        || world.terminating_home(provider, object)?.is_some()
    {
        return Ok(true);
    }
    let Some(home) = object.home() else { return Ok(false) };
    for namespace in world.planned(provider, &home)? {
        if namespace.step.action == Action::Create
            && let Some(live) = world.live(&namespace.provider, &home)?
            && !adoption::is_due(world, namespace, &home, live)?
        {
            return Ok(true);
        }
    }
    Ok(false)
}

fn create(
    world: &World<'_>,
    change: &Change,
    excused: &[Address],
    token: Token,
) -> Result<Repair, String> {
    check_order(world, change, excused)?;
    let unknown = unknown_values(change);
    let object = match &change.object {
        Some(object) if unknown.is_empty() => object,
        _ => {
            return Err(obstacle(
                change,
                &format!("the plan does not know its {} yet", listing(unknown)),
            ));
        }
    };
    // Aliases often share a cluster, so a rival counts until its own is known to be another.
    let shares_cluster = |other: &ProviderRef| {
        if other.provider != Provider::Kubernetes {
            return true;
        }
        let is_same = world.same_object(&change.provider, other, object);
        !matches!(is_same, Ok(false) | Err(Unread::Unknown))
    };
    let mut rivals = world
        .claims
        .on(object)
        .iter()
        .filter(|claim| claim.address != change.address && claim.verb == Verb::Creates);
    if rivals.any(|other| shares_cluster(&other.provider)) {
        return Err(obstacle(change, "another resource declares the same object"));
    }
    // That entry's object is gone. It would take the new one for its own, and be destroyed with it.
    let mut others = world
        .claims
        .entries(object)
        .iter()
        .filter(|holder| holder.address != change.address || holder.deposed);
    if let Some(holder) = others.find(|holder| shares_cluster(&holder.provider)) {
        let reason =
            format!("{} still names it in state, until an apply or a refresh", holder.address);
        return Err(obstacle(change, &reason));
    }
    let (entry, body) = entry::ahead(world, change, object);
    Ok(Repair::CreateAhead { entry, body, token })
}

/// Fails if Terraform would do something before or around the create that preapply would skip.
fn check_order(world: &World<'_>, change: &Change, excused: &[Address]) -> Result<(), String> {
    let Some(block) = world.config.resource(&change.address) else {
        return Err(obstacle(change, "its block was not found"));
    };
    let pending = block
        .depends_on
        .iter()
        .find(|other| world.plan.is_pending(other) && !excused.contains(other));
    let reason = if change.step.action != Action::Create {
        "the plan replaces it".into()
    } else if change.role() == Role::Manifest {
        "it is a manifest".into()
    } else if block.has_provisioner {
        "it has a provisioner".into()
    } else if block.has_condition {
        "it has a condition".into()
    } else if let Some(pending) = pending {
        format!("its depends_on waits for {pending}")
    } else {
        return Ok(());
    };
    Err(obstacle(change, &reason))
}

fn unknown_values(change: &Change) -> Vec<&'static str> {
    let unknown = &change.step.unknown;
    let metadata = ["name", "namespace", "labels", "annotations"]
        .map(|name| (name, &unknown["metadata"][0][name]));
    let others =
        ["metadata", "secret", "image_pull_secret", AUTOMOUNT].map(|name| (name, &unknown[name]));
    let is_unknown = |(name, value): &(&str, &Value)| match *name {
        "metadata" => **value == true,
        _ => is_marked(value),
    };
    metadata.into_iter().chain(others).filter(is_unknown).map(|(name, _)| name).collect()
}

fn obstacle(change: &Change, reason: &str) -> String {
    format!("{} cannot be created ahead: {reason}.", change.address)
}
