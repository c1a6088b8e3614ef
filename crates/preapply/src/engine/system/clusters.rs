//! The real clusters. Each is connected to only when a rule asks about it, or the plan writes to it.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use preapply_core::unstable::{
    Cluster, Config, Denied, History, Inventory, Live, NewEntry, Provider, ProviderRef, Scope,
    Served, Trial, Unknown, Write,
};
use preapply_core::{Address, Finding, ObjectId};
use preapply_gate::unstable::Upstream;
use preapply_kube::Error::{Settings, Unauthorized, Unavailable};
use preapply_kube::Wait;
use preapply_kube::unstable::{Api, Creation};
use preapply_tfstate::Entry;
use serde_json::Value;
use tokio::sync::Mutex;
use tracing::instrument::WithSubscriber;
use tracing::subscriber::NoSubscriber;

use super::link::{Dialler, Inputs, Link};
use super::trials::{Importer, Launch, Server, leaves, try_all, try_releases};
use super::{Contexts, RootModule, not_ready};
use crate::engine::ports::{Accounts, Answer};
use crate::engine::{Clusters, Observation, Secrets, Terraform};
use crate::error::Stop;
use crate::{Error, Options};

pub(crate) struct Connections<'a> {
    dialler: Dialler<'a>,
    links: Mutex<BTreeMap<ProviderRef, Arc<Link>>>,
    /// The helm and kubectl blocks that led nowhere, each over the state of one serial.
    dead_ends: Mutex<BTreeMap<(ProviderRef, u64), Unknown>>,
    importers: Mutex<BTreeMap<ProviderRef, Importer>>,
    secrets: &'a Secrets,
}

impl<'a> Connections<'a> {
    /// With no `module`, every provider block counts as empty.
    pub(crate) fn new(
        options: &'a Options,
        module: Option<&'a RootModule>,
        secrets: &'a Secrets,
    ) -> Result<Self, Error> {
        let config: Arc<Config> = module.map(Terraform::config).unwrap_or_default();
        let contexts = Contexts::new(&options.contexts, &config)?;
        Ok(Self {
            dialler: Dialler { options, contexts, module },
            links: Mutex::default(),
            dead_ends: Mutex::default(),
            importers: Mutex::default(),
            secrets,
        })
    }

    /// Runs `work` on the cluster of `provider`. A token in a provider block can expire during a
    /// long plan, so after a 401 the block is evaluated anew, once.
    async fn call<T, F>(&self, provider: &ProviderRef, work: impl Fn(Api) -> F) -> Result<T, Stop>
    where
        F: Future<Output = Result<T, preapply_kube::Error>>,
    {
        let link = self.link(provider).await?;
        let mut result = self.quietly(work(link.connection.api.clone())).await?;
        if matches!(result, Err(Unauthorized { .. })) {
            let link = self.redial(provider, &link).await?;
            result = self.quietly(work(link.connection.api.clone())).await?;
        }
        Ok(result.map_err(Error::Cluster)?)
    }

    /// The client's log names objects, so it is off while any name is sensitive.
    async fn quietly<T>(&self, work: impl Future<Output = T>) -> Result<T, Error> {
        let interrupt = &self.dialler.options.interrupt;
        if self.secrets.is_empty() {
            interrupt.guard(work).await
        } else {
            interrupt.guard(work.with_subscriber(NoSubscriber::new())).await
        }
    }

    async fn link(&self, provider: &ProviderRef) -> Result<Arc<Link>, Error> {
        self.links.lock().await.get(provider).cloned().ok_or_else(|| unknown(provider))
    }

    async fn redial(&self, provider: &ProviderRef, stale: &Arc<Link>) -> Result<Arc<Link>, Stop> {
        let mut links = self.links.lock().await;
        let link = links.entry(provider.clone()).or_insert_with(|| stale.clone());
        // Requests that fail together log in once.
        if Arc::ptr_eq(link, stale) {
            tracing::info!("the credentials were rejected; getting them again");
            let fresh = self.dialler.dial(provider, stale.inputs.clone(), None).await?;
            *link = Arc::new(fresh.map_err(|_| unknown(provider))?);
        }
        Ok(link.clone())
    }

    /// A way to the cluster that changes nothing, with credentials that have just been accepted.
    async fn upstream(&self, provider: &ProviderRef, launch: &Launch) -> Result<Upstream, Stop> {
        let accepted = |api: Api| async move { api.version().await.map(|_| api.client()) };
        Ok(Upstream::new(self.call(provider, accepted).await?, launch.patience))
    }

    fn launch(&self, provider: &ProviderRef) -> Result<Launch, Error> {
        let Dialler { module, options, .. } = &self.dialler;
        let module = module.ok_or_else(|| Error::Input("this needs a root module".into()))?;
        Ok(Launch::new(&module.binary, provider.provider, options.timeout))
    }

    /// Puts `writes` to the server as dry runs.
    async fn ask(
        &self,
        provider: &ProviderRef,
        seen: &Observation,
        writes: &[Write],
    ) -> Result<Vec<Trial>, Stop> {
        let launch = &self.launch(provider)?;
        let server = Server::new(self.upstream(provider, launch).await?);
        let interrupt = &self.dialler.options.interrupt;
        if let Some(status) = interrupt.guard(server.refuses_everything()).await? {
            let link = self.link(provider).await?;
            return Err(Error::Cluster(Settings(format!(
                "{} answers {status} even for /api, so it is not the API server that the apply \
                 needs; check the provider's host and credentials",
                link.connection.api.server()
            )))
            .into());
        }
        let link = self.link(provider).await?;
        let mut trials = match (provider.provider, link.driver()) {
            (Provider::Helm, None) => {
                vec![Trial::not("its storage driver writes outside the cluster"); writes.len()]
            }
            (Provider::Helm, Some(driver)) => {
                let launch = &launch.for_charts(&link.arguments, driver);
                let tried = try_releases(&server, launch, &seen.config, driver, writes);
                let mut trials = interrupt.guard(tried).await?;
                for (write, trial) in writes.iter().zip(&mut trials) {
                    self.hide_kept_values(write, trial).await?;
                }
                trials
            }
            _ => interrupt.guard(try_all(&server, launch, &seen.config, writes)).await?,
        };
        if server.has_faltered() {
            self.call(provider, |api| async move { api.version().await }).await?;
        }
        if launch.marks_no_variables {
            for trial in &mut trials {
                trial.secrets.extend(seen.plan.variables.values().cloned());
            }
        }
        Ok(trials)
    }

    /// An upgrade can keep values that only the release's record has, and a refusal can quote them.
    async fn hide_kept_values(&self, write: &Write, trial: &mut Trial) -> Result<(), Stop> {
        let has_refusal = trial.chart.as_ref().is_some_and(|chart| {
            chart.failure.is_some() || chart.writes.iter().any(|it| !it.reply.is_success())
        });
        if let Some(release) = write.object.as_ref().filter(|_| has_refusal)
            && let Ok(History::Latest(latest)) = self.history(&write.provider, release).await?
        {
            // Of those that the configuration gives, the plan says which are sensitive.
            let planned = write.configured_values();
            let is_kept = |value: &Value| !planned.contains(value.to_string().trim_matches('"'));
            trial.secrets.extend(leaves(latest.values.into()).into_iter().filter(is_kept));
        }
        Ok(())
    }

    /// Whether the block names a cluster, or a kubeconfig, that this apply may be what creates.
    fn is_yet_to_come(&self, provider: &ProviderRef, seen: &Observation) -> bool {
        let is_pending = |block: &Address| !block.is_data() && seen.plan.is_pending(block);
        let sources = self.dialler.module.map(|module| module.configuration().sources_of(provider));
        !seen.stored.has_objects(provider) && sources.iter().flatten().any(is_pending)
    }
}

impl Clusters for Connections<'_> {
    async fn identify(
        &self,
        provider: &ProviderRef,
        seen: &Observation,
    ) -> Result<Result<Cluster, Unknown>, Stop> {
        let mut links = self.links.lock().await;
        if let Some(link) = links.get(provider) {
            return Ok(Ok(link.cluster()));
        } else if !seen.config.unread.is_empty() {
            return Ok(Err(Unknown::Unread));
        }
        let key = (provider.clone(), seen.state.serial());
        if let Some(why) = self.dead_ends.lock().await.get(&key) {
            return Ok(Err(*why));
        }
        let inputs =
            Arc::new(Inputs { variables: seen.plan.variables.clone(), state: seen.state.clone() });
        let twin =
            links.get(&ProviderRef { for_manifests: !provider.for_manifests, ..provider.clone() });
        let mut dialled = self.dialler.dial(provider, inputs.clone(), twin.map(Arc::as_ref)).await;
        if matches!(dialled, Err(Stop::Failed(Error::Cluster(Unauthorized { .. })))) {
            dialled = self.dialler.dial(provider, inputs, None).await;
        }
        match dialled {
            Err(Stop::Failed(Error::Cluster(error @ (Settings(_) | Unavailable { .. }))))
                if self.is_yet_to_come(provider, seen) =>
            {
                tracing::info!("taking the cluster to come with this apply: {error}");
                Ok(Err(Unknown::UntilApply))
            }
            // A pipeline does not fail because preapply cannot follow one of these.
            Err(Stop::Failed(error))
                if provider.provider != Provider::Kubernetes
                    && !matches!(error, Error::Interrupted) =>
            {
                tracing::warn!(
                    "provider {provider} is left unchecked: {}",
                    self.secrets.hide(&error.to_string())
                );
                let is_rejected = matches!(error, Error::Cluster(Unauthorized { .. }));
                let why = if is_rejected { Unknown::Unauthorized } else { Unknown::Unreachable };
                self.dead_ends.lock().await.insert(key, why);
                Ok(Err(why))
            }
            dialled => {
                Ok(dialled?
                    .map(|link| links.entry(provider.clone()).or_insert(link.into()).cluster()))
            }
        }
    }

    async fn read(
        &self,
        provider: &ProviderRef,
        objects: &[ObjectId],
    ) -> Result<HashMap<ObjectId, Answer>, Stop> {
        if provider.provider == Provider::Kubernetes {
            return self.call(provider, |api| async move { api.read(objects).await }).await;
        }
        let read = self.call(provider, |api| async move { api.read_as_named(objects).await }).await;
        or_else(read, |denied| objects.iter().map(|it| (it.clone(), Err(denied.clone()))).collect())
    }

    async fn kinds(
        &self,
        provider: &ProviderRef,
        group: &str,
    ) -> Result<Result<Vec<Served>, Denied>, Stop> {
        self.call(provider, |api| async move { api.kinds(group).await }).await
    }

    async fn inventory(&self, provider: &ProviderRef, scope: &Scope) -> Result<Inventory, Stop> {
        self.call(provider, |api| async move { api.inventory(scope).await }).await
    }

    async fn tokens(
        &self,
        provider: &ProviderRef,
        namespace: &str,
    ) -> Result<Result<Vec<Live>, Denied>, Stop> {
        self.call(provider, |api| async move { api.tokens(namespace).await }).await
    }

    async fn try_out(
        &self,
        provider: &ProviderRef,
        seen: &Observation,
        writes: &[Write],
    ) -> Result<Vec<Trial>, Stop> {
        let trials = self.ask(provider, seen, writes).await;
        if provider.provider == Provider::Kubernetes {
            return trials;
        }
        or_else(trials, |Denied(why)| vec![Trial::not(why); writes.len()])
    }

    async fn import(&self, entry: &NewEntry, id: &str) -> Result<Entry, Stop> {
        let failed = |error| {
            Error::Terraform(format!("the provider could not import {}: {error}", entry.object))
        };
        let (launch, interrupt) = (&self.launch(&entry.provider)?, &self.dialler.options.interrupt);
        let mut importers = self.importers.lock().await;
        if !importers.contains_key(&entry.provider) {
            let start = Importer::start(launch, self.upstream(&entry.provider, launch).await?);
            importers
                .insert(entry.provider.clone(), interrupt.guard(start).await?.map_err(failed)?);
        }
        let import = importers[&entry.provider].entry(entry.address.resource_type(), id);
        let imported = interrupt.guard(import).await?.map_err(failed)?;
        Ok(Entry::from_value(&imported).map_err(Error::editing)?)
    }

    async fn create(
        &self,
        provider: &ProviderRef,
        manager: &str,
        object: &ObjectId,
        body: &Value,
    ) -> Result<Creation, Stop> {
        self.call(provider, |api| async move { api.create_as(manager, object, body).await }).await
    }

    async fn mount_token(
        &self,
        provider: &ProviderRef,
        account: &ObjectId,
        resource_version: &str,
    ) -> Result<bool, Stop> {
        self.call(provider, |api| async move { api.mount_token(account, resource_version).await })
            .await
    }

    async fn history(
        &self,
        provider: &ProviderRef,
        release: &ObjectId,
    ) -> Result<Result<History, Denied>, Stop> {
        let Some(driver) = self.link(provider).await?.driver() else {
            return Ok(Ok(History::Elsewhere));
        };
        or_else(
            self.call(provider, |api| async move { api.history(release, driver).await }).await,
            Err,
        )
    }

    async fn unstick(&self, provider: &ProviderRef, record: &Live) -> Result<bool, Stop> {
        let Some(driver) = self.link(provider).await?.driver() else { return Ok(false) };
        self.call(provider, |api| async move { api.unstick(record, driver).await }).await
    }

    async fn hand_over(
        &self,
        provider: &ProviderRef,
        object: &ObjectId,
        seen: &Live,
        release: &ObjectId,
    ) -> Result<bool, Stop> {
        self.call(provider, |api| async move { api.hand_over(object, seen, release).await }).await
    }

    async fn await_accounts(
        &self,
        provider: &ProviderRef,
        wanted: &Accounts,
        patience: Duration,
    ) -> Result<Vec<Finding>, Stop> {
        let wait = &Wait::namespaces(&wanted.namespaces)
            .account(&wanted.name)
            .with_token(wanted.with_token);
        let late =
            self.call(provider, |api| async move { wait.run_on(&api, patience).await }).await?;
        Ok(late
            .iter()
            .map(|late| not_ready(late, &wanted.name, self.dialler.options.timeout))
            .collect())
    }

    async fn await_deletion(
        &self,
        provider: &ProviderRef,
        namespace: &str,
        patience: Duration,
    ) -> Result<Option<Live>, Stop> {
        self.call(provider, |api| async move { api.await_deletion(namespace, patience).await })
            .await
    }
}

fn unknown(provider: &ProviderRef) -> Error {
    Error::Input(format!("the connection of provider {provider} is not known; pass --kubeconfig"))
}

/// For the helm and kubectl providers, a cluster that fails to answer is one that refuses to.
fn or_else<T>(result: Result<T, Stop>, refused: impl FnOnce(Denied) -> T) -> Result<T, Stop> {
    match result {
        Err(Stop::Failed(Error::Cluster(error))) => Ok(refused(Denied(error.to_string()))),
        result => result,
    }
}
