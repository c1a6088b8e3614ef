//! Service accounts, and the Secrets that hold their tokens.

use preapply_core::Address;
use preapply_core::unstable::{Step, TOKEN_ACCOUNT_NAME, TOKEN_TYPE};
use preapply_providers::unstable::provider_of;

use super::World;

/// Whether the type at `address` stands for an account, and keeps the name of its token.
pub(crate) fn is_account_type(address: &Address) -> bool {
    let resource_type = address.resource_type();
    provider_of(resource_type)
        .and_then(|it| it.account_site(resource_type))
        .is_some_and(|site| site.path.is_empty())
}

impl<'a> World<'a> {
    /// The planned steps after which a resource of such a type holds an account.
    pub(crate) fn accounts(&self) -> impl Iterator<Item = &'a Step> + use<'a> {
        self.objects.planned().filter(|step| {
            step.is_kind("ServiceAccount")
                && step.holds_afterwards()
                && is_account_type(&step.address)
        })
    }

    /// The name of the account, if the object of `step` is a token Secret.
    pub(crate) fn token_account(&self, step: &Step) -> Option<String> {
        let secret =
            (step.is_kind("Secret") && step.holds_afterwards()).then(|| self.content(step))?;
        let account = secret["metadata"]["annotations"][TOKEN_ACCOUNT_NAME].as_str();
        account.filter(|_| secret["type"] == TOKEN_TYPE).map(Into::into)
    }
}
