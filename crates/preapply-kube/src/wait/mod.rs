//! Waiting for namespaces and their accounts.

mod deletion;
mod events;
mod progress;
mod tokens;
mod waiter;

use std::fmt;
use std::time::Duration;

use kube::core::params::ListParams;
use tokio::time::{Instant, sleep};

use crate::Error;
use crate::api::{Api, Backoff, Collection, after};

/// Which namespaces to wait for, and what must be in them.
#[derive(Clone, Debug)]
#[must_use]
pub struct Wait {
    scope: Scope,
    account: String,
    with_token: bool,
}

#[derive(Clone, Debug)]
enum Scope {
    Names(Vec<String>),
    Selector(String),
}

/// A namespace that was not ready at the deadline.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NotReady {
    /// Its name; empty for [`Missing::Match`].
    pub namespace: String,
    /// The first thing that it lacks.
    pub missing: Missing,
}

/// What a namespace lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Missing {
    /// No namespace matches the selector.
    Match,
    /// It does not exist.
    Namespace,
    /// It is being deleted.
    Active,
    /// It has no account of that name.
    Account,
    /// The account has no token Secret.
    Token,
}

impl Wait {
    /// Waits for these namespaces, which need not exist yet.
    pub fn namespaces(names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::new(Scope::Names(names.into_iter().map(Into::into).collect()))
    }

    /// Waits until a label selector matches, and then for the Active namespaces that it matches.
    pub fn selector(selector: impl Into<String>) -> Self {
        Self::new(Scope::Selector(selector.into()))
    }

    /// Waits for every namespace that is Active now.
    pub fn all() -> Self {
        Self::selector("")
    }

    /// Waits for this account, and not for `default`.
    pub fn account(self, name: impl Into<String>) -> Self {
        Self { account: name.into(), ..self }
    }

    /// Whether to wait for a token Secret too. From Kubernetes 1.24, someone must create one.
    pub fn with_token(self, with_token: bool) -> Self {
        Self { with_token, ..self }
    }

    /// Returns once all are ready, or after `timeout` with those that are not.
    ///
    /// It watches where RBAC allows, and needs no more than `get` on the one account name. A caller
    /// who may not read namespaces is not told that one is being deleted.
    pub async fn run(
        &self,
        client: &kube::Client,
        timeout: Duration,
    ) -> Result<Vec<NotReady>, Error> {
        self.run_on(&Api::new(client.clone(), "the API server".into(), timeout), timeout).await
    }

    #[doc(hidden)]
    pub async fn run_on(&self, api: &Api, timeout: Duration) -> Result<Vec<NotReady>, Error> {
        let deadline = after(timeout);
        let api = api.until(deadline);
        validate(&self.account, true)?;
        let names = match &self.scope {
            Scope::Names(names) => names
                .iter()
                .map(|name| validate(name, false).map(|()| name.clone()))
                .collect::<Result<_, _>>()?,
            Scope::Selector(selector) => match select(&api, selector, deadline).await? {
                Some(names) => names,
                None => {
                    return Ok(vec![NotReady {
                        namespace: String::new(),
                        missing: Missing::Match,
                    }]);
                }
            },
        };
        waiter::Waiter::new(&api, self, names).run(deadline).await
    }

    fn new(scope: Scope) -> Self {
        Self { scope, account: "default".into(), with_token: false }
    }
}

impl fmt::Display for Missing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Match => "no Active namespace matches",
            Self::Namespace => "the namespace does not exist",
            Self::Active => "the namespace is Terminating",
            Self::Account => "the account does not exist",
            Self::Token => "the account has no token Secret",
        })
    }
}

/// The Active namespaces that match, as soon as there is one.
async fn select(
    api: &Api,
    selector: &str,
    deadline: Instant,
) -> Result<Option<Vec<String>>, Error> {
    let mut backoff = Backoff::new();
    loop {
        let selection = ListParams::default().labels(selector);
        let namespaces = api
            .list::<preapply_core::unstable::Live>(
                &Collection::core("namespaces", None),
                &selection,
                usize::MAX,
            )
            .await?
            .items;
        let active = namespaces.into_iter().filter(|namespace| !namespace.is_terminating());
        let names: Vec<String> = active.map(|namespace| namespace.metadata.name).collect();
        if !names.is_empty() || Instant::now() >= deadline {
            return Ok(Some(names).filter(|names| !names.is_empty()));
        }
        sleep(backoff.next().min(deadline - Instant::now())).await;
    }
}

/// A name that can never exist would otherwise be waited for until the deadline.
fn validate(name: &str, allow_dots: bool) -> Result<(), Error> {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_valid = name.starts_with(is_plain)
        && name.ends_with(is_plain)
        && name.len() <= if allow_dots { 253 } else { 63 }
        && name.chars().all(|c| is_plain(c) || c == '-' || (c == '.' && allow_dots));
    if is_valid { Ok(()) } else { Err(Error::InvalidName(name.into())) }
}
