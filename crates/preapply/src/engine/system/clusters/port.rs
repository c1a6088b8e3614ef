//! What the engine asks of a cluster, passed on to its client.

use std::collections::HashMap;
use std::time::Duration;

use preapply_core::unstable::{
    Cluster, Denied, History, Inventory, Live, NewEntry, Provider, ProviderRef, Scope, Served,
    Trial, Unknown, Write,
};
use preapply_core::{Finding, ObjectId};
use preapply_kube::Wait;
use preapply_kube::unstable::Creation;
use preapply_tfstate::Entry;
use serde_json::Value;

use super::Connections;
use crate::Error;
use crate::engine::ports::{Accounts, Answer};
use crate::engine::system::not_ready;
use crate::engine::system::trials::import_all;
use crate::engine::{Clusters, Observation};
use crate::error::Stop;

impl Clusters for Connections<'_> {
    async fn identify(
        &self,
        provider: &ProviderRef,
        seen: &Observation,
    ) -> Result<Result<Cluster, Unknown>, Stop> {
        self.connect(provider, seen).await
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

    async fn import(
        &self,
        provider: &ProviderRef,
        wanted: &[(&NewEntry, &str)],
    ) -> Result<Vec<Entry>, Stop> {
        let launch = &self.launch(provider)?;
        let imports = import_all(launch, self.upstream(provider, launch).await?, wanted);
        let imported = self.dialler.options.interrupt.guard(imports).await??;
        let entries = imported.iter().map(Entry::from_value).collect::<Result<_, _>>();
        Ok(entries.map_err(Error::editing)?)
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

/// For the helm and kubectl providers, a cluster that fails to answer is one that refuses to.
fn or_else<T>(result: Result<T, Stop>, refused: impl FnOnce(Denied) -> T) -> Result<T, Stop> {
    match result {
        Err(Stop::Failed(Error::Cluster(error))) => Ok(refused(Denied(error.to_string()))),
        result => result,
    }
}
