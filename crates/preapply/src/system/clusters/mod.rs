//! The real clusters. Each is connected to only when a rule asks about it, or the plan writes to it.

mod frozen;
mod gated;
mod port;

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::FutureExt;
use preapply_core::unstable::{Config, Policy, ProviderRef, Unknown};
use preapply_dry_run::unstable::{Definitions, Server};
use preapply_engine::unstable::{Observation, Run, Secrets, Stop, Terraform};
use preapply_judge::unstable::Approval;
use preapply_kube::Error::Unauthorized;
use preapply_kube::unstable::Api;
use preapply_picture::unstable::Cluster;
use tokio::sync::Mutex;

use super::link::{Dialler, Inputs, Link};
use super::{Contexts, RootModule};
use crate::{Error, Options};

pub(crate) struct Connections<'a> {
    dialler: Dialler<'a>,
    links: Mutex<BTreeMap<ProviderRef, Arc<Link>>>,
    /// What the dry runs have read of each cluster. It is forgotten when that is identified anew.
    servers: Mutex<BTreeMap<ProviderRef, Arc<Server>>>,
    definitions: Arc<Definitions>,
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
            servers: Mutex::default(),
            definitions: Arc::default(),
            secrets,
        })
    }

    /// What the engine needs for a run on these clusters.
    pub(crate) fn run_with(
        &'a self,
        terraform: &'a RootModule,
        policy: &'a Policy,
        approved: Option<&'a Approval>,
    ) -> Run<'a, RootModule, Self> {
        let (timeout, secrets) = (self.dialler.options.timeout, self.secrets);
        Run { terraform, clusters: self, policy, approved, timeout, secrets }
    }

    /// Runs `work` on the cluster of `provider`. A token in a provider block can expire during a
    /// long plan, so after a 401 the block is evaluated anew, once.
    async fn call<T, F>(&self, provider: &ProviderRef, work: impl Fn(Api) -> F) -> Result<T, Stop>
    where
        F: Future<Output = Result<T, preapply_kube::Error>> + Send,
    {
        // Unboxed, the future is nested too deep for a caller with the default recursion limit.
        let work = |api| work(api).boxed();
        let (link, interrupt) = (self.link(provider).await?, &self.dialler.options.interrupt);
        let mut result = interrupt.guard(work(link.connection.api.clone())).await?;
        if matches!(result, Err(Unauthorized { .. })) {
            let link = self.redial(provider, &link).await?;
            result = interrupt.guard(work(link.connection.api.clone())).await?;
        }
        Ok(result.map_err(Error::Cluster)?)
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

    async fn connect(
        &self,
        provider: &ProviderRef,
        seen: &Observation,
    ) -> Result<Result<Cluster, Unknown>, Stop> {
        self.servers.lock().await.remove(provider);
        let mut links = self.links.lock().await;
        if let Some(link) = links.get(provider) {
            return Ok(Ok(link.cluster()));
        } else if !seen.config.unread.is_empty() {
            return Ok(Err(Unknown::Unread));
        }

        let inputs =
            Arc::new(Inputs { variables: seen.plan.variables.clone(), state: seen.state.clone() });
        let twin = links.get(&ProviderRef { is_second: !provider.is_second, ..provider.clone() });
        let mut dialled = self.dialler.dial(provider, inputs.clone(), twin.map(Arc::as_ref)).await;
        if matches!(dialled, Err(Stop::Failed(Error::Cluster(Unauthorized { .. })))) {
            dialled = self.dialler.dial(provider, inputs, None).await;
        }
        Ok(dialled?.map(|link| links.entry(provider.clone()).or_insert(link.into()).cluster()))
    }
}

fn unknown(provider: &ProviderRef) -> Error {
    Error::Input(format!("the connection of provider {provider} is not known; pass --kubeconfig"))
}
