//! `legacy-token`: Kubernetes invalidates and deletes tokens that an account lists in `secrets`.

use std::collections::BTreeSet;

use preapply_core::unstable::{Step, listing};
use preapply_core::{ObjectId, Rule};
use preapply_picture::unstable::{Optional, World};
use preapply_providers::unstable::kubernetes::listed_names;

use super::Logic;
use crate::facts::accounts::{accounts, token_account};
use crate::remedies::{Diagnose, Examined};

pub(super) const LOGIC: Logic = Logic::new(check);

fn check(world: &World<'_>) -> Vec<Examined> {
    accounts(world).map(|step| examine(world, step)).collect()
}

fn examine(world: &World<'_>, step: &Step) -> Examined {
    let Some(object) = &step.object else { return Ok(None) };
    let stored = step.change.after["default_secret_name"].as_str().filter(|name| !name.is_empty());
    let configured = listed_names(step, "secret");
    // The apply unlists any other token.
    if (stored.is_none() && configured.is_empty())
        || world.cluster(&step.provider)?.generates_tokens()
    {
        return Ok(None);
    }
    let account = world.live(&step.provider, object).if_allowed()?.flatten();
    let names: BTreeSet<&str> = configured.iter().copied().chain(stored).collect();
    let secrets: Vec<ObjectId> = names.iter().map(|name| object.sibling("Secret", name)).collect();
    world.prefetch(&step.provider, &secrets)?;

    let (mut listed, mut invalid) = (Vec::new(), Vec::new());
    for secret in &secrets {
        let name = secret.name.as_str();
        let live = world.live(&step.provider, secret).if_allowed()?.flatten();
        let token = live.filter(|live| account.is_some_and(|account| live.is_token_of(account)));
        let is_planned = world
            .objects
            .on(secret)
            .any(|planned| token_account(world, planned).as_ref() == Some(&object.name));
        let is_listed = configured.contains(&name)
            || account.is_some_and(|account| account.secrets.contains(&secret.name));
        match token.and_then(|token| token.invalid_since()) {
            Some(date) => invalid.push(format!("{name} (since {date})")),
            None if is_listed && (token.is_some() || is_planned) => listed.push(name),
            None => {}
        }
    }
    let message = if !invalid.is_empty() {
        format!("Kubernetes has marked token {} invalid, and will delete it.", listing(invalid))
    } else if !listed.is_empty() {
        format!(
            "The account lists token {} in secrets. Kubernetes 1.29+ invalidates such a token \
             after a year unused.",
            listing(listed)
        )
    } else {
        return Ok(None);
    };
    let help = "Use a token Secret that no secret block lists, or short-lived tokens.";
    Ok(Some(world.diagnose(Rule::LegacyToken, &step.address, Some(object), message).warning(help)))
}
