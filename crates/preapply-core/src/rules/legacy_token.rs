//! `legacy-token`: Kubernetes invalidates and deletes tokens that an account lists in `secrets`.

use std::collections::BTreeSet;

use super::Logic;
use crate::facts::World;
use crate::model::{ObjectId, Optional, Rule, listing};
use crate::providers::Change;
use crate::remedies::Examined;

pub(super) const LOGIC: Logic = Logic::new(check);

fn check(world: &World<'_>) -> Vec<Examined> {
    let accounts = world.changes.managed().filter(|change| change.resource_type.is_account());
    accounts.map(|change| examine(world, change)).collect()
}

fn examine(world: &World<'_>, change: &Change) -> Examined {
    let Some(object) = &change.object else { return Ok(None) };
    let stored = change.step.after["default_secret_name"].as_str().filter(|name| !name.is_empty());
    let configured = change.listed("secret");
    // The apply unlists any other token.
    if (stored.is_none() && configured.is_empty())
        || world.cluster(&change.provider)?.generates_tokens()
    {
        return Ok(None);
    }
    let account = world.live(&change.provider, object).if_allowed()?.flatten();
    let names: BTreeSet<&str> = configured.iter().copied().chain(stored).collect();
    let secrets: Vec<ObjectId> = names.iter().map(|name| object.sibling("Secret", name)).collect();
    world.prefetch(&change.provider, &secrets)?;

    let (mut listed, mut invalid) = (Vec::new(), Vec::new());
    for secret in &secrets {
        let name = secret.name.as_str();
        let live = world.live(&change.provider, secret).if_allowed()?.flatten();
        let token = live.filter(|live| account.is_some_and(|account| live.is_token_of(account)));
        let is_planned =
            world.declarers(secret).any(|planned| planned.token_account() == Some(&object.name));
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
    Ok(Some(
        world.diagnose(Rule::LegacyToken, &change.address, Some(object), message).warning(help),
    ))
}
