//! From a provider block to a connection that has answered.

use std::sync::Arc;

use preapply_core::unstable::{Ignored, ProviderRef, Settings, Unknown};
use preapply_engine::unstable::{Stop, Terraform};
use preapply_helm::unstable::Driver;
use preapply_kube::Error::Unauthorized;
use preapply_kube::unstable::{Connection, current_environment};
use preapply_picture::unstable::Cluster;
use preapply_providers::unstable::provider_for;
use preapply_tfstate::State;
use semver::Version;
use serde_json::{Map, Value};

use super::contexts::Contexts;
use super::root_module::RootModule;
use crate::{Error, Options};

const TOKEN: &str = "token";

/// The way to one block's cluster.
pub(super) struct Link {
    pub(super) connection: Arc<Connection>,
    /// What the block was evaluated over, to do so again when its token has expired.
    pub(super) inputs: Arc<Inputs>,
    pub(super) arguments: Map<String, Value>,
    settings: Settings,
    version: Version,
    is_overridden: bool,
    ignored: Ignored,
    /// Where the block keeps the records of releases, unless that is outside the cluster.
    pub(super) driver: Option<Driver>,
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
            current_environment(&std::path::absolute(dir).map_err(Error::io("use", dir))?);
        let installed =
            self.module.and_then(|module| module.installation().versions.get(&provider.name));
        let known = provider_for(provider);
        // A connection that is one argument is evaluated whole.
        let connection =
            known.block_arguments().connection.and_then(|name| arguments.get_mut(name));
        if let Some(Value::Object(inner)) = connection {
            inner.retain(|name, _| choice.arguments().include(known, name));
        }
        let settings = choice
            .over(known.settings(provider, &arguments, installed, &environment), &environment);
        let (ignored, driver) = (
            known.fields().map(|it| it.ignored_keys(&arguments)).unwrap_or_default(),
            known.releases().and_then(|it| it.storage_driver(&arguments, &environment)),
        );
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
        let is_overridden = choice.overrides();
        Ok(Ok(Link {
            connection,
            inputs,
            arguments,
            settings,
            version,
            is_overridden,
            ignored,
            driver,
        }))
    }

    /// Whether the server of `link` turns down `token` in place of the link's own.
    pub(super) async fn is_rejected(&self, link: &Link, token: String) -> Result<bool, Error> {
        let Options { dir, timeout, interrupt, .. } = self.options;
        let environment =
            current_environment(&std::path::absolute(dir).map_err(Error::io("use", dir))?);
        let mut settings = link.settings.clone();
        settings.overrides.insert(TOKEN, token);
        let ask = async {
            Connection::open(&settings, &environment, *timeout).await?.api.version().await
        };
        Ok(matches!(interrupt.guard(ask).await?, Err(Unauthorized { .. })))
    }
}

impl Link {
    /// The token that the block gives, if it gives one.
    pub(super) fn token(&self) -> Option<&str> {
        self.settings.get(TOKEN)
    }

    /// The cluster, with nothing read of it yet.
    pub(super) fn cluster(&self) -> Cluster {
        let server = self.connection.api.server().into();
        Cluster {
            is_overridden: self.is_overridden,
            ..Cluster::new(server, self.version.clone(), self.ignored.clone())
        }
    }
}
