//! Where a connection's settings come from: a provider's rules, or kubectl's.

mod block;
mod providers;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::Environment;

/// Kubeconfig files, and what overrides them. It holds credentials, so it has no `Debug`.
#[derive(Clone, Default)]
pub struct Settings {
    pub(super) files: Vec<PathBuf>,
    /// By the provider's names for them. None is empty.
    overrides: BTreeMap<&'static str, String>,
    pub(super) exec: Option<Value>,
    /// Where the files or the host were named, for the user.
    pub(super) origin: String,
}

impl Settings {
    /// One file, named by the user.
    pub fn file(path: &Path) -> Self {
        Self { files: vec![path.into()], origin: "--kubeconfig".into(), ..Self::default() }
    }

    /// What kubectl would use; where that is nothing, what the provider would.
    pub fn kubectl(environment: &Environment) -> Self {
        let (named, default) =
            (environment.paths("KUBECONFIG"), environment.resolve(Path::new("~/.kube/config")));
        if !named.is_empty() {
            Self { files: named, origin: "KUBECONFIG".into(), ..Self::default() }
        } else if default.exists() {
            Self { files: vec![default], origin: "kubectl's default".into(), ..Self::default() }
        } else {
            Self::provider(&Map::new(), None, environment)
        }
    }

    /// The same files with another context, and nothing over it.
    #[must_use]
    pub fn with_context(self, context: &str) -> Self {
        Self { overrides: [("config_context", context.to_owned())].into(), exec: None, ..self }
    }

    /// Whether any kubeconfig file is named.
    pub fn has_files(&self) -> bool {
        !self.files.is_empty()
    }

    pub(super) fn get(&self, argument: &str) -> Option<&str> {
        self.overrides.get(argument).map(String::as_str)
    }

    pub(super) fn is_insecure(&self) -> bool {
        self.get("insecure").is_some_and(is_true)
    }
}

/// Equal settings make the same connection, wherever they were named.
impl PartialEq for Settings {
    fn eq(&self, other: &Self) -> bool {
        (&self.files, &self.overrides, &self.exec) == (&other.files, &other.overrides, &other.exec)
    }
}

/// As Go parses a boolean.
fn is_true(text: &str) -> bool {
    matches!(text, "1" | "t" | "T" | "true" | "True" | "TRUE")
}
