//! Which `provider` block a resource uses.

use std::collections::BTreeMap;
use std::fmt;

use super::{AddressError, Key, ModulePath, parse::parse};

/// A provider whose resources end up as objects in a cluster.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[expect(missing_docs)]
pub enum Provider {
    #[default]
    Kubernetes,
    Helm,
    Kubectl,
}

/// The version of each provider that `init` has installed.
pub type Versions = BTreeMap<Provider, semver::Version>;

/// One configuration of a provider, and so one way to a cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ProviderRef {
    /// Whose block it is.
    pub provider: Provider,
    /// The module that holds the block.
    pub module: ModulePath,
    /// Its `alias`.
    pub alias: Option<String>,
    /// Whether this is the connection that the block's manifests get, where that may be another.
    pub for_manifests: bool,
}

impl Provider {
    /// Every one.
    pub const ALL: [Self; 3] = [Self::Kubernetes, Self::Helm, Self::Kubectl];

    /// The last part of its source address, and the first of its resource types.
    pub fn name(self) -> &'static str {
        match self {
            Self::Kubernetes => "kubernetes",
            Self::Helm => "helm",
            Self::Kubectl => "kubectl",
        }
    }

    /// The provider with this name or source address.
    pub fn named(source: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|provider| source.rsplit('/').next() == Some(provider.name()))
    }
}

impl ProviderRef {
    /// The block itself, whichever of its connections this is.
    #[must_use]
    pub fn block(&self) -> Self {
        Self { for_manifests: false, ..self.clone() }
    }

    /// Reads the `provider` field of a resource in state, in any release's spelling.
    pub fn from_state(text: &str) -> Result<Self, AddressError> {
        parse(text, |module, steps| {
            let (source, alias) = match steps {
                [(keyword, Some(Key::Name(source))), alias @ ..]
                | [(keyword, None), (source, _), alias @ ..]
                    if keyword == "provider" =>
                {
                    (source, alias.first())
                }
                _ => return Err("expected a provider"),
            };
            let (provider, alias) = (
                Provider::named(source).unwrap_or_default(),
                alias.map(|(alias, _)| alias.clone()),
            );
            Ok(Self { provider, module, alias, for_manifests: false })
        })
    }

    /// Spells the `provider` field. Terraform 0.12 knows no `source` addresses.
    pub fn to_state(&self, source: Option<&str>) -> String {
        let provider = match source {
            Some(source) => format!("provider[\"{source}\"]"),
            None => format!("provider.{}", self.provider.name()),
        };
        fmt::from_fn(|f| self.write(f, &provider)).to_string()
    }

    fn write(&self, f: &mut fmt::Formatter<'_>, provider: &str) -> fmt::Result {
        self.module.write_prefix(f)?;
        f.write_str(provider)?;
        self.alias.iter().try_for_each(|alias| write!(f, ".{alias}"))
    }
}

impl fmt::Display for ProviderRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(f, self.provider.name())
    }
}
