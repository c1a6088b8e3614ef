//! Answers the rules' questions from the clusters, connecting only when one is asked.

use std::collections::{BTreeMap, BTreeSet};

use preapply_core::ObjectId;
use preapply_core::unstable::{
    Cluster, Ignored, Proposal, ProviderRef, Query, Snapshot, Undecided, Unknown, World, decide,
};
use preapply_kube::Error::{Settings, Unauthorized, Unavailable};
use preapply_kube::unstable::{Api, Connection, Environment};

use super::{Contexts, Source};
use crate::error::Stop;
use crate::{Error, Options};

pub(crate) struct Clusters<'a> {
    options: &'a Options,
    contexts: Contexts,
    connections: BTreeMap<ProviderRef, Connection>,
    snapshot: Snapshot,
}

impl<'a> Clusters<'a> {
    pub(crate) fn new(options: &'a Options, contexts: Contexts) -> Self {
        Self { options, contexts, connections: BTreeMap::new(), snapshot: Snapshot::new() }
    }

    /// Runs the rules on `world`, with a snapshot that grows until they have all they need.
    pub(crate) async fn decide(
        &mut self,
        world: World<'_>,
        source: Source<'_>,
    ) -> Result<Vec<Proposal>, Stop> {
        loop {
            let needs = match decide(&World { snapshot: &self.snapshot, ..world }) {
                Ok(proposals) => return Ok(proposals),
                Err(Undecided::Denied(denied)) => return Err(Error::Cluster(denied.into()).into()),
                Err(Undecided::Needs(needs)) => needs,
            };
            for (provider, queries) in needs {
                self.answer(&provider, queries, source).await?;
            }
        }
    }

    /// What was read may no longer hold.
    pub(crate) fn forget_objects(&mut self) {
        for cluster in self.snapshot.values_mut().flatten() {
            cluster.objects.clear();
            cluster.tokens.clear();
        }
    }

    /// Runs `work` on the cluster of `provider`. A token can expire during a long plan, so after
    /// a 401 the connection is worked out anew, once.
    pub(crate) async fn call<T, F>(
        &mut self,
        provider: &ProviderRef,
        source: Source<'_>,
        work: impl Fn(Api) -> F,
    ) -> Result<T, Stop>
    where
        F: Future<Output = Result<T, preapply_kube::Error>>,
    {
        let interrupt = &self.options.interrupt;
        let mut result =
            interrupt.guard(work(self.connection(provider, source).await?.api.clone())).await?;
        if matches!(result, Err(Unauthorized { .. })) {
            tracing::info!("the credentials were rejected; getting them again");
            self.connections.remove(provider);
            result =
                interrupt.guard(work(self.connection(provider, source).await?.api.clone())).await?;
        }
        Ok(result.map_err(Error::Cluster)?)
    }

    pub(super) async fn connection(
        &mut self,
        provider: &ProviderRef,
        source: Source<'_>,
    ) -> Result<&Connection, Stop> {
        if !self.connections.contains_key(provider) {
            // If it has become unknown, there is still no connection.
            let _ = self.connect(provider, source).await?;
        }
        let unknown = || {
            Error::Input(format!(
                "the connection of provider {provider} is not known; pass --kubeconfig"
            ))
        };
        Ok(self.connections.get(provider).ok_or_else(unknown)?)
    }

    /// Returns what the block ignores, or why it leads to no cluster.
    async fn connect(
        &mut self,
        provider: &ProviderRef,
        source: Source<'_>,
    ) -> Result<Result<Ignored, Unknown>, Stop> {
        let Options { dir, timeout, interrupt, .. } = self.options;
        let environment =
            Environment::current(&std::path::absolute(dir).map_err(Error::io("use", dir))?);
        let (settings, ignored) =
            match self.contexts.resolve(provider, self.options, source, &environment).await? {
                Ok(resolved) => resolved,
                Err(unknown) => return Ok(Err(unknown)),
            };
        let connection =
            interrupt.guard(Connection::open(&settings, &environment, *timeout)).await?;
        self.connections.insert(provider.clone(), connection.map_err(Error::Cluster)?);
        Ok(Ok(ignored))
    }

    async fn identify(
        &mut self,
        provider: &ProviderRef,
        source: Source<'_>,
    ) -> Result<Result<Cluster, Unknown>, Stop> {
        let ignored = match self.connect(provider, source).await? {
            Ok(ignored) => ignored,
            Err(unknown) => return Ok(Err(unknown)),
        };
        let ask = |api: Api| async move { Ok((api.server().to_owned(), api.version().await?)) };
        let (server, version) = self.call(provider, source, ask).await?;
        Ok(Ok(Cluster::new(server, version, ignored)))
    }

    async fn answer(
        &mut self,
        provider: &ProviderRef,
        queries: BTreeSet<Query>,
        source: Source<'_>,
    ) -> Result<(), Stop> {
        if !self.snapshot.contains_key(provider) {
            let cluster = match self.identify(provider, source).await {
                Err(Stop::Failed(Error::Cluster(error @ (Settings(_) | Unavailable { .. }))))
                    if source.is_yet_to_come(provider) =>
                {
                    tracing::info!("taking the cluster to come with this apply: {error}");
                    Err(Unknown::UntilApply)
                }
                cluster => cluster?,
            };
            // Until now the rules could ask for nothing but the cluster itself.
            self.snapshot.insert(provider.clone(), cluster);
            return Ok(());
        }

        let (mut objects, mut namespaces) = (Vec::<ObjectId>::new(), Vec::new());
        for query in queries {
            match query {
                Query::Object(object) => objects.push(object),
                Query::Tokens(namespace) => namespaces.push(namespace),
                Query::Cluster => {}
            }
        }
        let (objects, namespaces) = (&objects, &namespaces);
        let read = |api: Api| async move {
            let mut tokens = Vec::new();
            for namespace in namespaces {
                tokens.push((namespace.clone(), api.tokens(namespace).await?));
            }
            Ok((api.read(objects).await?, tokens))
        };
        let (objects, tokens) = self.call(provider, source, read).await?;
        if let Some(Ok(cluster)) = self.snapshot.get_mut(provider) {
            cluster.objects.extend(objects);
            cluster.tokens.extend(tokens);
        }
        Ok(())
    }
}
