//! The real clusters. Each is connected to only when a rule asks about it, or the plan writes to it.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use preapply_core::unstable::{
    Cluster, Config, Denied, Inventory, Live, NewEntry, ProviderRef, Scope, Served, Trial, Unknown,
    Write,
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
use super::trials::{Importer, Launch, Server, try_all};
use super::{Contexts, RootModule, not_ready};
use crate::engine::ports::{Accounts, Answer};
use crate::engine::{Clusters, Observation, Secrets, Terraform};
use crate::error::Stop;
use crate::{Error, Options};

pub(crate) struct Connections<'a> {
    dialler: Dialler<'a>,
    links: Mutex<BTreeMap<ProviderRef, Arc<Link>>>,
    launch: OnceLock<Launch>,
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
            launch: OnceLock::new(),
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

    fn launch(&self) -> Result<&Launch, Error> {
        let Dialler { module, options, .. } = &self.dialler;
        let module = module.ok_or_else(|| Error::Input("this needs a root module".into()))?;
        Ok(self.launch.get_or_init(|| Launch::new(&module.binary, options.timeout)))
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
        self.call(provider, |api| async move { api.read(objects).await }).await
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
        let launch = self.launch()?;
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
        let mut trials = interrupt.guard(try_all(&server, launch, &seen.config, writes)).await?;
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

    async fn import(&self, entry: &NewEntry, id: &str) -> Result<Entry, Stop> {
        let failed = |error| {
            Error::Terraform(format!("the provider could not import {}: {error}", entry.object))
        };
        let (launch, interrupt) = (self.launch()?, &self.dialler.options.interrupt);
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
