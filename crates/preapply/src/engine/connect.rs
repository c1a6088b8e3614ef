//! Works out how to reach the cluster behind a provider block.

use std::collections::{BTreeMap, BTreeSet};

use preapply_core::unstable::{Config, Ignored, ProviderRef, Unknown};
use preapply_core::{Address, ResourceType};
use preapply_kube::unstable::{Environment, Settings};
use preapply_terraform::unstable::{Arguments, Configuration, Terraform};
use serde_json::{Map, Value};

use super::View;
use crate::error::Stop;
use crate::{Error, Options};

/// Where provider blocks come from.
#[derive(Clone, Copy)]
pub(crate) enum Source<'a> {
    Blocks {
        terraform: &'a Terraform,
        configuration: &'a Configuration,
        view: &'a View,
    },
    /// There is no configuration, so every block is empty.
    Nowhere,
}

/// `--context`, sorted by provider block.
#[derive(Default)]
pub(crate) struct Contexts {
    named: BTreeMap<ProviderRef, String>,
    bare: Option<String>,
    /// Whether the resources use more than one block, so that one kubeconfig may not fit all.
    has_several: bool,
}

impl Source<'_> {
    /// Whether the block names a cluster, or a kubeconfig, that this apply may be what creates.
    pub(super) fn is_yet_to_come(self, provider: &ProviderRef) -> bool {
        let Self::Blocks { configuration, view, .. } = self else { return false };
        let is_pending = |block: &Address| !block.is_data() && view.planned.plan.is_pending(block);
        !view.stored.has_objects(provider)
            && configuration.sources_of(provider).iter().any(is_pending)
    }
}

impl Contexts {
    pub(crate) fn new(flags: &[String], config: &Config) -> Result<Self, Error> {
        let kubernetes = config
            .resources
            .iter()
            .filter(|(block, _)| ResourceType::parse(block.resource_type()).is_some());
        let used: BTreeSet<&ProviderRef> = kubernetes.map(|(_, block)| &block.provider).collect();
        let mut contexts = Self { has_several: used.len() > 1, ..Self::default() };
        let declared: BTreeSet<&ProviderRef> = config
            .providers
            .keys()
            .filter(|block| block.provider == Default::default())
            .chain(used)
            .collect();

        let is_alias = |text: &str| text.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
        for flag in flags {
            let Some((alias, name)) = flag.split_once('=').filter(|(alias, _)| is_alias(alias))
            else {
                if contexts.bare.replace(flag.clone()).is_some() {
                    return Err(Error::Input(
                        "--context names two contexts; say which is for which block, as ALIAS=NAME"
                            .into(),
                    ));
                }
                continue;
            };
            let is_meant = |provider: &&&ProviderRef| {
                provider.alias.as_deref() == Some(alias) || provider.to_string() == alias
            };
            let meant: Vec<_> = declared
                .iter()
                .filter(is_meant)
                .map(|&provider| (provider.clone(), name.to_owned()))
                .collect();
            if meant.is_empty() {
                let known = declared.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
                return Err(Error::Input(format!(
                    "--context {flag}: no provider block has the alias `{alias}` (there are: \
                     {known})"
                )));
            }
            contexts.named.extend(meant);
        }
        Ok(contexts)
    }

    /// The context that goes with no alias.
    pub(crate) fn bare(&self) -> Option<&str> {
        self.bare.as_deref()
    }

    /// The settings for `provider`, and the keys that it ignores.
    pub(super) async fn resolve(
        &self,
        provider: &ProviderRef,
        options: &Options,
        source: Source<'_>,
        environment: &Environment,
    ) -> Result<Result<(Settings, Ignored), Unknown>, Stop> {
        // A flag that names no alias is for the default block, or for the only one.
        let is_default = !self.has_several || *provider == ProviderRef::default();
        let context = self.named.get(provider).or(self.bare.as_ref().filter(|_| is_default));
        let kubeconfig = options.kubeconfig.as_deref().filter(|_| is_default || context.is_some());
        if kubeconfig.is_none() && options.kubeconfig.is_some() {
            tracing::warn!(
                "provider {provider} keeps its own connection; to use --kubeconfig for it, add \
                 --context {provider}=NAME"
            );
        }

        let wanted = match (kubeconfig, context) {
            (Some(_), _) => Arguments::Ignored,
            (None, Some(_)) => Arguments::Files,
            (None, None) => Arguments::All,
        };
        let (block, version) = match source {
            Source::Nowhere => (Map::new(), None),
            Source::Blocks { terraform, configuration, view } => {
                match terraform
                    .evaluate(configuration, provider, wanted, &view.planned.plan.variables, || {
                        view.state.to_bytes()
                    })
                    .await?
                {
                    Ok(block) => {
                        (block, terraform.provider.as_ref().map(|provider| &provider.version))
                    }
                    Err(unknown) => return Ok(Err(unknown)),
                }
            }
        };

        let mut settings = kubeconfig
            .map_or_else(|| Settings::provider(&block, version, environment), Settings::file);
        if let Some(context) = context {
            settings = if settings.has_files() { settings } else { Settings::kubectl(environment) }
                .with_context(context);
        }
        let patterns = |name| {
            let list = block.get(name).and_then(Value::as_array).into_iter().flatten();
            list.filter_map(|pattern| Some(pattern.as_str()?.to_owned())).collect::<Vec<_>>()
        };
        Ok(Ok((
            settings,
            Ignored::new(&patterns("ignore_annotations"), &patterns("ignore_labels")),
        )))
    }
}
