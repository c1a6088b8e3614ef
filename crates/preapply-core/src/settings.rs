//! What a connection is made from.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

/// Kubeconfig files, and what overrides them. It holds credentials, so it has no `Debug`.
#[derive(Clone, Default)]
pub struct Settings {
    /// The kubeconfig files, to be merged in this order.
    pub files: Vec<PathBuf>,
    /// Whether a file that does not exist is passed over.
    pub are_files_optional: bool,
    /// By the provider's names for them. None is empty.
    pub overrides: BTreeMap<&'static str, String>,
    /// A credential plugin, as a provider block describes it.
    pub exec: Option<Value>,
    /// Where the files or the host were named, for the user.
    pub origin: String,
}

impl Settings {
    /// One file, named by the user.
    pub fn file(path: &Path) -> Self {
        Self { files: vec![path.into()], origin: "--kubeconfig".into(), ..Self::default() }
    }

    /// The same files with another context, and nothing over it.
    #[must_use]
    pub fn with_context(self, context: &str) -> Self {
        Self {
            overrides: [("config_context", context.to_owned())].into(),
            exec: None,
            are_files_optional: false,
            ..self
        }
    }

    /// Whether any kubeconfig file is named.
    pub fn has_files(&self) -> bool {
        !self.files.is_empty()
    }

    /// The override of this name.
    pub fn get(&self, argument: &str) -> Option<&str> {
        self.overrides.get(argument).map(String::as_str)
    }

    /// Whether the server's certificate goes unchecked.
    pub fn is_insecure(&self) -> bool {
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
pub fn is_true(text: &str) -> bool {
    matches!(text, "1" | "t" | "T" | "true" | "True" | "TRUE")
}
