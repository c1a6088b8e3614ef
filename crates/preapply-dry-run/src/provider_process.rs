//! The user's provider, running behind a gate.

use std::io;

use std::sync::Arc;
use std::time::Duration;

use preapply_gate::unstable::{Gate, ReplyMode, Upstream};
use preapply_plugin::unstable::{Error, Provider};

use serde_json::json;
use tempfile::NamedTempFile;

use crate::launch::Launch;

pub(super) struct ProviderProcess {
    pub(super) provider: Provider,
    pub(super) gate: Gate,
    _kubeconfig: Option<NamedTempFile>,
}

impl ProviderProcess {
    pub(super) async fn start(
        launch: &Launch,
        upstream: Arc<Upstream>,
        mode: ReplyMode,
    ) -> Result<Self, Error> {
        let missing = || Error::Start("its binary is not where `init` puts it".into());
        let binary = launch.binary.as_ref().ok_or_else(missing)?;
        tracing::debug!("starting {}", binary.display());
        let failed = |error: io::Error| Error::Start(error.to_string());
        let gate = Gate::open(upstream, mode).await.map_err(failed)?;
        let mut variables = launch.variables();
        // The user's variables bring the user's home, where kubectl finds a default kubeconfig.
        let kubeconfig = (!variables.is_empty()).then(|| kubeconfig_without_access(&gate));
        let kubeconfig = kubeconfig.transpose().map_err(failed)?;
        variables.extend(kubeconfig.iter().map(|it| ("KUBECONFIG".into(), it.path().into())));
        // A little longer, so that a silent server is not taken for a silent provider.
        let patience =
            launch.driver.map_or(launch.patience, |_| launch.timeout.max(launch.patience))
                + Duration::from_secs(2);
        let provider = Provider::start(binary, &launch.dir, &variables, patience).await?;
        match provider.configure(&launch.terraform_version, &launch.block(gate.url())).await {
            // Its words could quote the gate's secret.
            Err(Error::Refused(_)) => Err(Error::Start("it refused its configuration".into())),
            configured => configured.map(|()| Self { provider, gate, _kubeconfig: kubeconfig }),
        }
    }
}

/// Leads to the gate without its secret. With an empty one, kubectl would try `localhost:8080`.
fn kubeconfig_without_access(gate: &Gate) -> io::Result<NamedTempFile> {
    let name = "preapply-dry-run";
    let server = gate.url().rsplit_once('/').map(|(origin, _secret)| origin);
    let config = json!({
        "apiVersion": "v1", "kind": "Config", "current-context": name,
        "clusters": [{"name": name, "cluster": {"server": server}}],
        "contexts": [{"name": name, "context": {"cluster": name}}],
    });
    let file = NamedTempFile::with_prefix("preapply-")?;
    std::fs::write(&file, config.to_string())?;
    Ok(file)
}
