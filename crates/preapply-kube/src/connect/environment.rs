//! The process's surroundings, as a value that tests can make up.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// Environment variables, and the folder that relative paths start from.
#[derive(Clone)]
pub struct Environment {
    variables: HashMap<String, String>,
    pub(super) dir: PathBuf,
}

impl Environment {
    /// This process's variables. `dir` is where the provider would run.
    pub fn current(dir: &Path) -> Self {
        let variables = std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        Self { variables: variables.collect(), dir: dir.into() }
    }

    /// A variable, unless it is unset or empty.
    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// The entries of a variable that lists paths as `PATH` does.
    pub(super) fn paths(&self, name: &str) -> Vec<PathBuf> {
        let paths = self.get(name).into_iter().flat_map(std::env::split_paths);
        paths.filter(|path| !path.as_os_str().is_empty()).collect()
    }

    /// `path` as the provider reads it, with `~` expanded.
    pub(super) fn resolve(&self, path: &Path) -> PathBuf {
        match (path.strip_prefix("~"), self.get("HOME").or_else(|| self.get("USERPROFILE"))) {
            (Ok(rest), Some(home)) => Path::new(home).join(rest),
            _ => self.dir.join(path),
        }
    }

    #[cfg(test)]
    pub(super) fn of(variables: &[(&str, &str)]) -> Self {
        let variables =
            variables.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        Self { variables, dir: "/project".into() }
    }
}
