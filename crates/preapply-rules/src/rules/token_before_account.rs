//! `token-before-account`: Kubernetes deletes a token Secret whose account does not exist.

use preapply_core::unstable::{Order, Proposal, Step};
use preapply_core::{Address, ObjectId, Rule};
use preapply_picture::unstable::{Optional, Unread, World};
use preapply_providers::unstable::may_do_anything;

use super::Logic;
use crate::facts::accounts::{is_account_type, token_account};
use crate::facts::home;
use crate::remedies::{Diagnose, Diagnosis, Examined, ahead};

pub(super) const LOGIC: Logic = Logic::new(check);

fn check(world: &World<'_>) -> Vec<Examined> {
    world.objects.planned().filter(|step| step.creates()).map(|step| examine(world, step)).collect()
}

fn examine(world: &World<'_>, secret: &Step) -> Examined {
    // Kubernetes makes the default account itself.
    let Some(name) = token_account(world, secret).filter(|name| name != "default") else {
        return Ok(None);
    };
    let name = &*name;
    let id = secret.namespace().map(|namespace| ObjectId::account(namespace, name));
    let accounts = planned_accounts(world, secret, name)?;
    if accounts.iter().any(|account| world.order(account, secret) == Order::Before) {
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
    let fix = match is_account_type(&account.address) {
        true => format!(
            "Take the name in the annotation from {}.metadata[0].name, and drop any secret block \
             that lists this token.",
            account.address
        ),
        false => format!("Add {} to depends_on here.", account.block),
    };
    Ok(diagnosis.create_ahead(ahead::account(world, account)?, &fix))
}

/// For an absent account that no resource creates.
fn never_created(
    world: &World<'_>,
    secret: &Step,
    account: &ObjectId,
    diagnosis: Diagnosis,
) -> Option<Proposal> {
    // A release or an operator may create any account.
    let is_opaque = |block: &Address| {
        may_do_anything(block, world.config) || world.objects.instances(block).any(Step::is_custom)
    };
    if world.pending_upstream(&secret.address).any(is_opaque) {
        return None;
    }
    let may_come = world.plan.is_targeted
        || world.objects.on(account).next().is_some()
        || world
            .objects
            .unnamed()
            .any(|other| other.is_kind("ServiceAccount") && other.holds_afterwards())
        || world.config.resources.keys().any(|block| {
            world.plan.is_pending(block)
                && is_opaque(block)
                && !world.objects.graph.depends_on(block, &secret.block)
                && *block != secret.block
        });
    let help = "Create the account first: this plan does not.";
    Some(if may_come { diagnosis.warning(help) } else { diagnosis.blocked(help) })
}

/// The resources that may hold the token's account, though a namespace is not known yet.
fn planned_accounts(world: &World<'_>, secret: &Step, name: &str) -> Result<Vec<Step>, Unread> {
    let homes = |step: &Step| match step.namespace() {
        Some(namespace) => vec![namespace.to_owned()],
        None => home::referenced_namespaces(world, step)
            .iter()
            .filter_map(|namespace| Some(namespace.object.as_ref()?.name.clone()))
            .collect(),
    };
    let namespaces = homes(secret);
    let mut accounts = Vec::new();
    for namespace in &namespaces {
        accounts.extend(
            world
                .custody(&secret.provider, &ObjectId::account(namespace, name))?
                .holders()
                .filter(|it| it.is_planned)
                .cloned(),
        );
    }
    if accounts.is_empty() {
        accounts.extend(
            world
                .objects
                .unnamed()
                .filter(|other| {
                    let may_share_home = || {
                        let theirs = homes(other);
                        theirs.is_empty()
                            || namespaces.is_empty()
                            || theirs.iter().any(|home| namespaces.contains(home))
                    };
                    other.is_kind("ServiceAccount")
                        && other.holds_afterwards()
                        && other.name() == Some(name)
                        && may_share_home()
                })
                .cloned(),
        );
    }
    Ok(accounts)
}
