//! Which `provider` block a resource uses.

use std::collections::BTreeMap;
use std::fmt;

use super::{AddressError, Key, ModulePath, parse::parse};

/// The last part of a provider's source address, such as `helm`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ProviderName(pub &'static str);

/// The version of each provider that `init` has installed.
pub type Versions = BTreeMap<ProviderName, semver::Version>;

/// One configuration of a provider, and so one way to a cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ProviderRef {
    /// Whose block it is.
    pub name: ProviderName,
    /// The module that holds the block.
    pub module: ModulePath,
    /// Its `alias`.
    pub alias: Option<String>,
    /// Whether this is the block's second connection. Some types connect by rules of their own.
    pub is_second: bool,
}

impl fmt::Display for ProviderName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.0)
    }
}

impl ProviderRef {
    /// The root module's block with no alias.
    pub fn default_of(name: ProviderName) -> Self {
        Self { name, ..Self::default() }
    }

    /// The block itself, whichever of its connections this is.
    #[must_use]
    pub fn block(&self) -> Self {
        Self { is_second: false, ..self.clone() }
    }

    /// Reads the `provider` field of a resource in state, in any release's spelling.
    pub fn from_state(name: ProviderName, text: &str) -> Result<Self, AddressError> {
        parse(text, |module, steps| {
            let alias = match steps {
                [(keyword, Some(Key::Name(_))), alias @ ..] | [(keyword, None), _, alias @ ..]
                    if keyword == "provider" =>
                {
                    alias.first()
                }
                _ => return Err("expected a provider"),
            };
            Ok(Self {
                name,
                module,
                alias: alias.map(|(alias, _)| alias.clone()),
                is_second: false,
            })
        })
    }

    /// Spells the `provider` field. Terraform 0.12 knows no `source` addresses.
    pub fn to_state(&self, source: Option<&str>) -> String {
        let provider = match source {
            Some(source) => format!("provider[\"{source}\"]"),
            None => format!("provider.{}", self.name.0),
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
        self.write(f, self.name.0)
    }
}
