//! The process's surroundings, as a value that tests can make up.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// Environment variables, and the folder that relative paths start from.
#[derive(Clone)]
pub struct Environment {
    variables: HashMap<String, String>,
    /// Where the provider would run.
    pub dir: PathBuf,
}

impl Environment {
    /// These variables, in the folder `dir`.
    pub fn new(
        variables: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
        dir: &Path,
    ) -> Self {
        let variables = variables.into_iter().map(|(name, value)| (name.into(), value.into()));
        Self { variables: variables.collect(), dir: dir.into() }
    }

    /// A variable, unless it is unset or empty.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// The entries of a variable that lists paths as `PATH` does.
    pub fn paths(&self, name: &str) -> Vec<PathBuf> {
        let paths = self.get(name).into_iter().flat_map(std::env::split_paths);
        paths.filter(|path| !path.as_os_str().is_empty()).collect()
    }

    /// `path` as the provider reads it, with `~` expanded.
    pub fn resolve(&self, path: &Path) -> PathBuf {
        match (path.strip_prefix("~"), self.get("HOME").or_else(|| self.get("USERPROFILE"))) {
            (Ok(rest), Some(home)) => Path::new(home).join(rest),
            _ => self.dir.join(path),
        }
    }
}
