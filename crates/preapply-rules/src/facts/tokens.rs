//! Picks the token that an account's `default_secret_name` should name.

use preapply_core::unstable::{Live, ProviderRef, listing, token_name};
use preapply_core::{Address, ObjectId};
use preapply_picture::unstable::{Optional, Unread, World};
use preapply_providers::unstable::kubernetes::listed_names;

/// The best token, and those that were as good.
#[derive(Default)]
pub(crate) struct Choice {
    /// Empty if the account has no token.
    pub(crate) name: String,
    rivals: Vec<String>,
}

/// An account, and the resource that holds it.
#[derive(Clone, Copy)]
pub(crate) struct Account<'a> {
    pub(crate) address: &'a Address,
    pub(crate) provider: &'a ProviderRef,
    pub(crate) id: &'a ObjectId,
    pub(crate) live: &'a Live,
}

impl Choice {
    /// A sentence for the user, if the choice could have gone another way.
    pub(crate) fn caveat(&self) -> Option<String> {
        (!self.rivals.is_empty()).then(|| {
            format!(
                "Token {} is chosen over {}, by name alone; to choose otherwise, delete the \
                 Secret that you do not want.",
                self.name,
                listing(&self.rivals)
            )
        })
    }
}

/// Prefers the `stored` token if it is valid, then one that Kubernetes generated.
pub(crate) fn choose(
    world: &World<'_>,
    account: Account<'_>,
    stored: &str,
) -> Result<Choice, Unread> {
    let Account { address, provider, id, live } = account;
    // The provider hides the default token from `secret`, so one that is configured there
    // would show as a difference for ever.
    let configured =
        world.objects.step(address).map(|step| listed_names(step, "secret")).unwrap_or_default();
    let listed = live.secrets.iter().map(String::as_str).filter(|name| !configured.contains(name));
    let names = listed.chain([stored]).filter(|name| !name.is_empty());
    let secrets: Vec<ObjectId> = names.map(|name| id.sibling("Secret", name)).collect();
    world.prefetch(provider, &secrets)?;

    let mut tokens = Vec::new();
    for secret in &secrets {
        tokens.extend(world.live(provider, secret)?.filter(|secret| secret.is_token_of(live)));
    }
    if tokens.is_empty() && is_read(world, address) {
        // Someone needs a token, so one that the account does not list will do.
        let own = id.sibling("Secret", &token_name(live));
        let namespace = id.namespace.as_deref().unwrap_or_default();
        match world.tokens_in(provider, namespace).if_allowed()? {
            Some(all) => tokens.extend(all),
            None => tokens.extend(world.live(provider, &own).if_allowed()?.flatten()),
        }
        tokens.retain(|token| {
            token.is_token_of(live) && !configured.contains(&token.metadata.name.as_str())
        });
    }

    let generated_prefix = format!("{}-token-", id.name);
    let rank = |token: &Live| {
        let name = &token.metadata.name;
        let is_generated =
            name.strip_prefix(&generated_prefix).is_some_and(|suffix| suffix.len() == 5);
        (token.invalid_since().is_none(), name == stored, is_generated)
    };
    let best = tokens.iter().map(|token| rank(token)).max();
    let equals = tokens.iter().filter(|token| Some(rank(token)) == best);
    let mut names: std::collections::BTreeSet<String> =
        equals.map(|token| token.metadata.name.clone()).collect();
    Ok(Choice { name: names.pop_first().unwrap_or_default(), rivals: names.into_iter().collect() })
}

/// Whether the configuration reads the account's `default_secret_name`.
pub(crate) fn is_read(world: &World<'_>, address: &Address) -> bool {
    world.config.resource(address).is_some_and(|block| {
        let readers = &block.secret_name_readers;
        block.secret_name_read_at.is_some()
            && (readers.is_empty()
                || !readers.iter().all(|reader| world.plan.is_turned_off(reader)))
    })
}
