//! What is known of one namespace.

use preapply_core::unstable::Live;

use super::Missing;

#[derive(Default)]
pub(super) struct Progress {
    /// `None` while the namespace is absent, or may not be read.
    pub(super) namespace: Option<Live>,
    pub(super) namespace_is_hidden: bool,
    pub(super) account: Option<Live>,
    pub(super) tokens: Vec<Live>,
}

impl Progress {
    pub(super) fn missing(&self, with_token: bool) -> Option<Missing> {
        match &self.namespace {
            None if !self.namespace_is_hidden => return Some(Missing::Namespace),
            Some(namespace) if namespace.is_terminating() => return Some(Missing::Active),
            _ => {}
        }
        let Some(account) = self.account.as_ref().filter(|account| !account.is_terminating())
        else {
            return Some(Missing::Account);
        };
        let has_token =
            self.tokens.iter().any(|token| token.is_token_of(account) && token.is_usable_token());
        (with_token && !has_token).then_some(Missing::Token)
    }
}
