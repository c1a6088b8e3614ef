//! What the engine asks of a cluster, passed on to its client.

use std::collections::HashMap;
use std::time::Duration;

use preapply_core::unstable::{
    Denied, Inventory, Live, NewEntry, ProviderRef, Rendered, Scope, Selection, Served, Step,
    Trial, Unknown, Variant,
};
use preapply_core::{Finding, ObjectId};
use preapply_dry_run::unstable::{Wanted, import_all, read_chart};
use preapply_engine::unstable::{Accounts, Clusters, Lookup, Observation, Stop};
use preapply_helm::unstable::{ChartFiles, History, Revision};
use preapply_kube::Wait;
use preapply_kube::unstable::Creation;
use preapply_picture::unstable::Cluster;
use preapply_tfstate::Entry;
use preapply_watch::unstable::{Target, Watch};
use serde_json::Value;

use super::Connections;
use crate::Error;
use crate::system::not_ready;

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
    ) -> Result<HashMap<ObjectId, Lookup>, Stop> {
        self.call(provider, |api| async move { api.read(objects).await }).await
    }

    async fn read_whole(
        &self,
        provider: &ProviderRef,
        objects: &[ObjectId],
    ) -> Result<HashMap<ObjectId, Result<Option<Value>, Denied>>, Stop> {
        match self.call(provider, |api| async move { api.briefly().read(objects).await }).await {
            Err(Stop::Failed(Error::Cluster(error))) => {
                Ok(objects.iter().map(|it| (it.clone(), Err(Denied(error.to_string())))).collect())
            }
            read => read,
        }
    }

    fn local_chart(&self, folder: &str) -> Option<ChartFiles> {
        read_chart(&self.dialler.options.dir.join(folder))
    }

    async fn kinds(
        &self,
        provider: &ProviderRef,
        group: &str,
    ) -> Result<Result<Vec<Served>, Denied>, Stop> {
        self.call(provider, |api| async move { api.kinds(group).await }).await
    }

    async fn inventories(
        &self,
        provider: &ProviderRef,
        scopes: &[Scope],
    ) -> Result<Vec<Inventory>, Stop> {
        self.call(provider, |api| async move { api.inventories(scopes).await }).await
    }

    async fn select(
        &self,
        provider: &ProviderRef,
        selection: &Selection,
    ) -> Result<Result<Vec<Value>, Denied>, Stop> {
        self.call(provider, |api| async move { api.select(selection).await }).await
    }

    async fn try_pods(
        &self,
        provider: &ProviderRef,
        pods: &[(String, String)],
    ) -> Result<Vec<Trial>, Stop> {
        let server = self.server(provider, &self.launch(provider).await?).await?;
        Ok(self
            .dialler
            .options
            .interrupt
            .guard(preapply_dry_run::unstable::try_pods(&server, pods))
            .await?)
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
        writes: &[&Step],
    ) -> Result<Vec<Trial>, Stop> {
        self.try_all(provider, seen, writes).await
    }

    async fn render(
        &self,
        provider: &ProviderRef,
        seen: &Observation,
        releases: &[(&Step, &Variant, Option<&Revision>)],
    ) -> Result<Vec<Rendered>, Stop> {
        let wanted = releases.iter().map(|&(release, variant, installed)| Wanted {
            release,
            variant,
            installed,
        });
        self.render_all(provider, seen, &Vec::from_iter(wanted)).await
    }

    async fn import(
        &self,
        provider: &ProviderRef,
        wanted: &[(&NewEntry, &str)],
    ) -> Result<Vec<Entry>, Stop> {
        let launch = &self.launch(provider).await?;
        let imports = import_all(launch, self.upstream(provider, launch).await?, wanted);
        let imported = self.dialler.options.interrupt.guard(imports).await?;
        let imported = imported.map_err(|error| Error::Terraform(error.to_string()))?;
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
        let Some(driver) = self.link(provider).await?.driver else {
            return Ok(Ok(History::Elsewhere));
        };
        self.call(provider, |api| async move { api.history(release, driver).await }).await
    }

    async fn unstick(&self, provider: &ProviderRef, record: &Live) -> Result<bool, Stop> {
        let Some(driver) = self.link(provider).await?.driver else { return Ok(false) };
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

    async fn watch(
        &self,
        provider: &ProviderRef,
        targets: &[Target],
        reads_logs: bool,
    ) -> Option<Watch> {
        let Ok(link) = self.link(provider).await else {
            tracing::info!("the cluster of provider {provider} is not known, so it is not watched");
            return None;
        };
        Some(Watch::start(link.connection.api.clone(), targets.into(), reads_logs).await)
    }

    async fn pause(&self, duration: Duration) -> Result<(), Stop> {
        Ok(self.dialler.options.interrupt.guard(tokio::time::sleep(duration)).await?)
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
