//! Which provider blocks `--kubeconfig` and `--context` stand in for.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use preapply_core::unstable::{Config, Environment, ProviderRef, Settings};
use preapply_kube::unstable::kubectl_settings;
use preapply_providers::unstable::kubernetes::KUBERNETES;
use preapply_providers::unstable::{Arguments, provider_for, provider_of};
use serde_json::Map;

use crate::Error;

/// `--context`, sorted by provider block.
#[derive(Default)]
pub(crate) struct Contexts {
    named: BTreeMap<ProviderRef, String>,
    bare: Option<String>,
    /// The blocks that resources use. With several of one provider, one kubeconfig may not fit all.
    used: BTreeSet<ProviderRef>,
}

/// What the flags say of one block.
pub(super) struct Choice<'a> {
    kubeconfig: Option<&'a Path>,
    context: Option<&'a str>,
}

impl Contexts {
    pub(crate) fn new(flags: &[String], config: &Config) -> Result<Self, Error> {
        let known = config
            .resources
            .iter()
            .filter(|(block, _)| provider_of(block.resource_type()).is_some());
        let used: BTreeSet<ProviderRef> = known.map(|(_, block)| block.provider.block()).collect();
        let mut contexts = Self { used: used.clone(), ..Self::default() };
        let declared: BTreeSet<&ProviderRef> = config.providers.keys().chain(&used).collect();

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

    pub(super) fn choose<'a>(&'a self, block: &ProviderRef, flag: Option<&'a Path>) -> Choice<'a> {
        // A flag that names no alias is for the default block, or for the only one.
        let has_several = self.used.iter().filter(|it| it.name == block.name).count() > 1;
        let is_default = !has_several || (block.alias.is_none() && block.module.is_root());
        let context = self.named.get(block).or(self.bare.as_ref().filter(|_| is_default));
        let kubeconfig = flag.filter(|_| is_default || context.is_some());
        if kubeconfig.is_none() && flag.is_some() {
            tracing::warn!(
                "provider {block} keeps its own connection; to use --kubeconfig for it, add \
                 --context {block}=NAME"
            );
        }
        Choice { kubeconfig, context: context.map(String::as_str) }
    }
}

impl Choice<'_> {
    /// The block's arguments that still count.
    pub(super) fn arguments(&self) -> Arguments {
        match (self.kubeconfig, self.context) {
            (Some(_), _) => Arguments::Ignored,
            (None, Some(_)) => Arguments::Files,
            (None, None) => Arguments::All,
        }
    }

    /// Whether the connection, and so the identity, may not be the block's own.
    pub(super) fn overrides(&self) -> bool {
        self.kubeconfig.is_some() || self.context.is_some()
    }

    /// The flags laid over the block's `own` settings.
    pub(super) fn over(&self, own: Settings, environment: &Environment) -> Settings {
        let settings = self.kubeconfig.map_or(own, Settings::file);
        match self.context {
            Some(context) if settings.has_files() => settings.with_context(context),
            Some(context) => ambient_settings(environment).with_context(context),
            None => settings,
        }
    }
}

/// The cluster that kubectl would use, or else the one of an empty block of the kubernetes provider.
pub(crate) fn ambient_settings(environment: &Environment) -> Settings {
    let block = ProviderRef::default_of(KUBERNETES);
    kubectl_settings(environment)
        .unwrap_or_else(|| provider_for(&block).settings(&block, &Map::new(), None, environment))
}
