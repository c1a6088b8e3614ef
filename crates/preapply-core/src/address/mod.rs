//! Terraform's addresses, parsed once and printed as Terraform reads them.

mod parse;
mod pattern;
mod provider;
mod target;
#[cfg(test)]
mod tests;

use std::fmt;

pub use parse::AddressError;
pub use pattern::Pattern;
pub use provider::{ProviderName, ProviderRef, Versions};
pub use target::Target;

use crate::text::hcl_string;

/// One resource instance, such as `module.a.kubernetes_secret.x["k"]`.
///
/// Addresses sort in the order in which Terraform writes state.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Address {
    module: ModulePath,
    mode: Mode,
    resource_type: String,
    name: String,
    key: Option<Key>,
}

/// What tells the instances of a resource or module apart.
#[derive(
    Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Key {
    /// From `count`.
    Index(u64),
    /// From `for_each`.
    Name(String),
}

/// The module calls that lead from the root to a module.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ModulePath(Vec<(String, Option<Key>)>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Mode {
    Data,
    Managed,
}

impl Address {
    /// The type, such as `kubernetes_secret`.
    pub fn resource_type(&self) -> &str {
        &self.resource_type
    }

    /// The name that follows the type.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The instance key, under `count` or `for_each`.
    pub fn key(&self) -> Option<&Key> {
        self.key.as_ref()
    }

    /// Whether this is a data source.
    pub fn is_data(&self) -> bool {
        self.mode == Mode::Data
    }

    /// Another instance of the same resource.
    #[must_use]
    pub fn with_key(&self, key: Option<Key>) -> Self {
        Self { key, ..self.clone() }
    }

    /// The address without any key: the block in the configuration.
    #[must_use]
    pub fn block(&self) -> Self {
        Self { module: self.module.without_keys(), ..self.with_key(None) }
    }

    #[doc(hidden)]
    pub fn new(module: ModulePath, is_data: bool, resource_type: &str, name: &str) -> Self {
        let mode = if is_data { Mode::Data } else { Mode::Managed };
        Self { module, mode, resource_type: resource_type.into(), name: name.into(), key: None }
    }

    #[doc(hidden)]
    pub fn module(&self) -> &ModulePath {
        &self.module
    }

    /// The keys of the module instances around it, and its own.
    #[doc(hidden)]
    pub fn keys(&self) -> impl Iterator<Item = &Key> {
        self.module.0.iter().flat_map(|(_, key)| key).chain(&self.key)
    }

    #[doc(hidden)]
    #[must_use]
    pub fn with_name(&self, name: &str) -> Self {
        Self { name: name.into(), ..self.clone() }
    }

    #[doc(hidden)]
    #[must_use]
    pub fn with_type(&self, resource_type: &str) -> Self {
        Self { resource_type: resource_type.into(), ..self.clone() }
    }
}

impl ModulePath {
    /// Whether this is the root module.
    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    /// The module that the call `name` in this one leads to.
    #[must_use]
    pub fn child(&self, name: &str) -> Self {
        self.join(&Self(vec![(name.into(), None)]))
    }

    /// The calling module and the name of the call.
    pub fn parent(&self) -> Option<(Self, &str)> {
        let ((name, _), rest) = self.0.split_last()?;
        Some((Self(rest.to_vec()), name))
    }

    /// Whether this is `ancestor` or lies within it.
    pub fn starts_with(&self, ancestor: &Self) -> bool {
        self.0.starts_with(&ancestor.0)
    }

    /// The name and key of each call, from the root on.
    pub(crate) fn calls(&self) -> impl Iterator<Item = (&str, Option<&Key>)> {
        self.0.iter().map(|(name, key)| (&**name, key.as_ref()))
    }

    fn join(&self, rest: &Self) -> Self {
        Self([self.0.as_slice(), &rest.0].concat())
    }

    fn without_keys(&self) -> Self {
        Self(self.0.iter().map(|(name, _)| (name.clone(), None)).collect())
    }

    /// Writes the path and the dot that leads to what is in it.
    fn write_prefix(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_root() { Ok(()) } else { write!(f, "{self}.") }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.module.write_prefix(f)?;
        let mode = match (self.mode, self.resource_type.as_str()) {
            (Mode::Data, _) => "data.",
            (Mode::Managed, "data" | "module") => "resource.",
            (Mode::Managed, _) => "",
        };
        write!(f, "{mode}{}.{}", self.resource_type, self.name)?;
        self.key.iter().try_for_each(|key| write!(f, "[{key}]"))
    }
}

impl fmt::Display for ModulePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, (name, key)) in self.0.iter().enumerate() {
            write!(f, "{}module.{name}", if position == 0 { "" } else { "." })?;
            key.iter().try_for_each(|key| write!(f, "[{key}]"))?;
        }
        Ok(())
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Index(index) => write!(f, "{index}"),
            Self::Name(name) => f.write_str(&hcl_string(name)),
        }
    }
}

impl serde::Serialize for Address {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> serde::Deserialize<'de> for Address {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}
