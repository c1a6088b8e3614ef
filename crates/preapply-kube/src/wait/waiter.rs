//! Reads everything once, then watches what is not ready. Whenever a watch breaks, it starts over.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use preapply_core::ObjectId;
use preapply_core::unstable::Live;
use tokio::time::{Instant, sleep_until, timeout_at};

use super::events::{Event, watch};
use super::progress::Progress;
use super::tokens::read_tokens;
use super::{Missing, NotReady, Wait};
use crate::Error;
use crate::api::{Api, Backoff, Collection, after, named, only_tokens};
use crate::read::CONCURRENCY;

/// Up to this many namespaces are watched one by one, so that the cluster's size costs nothing.
const FEW: usize = 8;
/// The most namespaces that are watched one by one at a time. Each watch holds a connection.
const FAN_OUT: usize = 32;
/// How often to read what cannot be watched, at the slowest.
const POLL: Duration = Duration::from_secs(1);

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
        let (mut backoff, mut announced) = (Backoff::new(), 0);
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
            if self.follow(pause, deadline).await? {
                return Ok(Vec::new());
            }
            sleep_until(not_before).await;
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

    /// Follows events until it is time to read again. Returns true, instead, once all are ready.
    async fn follow(&mut self, pause: Duration, deadline: Instant) -> Result<bool, Error> {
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
        while let Ok(Some((subject, scope, event))) = timeout_at(until, events.next()).await {
            let can_go_on = match event {
                Event::Listed(all) => self.replace(subject, scope.as_deref(), all, &mut lacking),
                Event::Present(live) => self.record(subject, *live, true, &mut lacking),
                Event::Deleted(live) => self.record(subject, *live, false, &mut lacking),
                Event::Forbidden => {
                    let narrower = if scope.is_none() { Reach::Namespace } else { Reach::Nothing };
                    self.reach.insert(subject, narrower);
                    false
                }
                Event::Ended => false,
                Event::Failed(error) => return Err(error),
            };
            if !can_go_on || lacking.is_empty() {
                return Ok(can_go_on);
            }
        }
        Ok(false)
    }

    /// Each event comes with the one namespace that is watched, if it is not all of them.
    fn watch(
        &self,
        subject: Subject,
        namespace: Option<&str>,
    ) -> BoxStream<'a, (Subject, Option<String>, Event)> {
        let (collection, selection) = match subject {
            Subject::Namespace => {
                (Collection::core("namespaces", None), namespace.map(named).unwrap_or_default())
            }
            Subject::Account => {
                (Collection::core("serviceaccounts", namespace), named(&self.wait.account))
            }
            Subject::Token => (Collection::core("secrets", namespace), only_tokens()),
        };
        let scope = namespace.map(str::to_owned);
        watch(self.api, collection, selection)
            .map(move |event| (subject, scope.clone(), event))
            .boxed()
    }

    /// Records a list, and that what it lacks is gone. Returns as `record` does.
    fn replace(
        &mut self,
        subject: Subject,
        scope: Option<&str>,
        all: Vec<Live>,
        lacking: &mut BTreeSet<String>,
    ) -> bool {
        let uids: BTreeSet<&str> = all.iter().map(|live| live.metadata.uid.as_str()).collect();
        let covered = self.pending.iter().filter(|(name, _)| scope.is_none_or(|it| it == *name));
        let known = covered.flat_map(|(_, progress)| match subject {
            Subject::Namespace => progress.namespace.as_slice(),
            Subject::Account => progress.account.as_slice(),
            Subject::Token => &progress.tokens,
        });
        let gone: Vec<Live> =
            known.filter(|live| !uids.contains(live.metadata.uid.as_str())).cloned().collect();
        gone.into_iter().all(|live| self.record(subject, live, false, lacking))
            && all.into_iter().all(|live| self.record(subject, live, true, lacking))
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
