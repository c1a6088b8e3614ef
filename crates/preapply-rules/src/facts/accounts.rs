//! Service accounts, and the Secrets that hold their tokens.

use preapply_core::Address;
use preapply_core::unstable::{Step, TOKEN_ACCOUNT_NAME, TOKEN_TYPE};
use preapply_picture::unstable::World;
use preapply_providers::unstable::provider_of;

/// Whether the type at `address` stands for an account, and keeps the name of its token.
pub(crate) fn is_account_type(address: &Address) -> bool {
    let resource_type = address.resource_type();
    provider_of(resource_type)
        .and_then(|it| it.accounts()?.account_site(resource_type))
        .is_some_and(|site| site.path.is_empty())
}

/// The planned steps after which a resource of such a type holds an account.
pub(crate) fn accounts<'a>(world: &World<'a>) -> impl Iterator<Item = &'a Step> + use<'a> {
    world.objects.planned().filter(|step| {
        step.is_kind("ServiceAccount") && step.holds_afterwards() && is_account_type(&step.address)
    })
}

/// The name of the account, if the object of `step` is a token Secret.
pub(crate) fn token_account(world: &World<'_>, step: &Step) -> Option<String> {
    let secret =
        (step.is_kind("Secret") && step.holds_afterwards()).then(|| world.content(step))?;
    let account = secret["metadata"]["annotations"][TOKEN_ACCOUNT_NAME].as_str();
    account.filter(|_| secret["type"] == TOKEN_TYPE).map(Into::into)
}
