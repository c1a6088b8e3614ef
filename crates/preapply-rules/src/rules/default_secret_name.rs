//! `default-secret-name`: the stored name is stale, or is read though no token will exist.

use preapply_core::unstable::{
    Action, ClusterWrite, Live, OnExisting, Proposal, Repair, StateEdit, Step, Stored, mentions,
};
use preapply_core::{Address, ObjectId, Rule};
use preapply_picture::unstable::{Optional, World};
use preapply_providers::unstable::Progress;

use super::Logic;
use crate::facts::accounts::is_account_type;
use crate::facts::succession;
use crate::facts::tokens::{self, Account};
use crate::remedies::{Diagnose, Diagnosis, Examined, adoption, ahead, default_account, entry};

pub(super) const LOGIC: Logic = Logic { check, explains, ..Logic::NONE };

const OWN_SECRET: &str = "declare a kubernetes_secret of type \
                          kubernetes.io/service-account-token, and read that instead";

const READERS: &[&str] = &["kubernetes_secret", "default_secret_name"];
const SYMPTOMS: &[&str] = &[
    "name may not be empty",
    "not found",
    "RFC 1123",
    "DNS-1123",
    "is null",
    "null value",
    "Invalid index",
    "Missing map element",
    "Invalid function argument",
    "Error in function call",
    "condition failed",
];

fn check(world: &World<'_>) -> Vec<Examined> {
    if world.plan.failure.is_some() && !world.plan.failed_with(READERS) {
        return Vec::new();
    }
    let stored = world.state.current().filter(|entry| is_account_type(&entry.address));
    let new = world
        .objects
        .planned()
        .filter(|step| is_account_type(&step.address) && tokens::is_read(world, &step.address));
    stored
        .map(|entry| examine_stored(world, entry))
        .chain(new.map(|step| examine_new(world, step)))
        .collect()
}

fn examine_stored(world: &World<'_>, stored: &Stored) -> Examined {
    let Some(object) = &stored.object else { return Ok(None) };
    let address = &world.config.destination(&stored.address);
    let stays = match world.objects.step(address) {
        Some(step) => match step.change.action {
            Action::Nothing | Action::Update => true,
            // The replacement goes once the entry is filled in.
            Action::Replace { .. } => stored.is_unfinished(),
            _ => false,
        },
        None => world.plan.failure.is_some() && world.config.resource(address).is_some(),
    };
    let name = &stored.token;
    if !stays {
        return Ok(None);
    }
    let Some(live) = world.live(&stored.provider, object)? else { return Ok(None) };
    // Kubernetes unlists a token when it is deleted, so a listed one needs no further read.
    if live.secrets.contains(name) {
        return Ok(None);
    }
    let account = Account { address, provider: &stored.provider, id: object, live };
    let Some(token) = tokens::choose(world, account, name).if_allowed()? else { return Ok(None) };

    if token.name.is_empty() {
        if !tokens::is_read(world, address) || world.cluster(&stored.provider)?.generates_tokens() {
            return Ok(None);
        }
        let write =
            ClusterWrite::CreateToken { address: stored.address.clone(), account: object.clone() };
        let create = Repair::Cluster(stored.provider.clone(), write);
        return Ok(without_token(world, address, Some(object), |diagnosis| {
            Some(create_token(diagnosis, create))
        }));
    }
    // An entry that was never filled in has no name that could be stale, until a plan fails for that.
    if token.name == *name || (stored.is_unfinished() && world.plan.failure.is_none()) {
        return Ok(None);
    }
    let was = if name.is_empty() { "is empty".into() } else { format!("is still {name}") };
    let message =
        format!("The stored default_secret_name {was}, but the account's token is {}.", token.name);
    let diagnosis = token.caveat().iter().fold(
        world.diagnose(Rule::DefaultSecretName, address, Some(object), message),
        Diagnosis::and,
    );
    let amend = StateEdit::Amend {
        address: stored.address.clone(),
        fields: entry::record(stored, Progress::Token(&token.name)),
    };
    Ok(Some(diagnosis.repairable(
        "point it at that token",
        "Pointed it at that token.",
        vec![amend],
    )))
}

/// An account that is read from, and is not in state yet.
fn examine_new(world: &World<'_>, step: &Step) -> Examined {
    let (address, object) = (&step.address, step.object.as_ref());
    if address.is_data() {
        let is_empty =
            step.change.action == Action::Nothing && step.change.after["default_secret_name"] == "";
        let message = "The configuration reads this data source's default_secret_name, which is \
                       empty."
            .into();
        let diagnosis = world.diagnose(Rule::DefaultSecretName, address, object, message);
        return Ok(is_empty.then(|| diagnosis.warning(format!("To get a token, {OWN_SECRET}."))));
    }
    if !step.creates()
        || world.cluster(&step.provider)?.generates_tokens()
        || succession::takes_over(world, step)?
    {
        return Ok(None);
    }
    let fix = format!("To get a token, {OWN_SECRET}.");
    if step.change.action != Action::Create {
        let is_mended = world.state.get(address).is_some_and(Stored::is_unfinished);
        let diagnosis = diagnosis(world, address, object).and("The plan replaces the account.");
        return Ok((!is_mended).then(|| diagnosis.blocked(fix)));
    }
    if let Some(id) = object
        && let Some(live) = world.live(&step.provider, id)?
    {
        return examine_live(world, step, id, live);
    }
    if world.policy.create_tokens && step.name() == Some("default") {
        return default_account::provide(world, step, diagnosis(world, address, object), &fix);
    }
    let ahead = ahead::account(world, step)?;
    Ok(without_token(world, address, object, |diagnosis| match ahead {
        Err(obstacle) => Some(diagnosis.and(obstacle).blocked(fix)),
        ahead => diagnosis.create_ahead(ahead, "").map(|proposal| Proposal {
            done: format!("{} It has a long-lived token.", proposal.done),
            ..proposal
        }),
    }))
}

/// Only an adoption gives a live account an entry to point at a token.
fn examine_live(world: &World<'_>, step: &Step, id: &ObjectId, live: &Live) -> Examined {
    let (address, provider) = (&step.address, &step.provider);
    if step.subject.on_existing == OnExisting::TakesOver && world.policy.create_tokens {
        let diagnosis = diagnosis(world, address, Some(id));
        return adoption::propose(world, step, id, live, diagnosis).map(Some);
    }
    if step.subject.on_existing == OnExisting::Fails {
        let token = tokens::choose(world, Account { address, provider, id, live }, "")?;
        if !token.name.is_empty()
            || (world.policy.create_tokens && !adoption::is_due(world, step, id, live)?)
        {
            return Ok(None);
        }
    }
    let write = ClusterWrite::CreateToken { address: address.clone(), account: id.clone() };
    let create = Repair::Cluster(provider.clone(), write);
    Ok(without_token(world, address, Some(id), |diagnosis| Some(create_token(diagnosis, create))))
}

/// Blocks until the user allows a long-lived token, and then lets `repair` propose one.
fn without_token(
    world: &World<'_>,
    address: &Address,
    object: Option<&ObjectId>,
    repair: impl FnOnce(Diagnosis) -> Option<Proposal>,
) -> Option<Proposal> {
    let diagnosis = diagnosis(world, address, object);
    if world.policy.create_tokens {
        repair(diagnosis)
    } else {
        Some(diagnosis.blocked(format!(
            "Pass --create-tokens to make one, which never expires; or {OWN_SECRET}."
        )))
    }
}

fn create_token(diagnosis: Diagnosis, create: Repair) -> Proposal {
    diagnosis.repairable(
        "create a long-lived token",
        "Created a long-lived token, and pointed the entry at it.",
        vec![create],
    )
}

fn diagnosis(world: &World<'_>, address: &Address, object: Option<&ObjectId>) -> Diagnosis {
    let read_at =
        world.config.resource(address).and_then(|block| block.secret_name_read_at.as_ref());
    let reader = read_at.map_or("The configuration".into(), ToString::to_string);
    let message = format!(
        "{reader} reads this account's default_secret_name, but Kubernetes 1.24+ gives it no \
         token."
    );
    world.diagnose(Rule::DefaultSecretName, address, object, message)
}

/// An empty or stale name fails the data source that reads the Secret, or what uses its values.
/// Any other error there, such as a mistyped argument, stays with a token too.
fn explains(error: &str) -> bool {
    mentions(error, READERS) && mentions(error, SYMPTOMS)
}
