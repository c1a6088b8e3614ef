//! From a provider block to a connection that has answered.

use std::sync::Arc;

use preapply_core::unstable::{Cluster, Driver, Ignored, Provider, ProviderRef, Unknown};
use preapply_kube::unstable::{Connection, Environment, Settings};
use preapply_tfstate::State;
use semver::Version;
use serde_json::{Map, Value};

use super::{Contexts, RootModule};
use crate::engine::Terraform;
use crate::error::Stop;
use crate::{Error, Options};

/// The way to one block's cluster.
pub(super) struct Link {
    pub(super) connection: Arc<Connection>,
    /// What the block was evaluated over, to do so again when its token has expired.
    pub(super) inputs: Arc<Inputs>,
    pub(super) arguments: Map<String, Value>,
    settings: Settings,
    version: Version,
}

/// What a block's arguments are computed from.
pub(super) struct Inputs {
    pub(super) variables: Map<String, Value>,
    pub(super) state: State,
}

/// Makes links.
pub(super) struct Dialler<'a> {
    pub(super) options: &'a Options,
    pub(super) contexts: Contexts,
    /// With none there is no configuration, and every block is empty.
    pub(super) module: Option<&'a RootModule>,
}

impl Dialler<'_> {
    /// `twin` is the same block's other connection, if it has one already.
    pub(super) async fn dial(
        &self,
        provider: &ProviderRef,
        inputs: Arc<Inputs>,
        twin: Option<&Link>,
    ) -> Result<Result<Link, Unknown>, Stop> {
        let Options { dir, kubeconfig, timeout, interrupt, .. } = self.options;
        let block = provider.block();
        let choice = self.contexts.choose(&block, kubeconfig.as_deref());
        let mut arguments = match (twin, self.module) {
            (Some(twin), _) => twin.arguments.clone(),
            (None, None) => Map::new(),
            (None, Some(module)) => {
                let (configuration, state) = (module.configuration(), || inputs.state.to_bytes());
                match module
                    .binary
                    .evaluate(&configuration, &block, choice.arguments(), &inputs.variables, state)
                    .await?
                {
                    Ok(arguments) => arguments,
                    Err(unknown) => return Ok(Err(unknown)),
                }
            }
        };

        let environment =
            Environment::current(&std::path::absolute(dir).map_err(Error::io("use", dir))?);
        let installed =
            self.module.and_then(|module| module.installation().versions.get(&provider.provider));
        // In helm provider 3 the connection is one argument, which is evaluated whole.
        if let Some(Value::Object(inner)) = arguments.get_mut("kubernetes") {
            inner.retain(|name, _| choice.arguments().include(name));
        }
        let own = match provider.provider {
            Provider::Kubernetes if provider.for_manifests => {
                Settings::manifests(&arguments, installed, &environment)
            }
            Provider::Kubernetes => Settings::provider(&arguments, installed, &environment),
            Provider::Helm => Settings::helm(&arguments, installed, &environment),
            Provider::Kubectl => Settings::kubectl_provider(&arguments, &environment),
        };
        let settings = choice.over(own, &environment);
        let (connection, version) = match twin.filter(|twin| twin.settings == settings) {
            Some(twin) => (twin.connection.clone(), twin.version.clone()),
            None => {
                let open = async {
                    let connection = Connection::open(&settings, &environment, *timeout).await?;
                    connection.api.version().await.map(|version| (Arc::new(connection), version))
                };
                interrupt.guard(open).await?.map_err(Error::Cluster)?
            }
        };
        Ok(Ok(Link { connection, inputs, arguments, settings, version }))
    }
}

impl Link {
    /// Where a helm block keeps its records, unless that is outside the cluster.
    pub(super) fn driver(&self) -> Option<Driver> {
        let named = self.arguments.get("helm_driver").and_then(Value::as_str).map(str::to_owned);
        Driver::named(&named.or_else(|| std::env::var("HELM_DRIVER").ok()).unwrap_or_default())
    }

    /// The cluster, with nothing read of it yet.
    pub(super) fn cluster(&self) -> Cluster {
        let patterns = |name| {
            let list = self.arguments.get(name).and_then(Value::as_array).into_iter().flatten();
            list.filter_map(|pattern| Some(pattern.as_str()?.to_owned())).collect::<Vec<_>>()
        };
        let ignored = Ignored::new(&patterns("ignore_annotations"), &patterns("ignore_labels"));
        Cluster::new(self.connection.api.server().into(), self.version.clone(), ignored)
    }
}
