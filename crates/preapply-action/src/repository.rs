//! Paths as GitHub knows them: from the root of the checked-out repository, with `/`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// A root module, and the checkout that holds it.
pub(crate) struct RootModule {
    dir: PathBuf,
    repository: PathBuf,
}

impl RootModule {
    pub(crate) fn locate(dir: &Path, workspace: &Path) -> Result<Self> {
        let dir = dir
            .canonicalize()
            .with_context(|| format!("cannot open working-directory {}", dir.display()))?;
        let workspace = workspace
            .canonicalize()
            .with_context(|| format!("cannot open the workspace {}", workspace.display()))?;
        // actions/checkout can put the repository in a folder of the workspace.
        let repository = dir
            .ancestors()
            .take_while(|folder| folder.starts_with(&workspace))
            .find(|folder| folder.join(".git").is_dir())
            .unwrap_or(&workspace)
            .to_owned();
        Ok(Self { dir, repository })
    }

    /// The same for every spelling of one folder.
    pub(crate) fn name(&self) -> String {
        match self.file(".") {
            Some(name) if name.is_empty() => ".".to_owned(),
            Some(name) => name,
            None => self.dir.display().to_string(),
        }
    }

    /// Where a file of this module is in the repository. None if it lies outside.
    pub(crate) fn file(&self, relative: &str) -> Option<String> {
        let path = self.dir.join(relative).canonicalize().ok()?;
        let parts = path.strip_prefix(&self.repository).ok()?.iter();
        let parts: Option<Vec<_>> = parts.map(|part| part.to_str()).collect();
        Some(parts?.join("/"))
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn workspace(files: &[&str]) -> tempfile::TempDir {
        let root = tempfile::tempdir().unwrap();
        for path in files.iter().map(|file| root.path().join(file)) {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, "").unwrap();
        }
        root
    }

    #[test]
    fn files_are_named_from_the_repository() {
        let root = workspace(&["envs/prod/main.tf", "modules/a/x.tf"]);
        let module = RootModule::locate(&root.path().join("./envs/prod/"), root.path()).unwrap();
        assert_eq!(module.name(), "envs/prod");
        assert_eq!(module.file("main.tf").unwrap(), "envs/prod/main.tf");
        let shared = module.file("../../modules/a/x.tf");
        assert_eq!(shared.unwrap(), "modules/a/x.tf");
    }

    #[test]
    fn a_checkout_in_a_folder_is_the_repository() {
        let root = workspace(&["code/.git/HEAD", "code/main.tf", "other/x.tf"]);
        let module = RootModule::locate(&root.path().join("code"), root.path()).unwrap();
        assert_eq!(module.name(), ".");
        assert_eq!(module.file("main.tf").unwrap(), "main.tf");
        assert_eq!(module.file("../other/x.tf"), None);
    }
}
