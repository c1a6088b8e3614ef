//! Reads everything once, then watches what is not ready. Whenever a watch breaks, it starts over.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use preapply_core::ObjectId;
use preapply_core::unstable::{Denied, Live, entry};
use tokio::time::{Instant, sleep_until, timeout_at};

use super::events::{Event, watch};
use super::progress::Progress;
use super::{Missing, NotReady, Wait};
use crate::Error;
use crate::api::{Api, Backoff, Collection, after};
use crate::read::CONCURRENCY;

/// Up to this many namespaces are watched one by one, so that the cluster's size costs nothing.
const FEW: usize = 8;
/// The most namespaces that are watched one by one at a time. Each watch holds a connection.
const FAN_OUT: usize = 32;
/// How often to read what cannot be watched, at the slowest.
const POLL: Duration = Duration::from_secs(1);
/// A watch begins with what the server has cached, which may be out of date. What it says this
/// early is confirmed by a read.
const REPLAY: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Subject {
    Namespace,
    Account,
    Token,
}

/// The widest watch that RBAC has not refused yet.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    Cluster,
    Namespace,
    Nothing,
}

pub(super) struct Waiter<'a> {
    api: &'a Api,
    wait: &'a Wait,
    pending: BTreeMap<String, Progress>,
    reach: HashMap<Subject, Reach>,
}

impl<'a> Waiter<'a> {
    pub(super) fn new(api: &'a Api, wait: &'a Wait, namespaces: Vec<String>) -> Self {
        let pending = namespaces.into_iter().map(|name| (name, Progress::default())).collect();
        // Secrets are never watched across the cluster.
        let reach = [
            (Subject::Namespace, Reach::Cluster),
            (Subject::Account, Reach::Cluster),
            (Subject::Token, Reach::Namespace),
        ];
        Self { api, wait, pending, reach: reach.into() }
    }

    pub(super) async fn run(mut self, deadline: Instant) -> Result<Vec<NotReady>, Error> {
        let (mut backoff, mut announced, mut was_misled) = (Backoff::new(), 0, false);
        loop {
            self.read().await?;
            self.pending.retain(|_, progress| progress.missing(self.wait.with_token).is_some());
            let Some(first) = self.pending.keys().next().filter(|_| Instant::now() < deadline)
            else {
                break;
            };
            if std::mem::replace(&mut announced, self.pending.len()) != self.pending.len() {
                let others = if announced > 1 {
                    format!(" and {} more", announced - 1)
                } else {
                    String::new()
                };
                tracing::info!(
                    "waiting for account {} in namespace {first}{others}",
                    self.wait.account
                );
            }
            let pause = backoff.next();
            let not_before = after(pause).min(deadline);
            let began = Instant::now();
            let looks_ready = self.follow(pause, deadline).await;
            if looks_ready && began.elapsed() > REPLAY {
                return Ok(Vec::new());
            }
            // A lagging cache may say so again and again, and then must not cause a busy loop.
            if !looks_ready || std::mem::replace(&mut was_misled, true) {
                sleep_until(not_before).await;
            }
        }
        let late = self.pending.into_iter().filter_map(|(namespace, progress)| {
            Some(NotReady { namespace, missing: progress.missing(self.wait.with_token)? })
        });
        Ok(late.collect())
    }

    async fn read(&mut self) -> Result<(), Error> {
        let account = |namespace: &str| ObjectId::account(namespace, &self.wait.account);
        let accounts: Vec<ObjectId> = self.pending.keys().map(|name| account(name)).collect();
        let visible = self.pending.iter().filter(|(_, progress)| !progress.namespace_is_hidden);
        let namespaces: Vec<ObjectId> =
            visible.map(|(name, _)| ObjectId::namespace(name)).collect();
        let (mut accounts, mut namespaces) =
            futures::try_join!(self.api.read(&accounts), self.api.read(&namespaces))?;

        for (name, progress) in &mut self.pending {
            progress.account =
                accounts.remove(&account(name)).unwrap_or(Ok(None)).map_err(Error::from)?;
            match namespaces.remove(&ObjectId::namespace(name)) {
                Some(Ok(namespace)) => progress.namespace = namespace,
                _ => progress.namespace_is_hidden = true,
            }
            progress.tokens.clear();
        }
        let api = self.api;
        let tokenless = self
            .pending
            .iter_mut()
            .filter(|(_, progress)| progress.missing(self.wait.with_token) == Some(Missing::Token));
        let reads: Vec<_> =
            tokenless.map(|(name, progress)| read_tokens(api, name, progress)).collect();
        stream::iter(reads).buffer_unordered(CONCURRENCY).try_collect().await
    }

    /// Follows events until it is time to read again. Returns whether that is because all look ready.
    async fn follow(&mut self, pause: Duration, deadline: Instant) -> bool {
        let mut watches = Vec::new();
        let mut until = deadline;
        let mut subjects = vec![Subject::Account];
        subjects.extend(
            self.pending
                .values()
                .any(|progress| !progress.namespace_is_hidden)
                .then_some(Subject::Namespace),
        );
        subjects.extend(self.wait.with_token.then_some(Subject::Token));
        for subject in subjects {
            match self.reach[&subject] {
                Reach::Cluster if self.pending.len() > FEW => {
                    watches.push(self.watch(subject, None))
                }
                Reach::Nothing => until = until.min(after(pause)),
                _ => {
                    watches.extend(
                        self.pending
                            .keys()
                            .take(FAN_OUT)
                            .map(|name| self.watch(subject, Some(name))),
                    );
                    if self.pending.len() > FAN_OUT {
                        until = until.min(after(5 * POLL));
                    }
                }
            }
        }

        let mut lacking: BTreeSet<String> = self.pending.keys().cloned().collect();
        let mut events = stream::select_all(watches).chain(stream::pending());
        while let Ok(Some((subject, reach, event))) = timeout_at(until, events.next()).await {
            let can_go_on = match event {
                Event::Present(live) => self.record(subject, *live, true, &mut lacking),
                Event::Deleted(live) => self.record(subject, *live, false, &mut lacking),
                Event::Forbidden => {
                    self.reach.insert(
                        subject,
                        if reach == Reach::Cluster { Reach::Namespace } else { Reach::Nothing },
                    );
                    false
                }
                Event::Ended => false,
            };
            if !can_go_on || lacking.is_empty() {
                return can_go_on;
            }
        }
        false
    }

    fn watch(
        &self,
        subject: Subject,
        namespace: Option<&str>,
    ) -> BoxStream<'a, (Subject, Reach, Event)> {
        let request = match subject {
            Subject::Namespace => namespace
                .into_iter()
                .fold(Collection::core("namespaces", None).watch(), |request, name| {
                    request.named(name)
                }),
            Subject::Account => {
                Collection::core("serviceaccounts", namespace).watch().named(&self.wait.account)
            }
            Subject::Token => Collection::core("secrets", namespace).watch().only_tokens(),
        };
        let reach = if namespace.is_some() { Reach::Namespace } else { Reach::Cluster };
        watch(self.api, request).map(move |event| (subject, reach, event)).boxed()
    }

    /// Returns false if what is known can no longer be trusted.
    fn record(
        &mut self,
        subject: Subject,
        live: Live,
        is_present: bool,
        lacking: &mut BTreeSet<String>,
    ) -> bool {
        let name = live.metadata.namespace.clone().unwrap_or_else(|| live.metadata.name.clone());
        let Some(progress) = self.pending.get_mut(&name) else { return true };
        match subject {
            // The account on record may be the old namespace's.
            Subject::Namespace
                if !is_present
                    || progress
                        .namespace
                        .as_ref()
                        .is_some_and(|old| old.metadata.uid != live.metadata.uid) =>
            {
                return false;
            }
            Subject::Namespace => progress.namespace = Some(live),
            Subject::Account => progress.account = is_present.then_some(live),
            Subject::Token => {
                progress.tokens.retain(|token| token.metadata.name != live.metadata.name);
                progress.tokens.extend(is_present.then_some(live));
            }
        }
        if progress.missing(self.wait.with_token).is_none() {
            lacking.remove(&name);
        }
        true
    }
}

/// Reads the tokens that the account lists, and the one that preapply would make. If none will
/// do, lists the namespace's.
async fn read_tokens(api: &Api, namespace: &str, progress: &mut Progress) -> Result<(), Error> {
    let own = progress.account.as_ref().map(entry::token_name);
    let listed = progress.account.iter().flat_map(|account| &account.secrets).chain(&own);
    let listed: Vec<ObjectId> =
        listed.map(|name| ObjectId::new("v1", "Secret", Some(namespace), name)).collect();
    let answers = api.read(&listed).await?;
    let denied: Option<Denied> = answers.values().find_map(|answer| answer.as_ref().err().cloned());
    progress.tokens = answers.into_values().flatten().flatten().collect();
    if progress.missing(true).is_none() {
        return Ok(());
    }
    match (api.tokens(namespace).await?, denied) {
        (Ok(tokens), _) => progress.tokens = tokens,
        (Err(_), Some(denied)) => return Err(denied.into()),
        // It is there, and only has to be filled in.
        (Err(_), None)
            if progress.tokens.iter().any(|token| Some(&token.metadata.name) == own.as_ref()) => {}
        // Before 1.24 the token will be listed, so `get` is enough. After, only a list finds it.
        (Err(denied), None) if api.version().await?.minor >= 24 => return Err(denied.into()),
        (Err(_), None) => {}
    }
    Ok(())
}
