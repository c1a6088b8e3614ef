//! Paths from the root of the repository.

use std::fs;
use std::path::Path;

/// Where a root module lies in its repository.
#[derive(Clone, Debug, Default)]
pub(crate) struct Checkout {
    /// With no repository around it, this is empty.
    pub(crate) module: String,
    /// A host shows nothing that has no place, so what has none goes to the top of this file.
    first_file: String,
}

impl Checkout {
    pub(crate) fn around(dir: &Path) -> Self {
        let dir = dir.canonicalize().unwrap_or_default();
        let root = dir.ancestors().find(|it| it.join(".git").exists()).unwrap_or(&dir);
        let parts = dir.strip_prefix(root).into_iter().flatten().map(|it| it.to_string_lossy());
        let names = fs::read_dir(&dir)
            .into_iter()
            .flatten()
            .filter_map(|it| it.ok()?.file_name().into_string().ok());
        let sources =
            names.filter(|name| [".tf", ".tf.json", ".tofu"].iter().any(|end| name.ends_with(end)));
        let first_file = sources.min_by_key(|name| (name != "main.tf", name.clone()));
        Self {
            module: Vec::from_iter(parts).join("/"),
            first_file: first_file.unwrap_or_else(|| "main.tf".into()),
        }
    }

    /// `file` is relative to the root module.
    pub(crate) fn path(&self, file: Option<&str>) -> String {
        let mut parts = Vec::new();
        for part in self.module.split('/').chain(file.unwrap_or(&self.first_file).split('/')) {
            match part {
                "" | "." => {}
                ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
                part => parts.push(part),
            }
        }
        parts.join("/")
    }
}
