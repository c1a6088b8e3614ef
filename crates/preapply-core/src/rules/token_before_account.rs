//! `token-before-account`: Kubernetes deletes a token Secret whose account does not exist.

use super::Logic;
use crate::facts::{World, home};
use crate::model::{Address, ObjectId, Optional, Proposal, Rule, Unread};
use crate::providers::{Change, Role, may_do_anything};
use crate::remedies::{Diagnosis, Examined, ahead};

pub(super) const LOGIC: Logic = Logic::new(check);

fn check(world: &World<'_>) -> Vec<Examined> {
    world
        .changes
        .managed()
        .filter(|change| change.creates())
        .map(|change| examine(world, change))
        .collect()
}

fn examine(world: &World<'_>, secret: &Change) -> Examined {
    // The default account is `default-account-race`'s.
    let Some(name) = secret.token_account().filter(|name| *name != "default") else {
        return Ok(None);
    };
    let id =
        secret.metadata()["namespace"].as_str().map(|namespace| ObjectId::account(namespace, name));
    let accounts = planned_accounts(world, secret, name)?;
    if accounts.iter().any(|account| world.config.waits_for(&secret.address, &account.address)) {
        return Ok(None);
    }
    if let Some(id) = &id {
        let is_absent = matches!(world.live(&secret.provider, id).if_allowed()?, Some(None));
        if !is_absent || world.terminating_home(&secret.provider, id)?.is_some() {
            return Ok(None);
        }
    }

    let message = format!(
        "This token may be created before its account, {name}, and Kubernetes would delete it."
    );
    let diagnosis =
        world.diagnose(Rule::TokenBeforeAccount, &secret.address, secret.object.as_ref(), message);
    let Some(account) = accounts.iter().find(|account| account.creates()) else {
        return Ok(id.and_then(|id| never_created(world, secret, &id, diagnosis)));
    };
    let fix = format!(
        "Take the name in the annotation from {}.metadata[0].name, and drop any secret block that \
         lists this token.",
        account.address
    );
    Ok(diagnosis.create_ahead(ahead::account(world, account)?, &fix))
}

/// For an absent account that no resource of this provider creates.
fn never_created(
    world: &World<'_>,
    secret: &Change,
    account: &ObjectId,
    diagnosis: Diagnosis,
) -> Option<Proposal> {
    // A release or an operator may create any account.
    let is_opaque = |address: &Address| {
        may_do_anything(address)
            || world.changes.instances(&address.block()).any(|it| it.role() == Role::Manifest)
            || world.config.has_provisioner(address)
    };
    if world
        .config
        .dependencies(&secret.address)
        .any(|it| world.plan.is_pending(it) && is_opaque(it))
    {
        return None;
    }
    let may_come = world.plan.is_targeted
        || !world.claims.on(account).is_empty()
        || world.changes.unnamed().any(|other| other.resource_type.is_account())
        || world.config.resources.keys().any(|block| {
            world.plan.is_pending(block)
                && is_opaque(block)
                && !world.config.waits_for(block, &secret.address)
                && *block != secret.address.block()
        });
    let help = "Create the account first: this plan does not.";
    Some(if may_come { diagnosis.warning(help) } else { diagnosis.blocked(help) })
}

/// The resources that may hold the token's account, though a namespace is not known yet.
fn planned_accounts<'a>(
    world: &World<'a>,
    secret: &Change,
    name: &str,
) -> Result<Vec<&'a Change>, Unread> {
    let homes = |change: &Change| match change.metadata()["namespace"].as_str() {
        Some(namespace) => vec![namespace.to_owned()],
        None => home::referenced_namespaces(world, change)
            .iter()
            .filter_map(|namespace| Some(namespace.object.as_ref()?.name.clone()))
            .collect(),
    };
    let namespaces = homes(secret);
    let mut accounts = Vec::new();
    for namespace in &namespaces {
        accounts.extend(world.planned(&secret.provider, &ObjectId::account(namespace, name))?);
    }
    if accounts.is_empty() {
        accounts.extend(world.changes.unnamed().filter(|other| {
            let may_share_home = || {
                let theirs = homes(other);
                theirs.is_empty()
                    || namespaces.is_empty()
                    || theirs.iter().any(|home| namespaces.contains(home))
            };
            other.resource_type.is_account() && other.metadata()["name"] == name && may_share_home()
        }));
    }
    Ok(accounts)
}
