//! Which `provider` block a resource uses.

use std::fmt;

use super::{AddressError, ModulePath, parse::parse};

/// One configuration of the Kubernetes provider.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ProviderRef {
    /// The module that holds the block.
    pub module: ModulePath,
    /// Its `alias`.
    pub alias: Option<String>,
}

impl ProviderRef {
    /// Reads the `provider` field of a resource in state, in any release's spelling.
    pub fn from_state(text: &str) -> Result<Self, AddressError> {
        parse(text, |module, steps| {
            let alias = match steps {
                [(keyword, Some(_)), alias @ ..] | [(keyword, None), _, alias @ ..]
                    if keyword == "provider" =>
                {
                    alias.first()
                }
                _ => return Err("expected a provider"),
            };
            Ok(Self { module, alias: alias.map(|(alias, _)| alias.clone()) })
        })
    }

    /// Spells the `provider` field. Terraform 0.12 knows no `source` addresses.
    pub fn to_state(&self, source: Option<&str>) -> String {
        let provider = match source {
            Some(source) => format!("provider[\"{source}\"]"),
            None => "provider.kubernetes".into(),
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
        self.write(f, "kubernetes")
    }
}
