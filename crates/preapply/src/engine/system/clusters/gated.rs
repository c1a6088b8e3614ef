//! The way to a cluster that leads through the gate: for dry runs, and for imports.

use preapply_core::unstable::{History, Provider, ProviderRef, Trial, Write};
use preapply_gate::unstable::Upstream;
use preapply_kube::Error::Settings;
use preapply_kube::unstable::Api;
use serde_json::Value;

use super::Connections;
use crate::Error;
use crate::engine::system::link::Dialler;
use crate::engine::system::trials::{Launch, Server, leaves, try_all, try_releases};
use crate::engine::{Clusters, Observation};
use crate::error::Stop;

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

    pub(super) fn launch(&self, provider: &ProviderRef) -> Result<Launch, Error> {
        let Dialler { module, options, .. } = &self.dialler;
        let module = module.ok_or_else(|| Error::Input("this needs a root module".into()))?;
        Ok(Launch::new(&module.binary, provider.provider, options.timeout))
    }

    /// Puts `writes` to the server as dry runs.
    pub(super) async fn ask(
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
}
