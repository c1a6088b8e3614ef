//! `token-before-account`: Kubernetes deletes a token Secret whose account does not exist.

use super::Logic;
use crate::facts::{World, home};
use crate::model::{ObjectId, Optional, Rule, Unread};
use crate::providers::Change;
use crate::remedies::{Examined, ahead};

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
        let nothing_comes_first = id.is_some()
            && !world
                .config
                .dependencies(&secret.address)
                .any(|block| world.plan.is_pending(block));
        return Ok(nothing_comes_first
            .then(|| diagnosis.warning("Create the account first: this plan does not.")));
    };
    let fix = format!(
        "Take the name in the annotation from {}.metadata[0].name, and drop any secret block that \
         lists this token.",
        account.address
    );
    Ok(diagnosis.create_ahead(ahead::account(world, account)?, &fix))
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
