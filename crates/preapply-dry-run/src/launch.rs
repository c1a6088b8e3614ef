//! How to start the user's provider.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use preapply_helm::unstable::Driver;
use preapply_providers::unstable::Provider;
use semver::Version;
use serde_json::{Map, Value};

use crate::definitions::Definitions;

/// What could lead the helm provider, or Terraform's plugin library, past the gate or into a log.
const WITHHELD: [&str; 6] = ["KUBE", "HELM_KUBE", "HELM_DRIVER", "TF_", "TMP", "PLUGIN_"];

/// One provider block, as `init` has installed its provider.
pub struct Launch {
    /// What is known of the provider.
    pub provider: &'static dyn Provider,
    /// Its installed version. `None` is a current one.
    pub version: Option<Version>,
    /// Its program, if that was found.
    pub binary: Option<PathBuf>,
    /// The root module.
    pub dir: PathBuf,
    /// The version that it is told Terraform has.
    pub terraform_version: String,
    /// The arguments of the user's block.
    pub arguments: Map<String, Value>,
    /// Where it keeps the records of releases, if it has any and they are in the cluster.
    pub driver: Option<Driver>,
    /// The version of its cluster.
    pub kubernetes: Version,
    /// The CRDs that this run has met so far.
    pub definitions: Arc<Definitions>,

    /// How long each answer of the server may take.
    pub patience: Duration,
    /// How long a whole chart may take.
    pub timeout: Duration,
}

impl Launch {
    /// A provider that runs Helm fetches charts and runs post-renderers as in the apply, so it gets
    /// the user's environment. Any other gets none.
    pub(crate) fn variables(&self) -> Vec<(OsString, OsString)> {
        let Some(driver) = self.driver else { return Vec::new() };
        let is_passed = |(name, _): &(OsString, OsString)| {
            let name = name.to_string_lossy().to_uppercase();
            !WITHHELD.iter().any(|start| name.starts_with(start))
        };
        let driver = ("HELM_DRIVER".into(), driver.kind().to_lowercase().into());
        std::env::vars_os().filter(is_passed).chain([driver]).collect()
    }

    /// The passwords of the block's registries.
    pub(crate) fn passwords(&self) -> impl Iterator<Item = Value> {
        let registries = self.arguments.values().filter_map(Value::as_array).flatten();
        registries.filter_map(|registry| registry.get("password").cloned())
    }

    /// The provider block that leads to `url`, and to no other server.
    pub(crate) fn block(&self, url: &str) -> Value {
        self.provider.gate_block(url, &self.arguments, self.version.as_ref())
    }
}
