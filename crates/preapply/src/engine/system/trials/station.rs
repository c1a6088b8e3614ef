//! The user's provider, running behind a gate.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use preapply_core::unstable::{Driver, Provider as Known, provider_arguments};
use preapply_gate::unstable::{Answer, Gate, Upstream};
use preapply_plugin::unstable::{Error, Provider};
use preapply_terraform::unstable::Terraform;
use serde_json::{Map, Value, json};

/// What could lead the helm provider, or Terraform's plugin library, past the gate or into a log.
const WITHHELD: [&str; 6] = ["KUBE", "HELM_KUBE", "HELM_DRIVER", "TF_", "TMP", "PLUGIN_"];
/// The arguments of a helm block that say where charts come from.
const CHART_SOURCES: [&str; 6] = [
    "plugins_path",
    "registries",
    "registry",
    "registry_config_path",
    "repository_cache",
    "repository_config_path",
];

/// How to start the provider.
#[derive(Clone)]
pub(crate) struct Launch {
    known: Known,
    major: u64,
    /// For its block, beside the connection.
    arguments: Map<String, Value>,
    variables: Vec<(OsString, OsString)>,
    binary: Option<PathBuf>,
    dir: PathBuf,
    terraform_version: String,
    /// For each answer of the server.
    pub(crate) patience: Duration,
    /// Terraform 0.14 has sensitive variables, but its plans do not say where they end up.
    pub(crate) marks_no_variables: bool,
}

pub(super) struct Station {
    pub(super) provider: Provider,
    pub(super) gate: Gate,
}

impl Launch {
    pub(crate) fn new(terraform: &Terraform, known: Known, timeout: Duration) -> Self {
        let (engine, installed) = (&terraform.engine, terraform.providers.get(&known));
        Self {
            known,
            major: installed.map_or(u64::MAX, |it| it.version.major),
            arguments: Map::new(),
            variables: Vec::new(),
            binary: terraform.provider_binary(known.name(), installed),
            dir: terraform.dir.clone(),
            terraform_version: engine.version.to_string(),
            patience: timeout.clamp(Duration::from_secs(10), Duration::from_secs(60)),
            marks_no_variables: engine.is_at_least(0, 14) && !engine.is_at_least(0, 15),
        }
    }

    /// The helm provider fetches charts and runs post-renderers as in the apply, so it gets the
    /// user's environment and those parts of its `block`.
    pub(crate) fn for_charts(&self, block: &Map<String, Value>, driver: Driver) -> Self {
        let mut arguments = block.clone();
        arguments.retain(|name, _| CHART_SOURCES.contains(&&**name));
        arguments.insert("helm_driver".into(), driver.kind().to_lowercase().into());
        let is_passed = |(name, _): &(OsString, OsString)| {
            let name = name.to_string_lossy().to_uppercase();
            !WITHHELD.iter().any(|start| name.starts_with(start))
        };
        Self {
            arguments,
            variables: std::env::vars_os().filter(is_passed).collect(),
            ..self.clone()
        }
    }

    /// The provider block that leads to `url`, and to no other server.
    fn block(&self, url: &str) -> Value {
        let mut block = match (self.known, self.major) {
            (Known::Kubernetes, _) => provider_arguments(url),
            (Known::Kubectl, _) => {
                json!({"host": url, "load_config_file": false, "apply_retry_count": 0})
            }
            (Known::Helm, ..3) => {
                json!({"kubernetes": [{"host": url, "exec": []}], "burst_limit": 1000})
            }
            (Known::Helm, _) => {
                json!({"kubernetes": {"host": url}, "burst_limit": 1000, "qps": 100})
            }
        };
        self.arguments.iter().for_each(|(name, value)| block[name] = value.clone());
        block
    }
}

impl Station {
    pub(super) async fn start(
        launch: &Launch,
        upstream: Arc<Upstream>,
        answer: Answer,
    ) -> Result<Self, Error> {
        let missing = || Error::Start("its binary is not where `init` puts it".into());
        let binary = launch.binary.as_ref().ok_or_else(missing)?;
        tracing::debug!("starting {}", binary.display());
        let gate = Gate::open(upstream, answer).await.map_err(|it| Error::Start(it.to_string()))?;
        // A little longer, so that a silent server is not taken for a silent provider.
        let patience = launch.patience + Duration::from_secs(2);
        let provider = Provider::start(binary, &launch.dir, &launch.variables, patience).await?;
        match provider.configure(&launch.terraform_version, &launch.block(gate.url())).await {
            // Its words could quote the gate's secret.
            Err(Error::Refused(_)) => Err(Error::Start("it refused its configuration".into())),
            configured => configured.map(|()| Self { provider, gate }),
        }
    }
}
