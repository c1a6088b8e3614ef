//! The way to a cluster that leads through the gate: for dry runs, and for imports.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use preapply_core::unstable::{ProviderRef, Rendered, Step, Trial};
use preapply_dry_run::unstable::{
    Launch, ProviderError, Server, Wanted, render_all, review_uninstall, try_writes,
};
use preapply_engine::unstable::{Clusters, Observation, Stop};
use preapply_gate::unstable::Upstream;
use preapply_helm::unstable::History;
use preapply_kube::Error::Settings;
use preapply_kube::unstable::{Api, CONCURRENCY};

use preapply_providers::unstable::provider_for;
use serde_json::Value;

use super::Connections;
use crate::Error;
use crate::system::link::Dialler;

const ATTEMPTS: usize = 2;

impl Connections<'_> {
    /// A way to the cluster that changes nothing, with credentials that have just been accepted.
    pub(super) async fn upstream(
        &self,
        provider: &ProviderRef,
        launch: &Launch,
    ) -> Result<Upstream, Stop> {
        let accepted = |api: Api| async move { api.version().await.map(|_| api.client()) };
        Ok(Upstream::new(self.call(provider, accepted).await?, launch.patience))
    }

    /// The one that earlier dry runs have used, unless it has faltered.
    pub(super) async fn server(
        &self,
        provider: &ProviderRef,
        launch: &Launch,
    ) -> Result<Arc<Server>, Stop> {
        let known = self.servers.lock().await.get(provider).cloned();
        if let Some(server) = known.filter(|it| !it.has_faltered()) {
            return Ok(server);
        }
        let server = Arc::new(Server::new(self.upstream(provider, launch).await?));
        self.servers.lock().await.insert(provider.clone(), Arc::clone(&server));
        Ok(server)
    }

    pub(super) async fn launch(&self, provider: &ProviderRef) -> Result<Launch, Error> {
        let Dialler { module, options, .. } = &self.dialler;
        let terraform =
            &module.ok_or_else(|| Error::Input("this needs a root module".into()))?.binary;
        let (link, installed) =
            (self.link(provider).await?, terraform.providers.get(&provider.name));
        Ok(Launch {
            provider: provider_for(provider),
            version: installed.map(|it| it.version.clone()),
            binary: terraform.provider_binary(provider.name.0, installed),
            dir: terraform.dir.clone(),
            terraform_version: terraform.engine.version.to_string(),
            arguments: link.arguments.clone(),
            driver: link.driver,
            kubernetes: link.cluster().version,
            definitions: Arc::clone(&self.definitions),

            timeout: options.timeout,
            patience: options.timeout.clamp(Duration::from_secs(10), Duration::from_secs(60)),
        })
    }

    /// Has `work` ask the server. After an outage, or once the credentials have been renewed, no
    /// reply can be trusted, so it is all done once more.
    async fn ask<T, F: Future<Output = Result<T, Stop>> + Send>(
        &self,
        launch: &Launch,
        provider: &ProviderRef,
        work: impl Fn(Arc<Server>) -> F,
    ) -> Result<T, Stop> {
        for _ in 0..ATTEMPTS {
            let server = self.server(provider, launch).await?;
            let answer = work(Arc::clone(&server)).boxed().await?;
            if !server.has_faltered() {
                return Ok(answer);
            }
        }
        Err(Error::Cluster(Settings(format!(
            "{} keeps leaving requests of the dry run unanswered or throttled, or rejects their credentials; \
             check the cluster and any proxy before it, or raise --timeout",
            self.link(provider).await?.connection.api.server()
        )))
        .into())
    }

    /// Puts `writes` to the server as dry runs.
    pub(super) async fn try_all(
        &self,
        provider: &ProviderRef,
        seen: &Observation,
        writes: &[&Step],
    ) -> Result<Vec<Trial>, Stop> {
        let launch = &self.launch(provider).await?;
        for step in seen.objects.planned().filter(|it| it.is_kind("CustomResourceDefinition")) {
            launch.definitions.add([&provider_for(&step.provider).content(step, &seen.config)]);
        }
        self.ask(launch, provider, |server| async move {
            self.try_on(&server, launch, provider, seen, writes).await
        })
        .await
    }

    pub(super) async fn render_all(
        &self,
        provider: &ProviderRef,
        seen: &Observation,
        wanted: &[Wanted<'_>],
    ) -> Result<Vec<Rendered>, Stop> {
        let launch = &self.launch(provider).await?;
        let render = |server: Arc<Server>| async move {
            self.while_served(&server, provider, render_all(&server, launch, &seen.config, wanted))
                .await
        };
        self.ask(launch, provider, render).await
    }

    async fn try_on(
        &self,
        server: &Server,
        launch: &Launch,
        provider: &ProviderRef,
        seen: &Observation,
        writes: &[&Step],
    ) -> Result<Vec<Trial>, Stop> {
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
        let tried = try_writes(server, launch, &seen.config, writes);
        let trials = self.while_served(server, provider, tried).await?;
        // Terraform 0.14 has sensitive variables, but its plans do not say where they end up.
        let engine = self.dialler.module.map(|module| &module.binary.engine);
        let marks_none = engine.is_some_and(|it| it.is_at_least(0, 14) && !it.is_at_least(0, 15));
        let completed = writes.iter().zip(trials).map(|(step, mut trial)| async move {
            if let Some((release, driver)) =
                step.object.as_ref().filter(|_| step.destroys()).zip(launch.driver)
                && let Ok(History::Latest(latest)) = self.history(provider, release).await?
            {
                trial = interrupt.guard(review_uninstall(server, step, &latest, driver)).await?;
            }
            self.hide_kept_values(step, &mut trial).await?;
            trial.secrets.extend(seen.plan.variables.values().filter(|_| marks_none).cloned());
            Ok(trial)
        });
        stream::iter(Vec::from_iter(completed)).buffered(CONCURRENCY).try_collect().await
    }

    /// Awaits `trials`, unless the server is lost: a provider would go on trying for minutes.
    async fn while_served<T>(
        &self,
        server: &Server,
        provider: &ProviderRef,
        trials: impl Future<Output = Result<T, ProviderError>>,
    ) -> Result<T, Stop> {
        let confirm = || self.call(provider, |api| async move { api.version().await });
        let mut outages = server.outages();
        let mut trials = pin!(self.dialler.options.interrupt.guard(trials));
        let finished = loop {
            tokio::select! {
                finished = &mut trials => break finished?,
                Ok(()) = outages.changed() => confirm().await?,
            };
        };
        // A provider can give up on a silent server before the gate does.
        confirm().await?;
        Ok(finished.map_err(|crash| {
            Error::Terraform(format!(
                "provider {provider} crashed twice in the dry run: {crash}. The apply may crash \
                 too; --no-dry-run goes on without the server's verdict"
            ))
        })?)
    }

    /// An upgrade can keep values that only the release's record has, and a refusal can quote them.
    async fn hide_kept_values(&self, step: &Step, trial: &mut Trial) -> Result<(), Stop> {
        let has_refusal = trial.chart.as_ref().is_some_and(|chart| {
            chart.failure.is_some() || chart.writes.iter().any(|it| !it.reply.is_success())
        });
        if let Some(release) = step.object.as_ref().filter(|_| has_refusal)
            && let Ok(History::Latest(latest)) = self.history(&step.provider, release).await?
        {
            // Of those that the configuration gives, the plan says which are sensitive.
            let planned = provider_for(&step.provider)
                .releases()
                .map(|it| it.given_values(step))
                .unwrap_or_default();
            let is_kept = |value: &Value| !planned.contains(value.to_string().trim_matches('"'));
            trial
                .secrets
                .extend(latest.values.leaves().into_iter().map(Value::from).filter(is_kept));
        }
        Ok(())
    }
}
