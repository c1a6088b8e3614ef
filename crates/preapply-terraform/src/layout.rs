//! What `terraform init` and `terraform workspace` leave in a root module's folder.

use std::path::{Path, PathBuf};
use std::{env, fs};

use preapply_config::unstable::InstalledModule;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::error::Error;

/// The name of a local state, and of the backend's record too.
pub(crate) const STATE: &str = "terraform.tfstate";
pub(crate) const DEFAULT_WORKSPACE: &str = "default";

/// The workspace that Terraform would use in `dir`.
pub fn workspace(dir: &Path) -> String {
    let named = env::var("TF_WORKSPACE").ok().filter(|name| !name.is_empty());
    let selected =
        || Some(fs::read_to_string(data_dir(dir).join("environment")).ok()?.trim().to_owned());
    named
        .or_else(selected)
        .filter(|name| !name.is_empty())
        .unwrap_or_else(|| DEFAULT_WORKSPACE.into())
}

pub(crate) fn data_dir(dir: &Path) -> PathBuf {
    dir.join(
        env::var_os("TF_DATA_DIR")
            .filter(|path| !path.is_empty())
            .unwrap_or_else(|| ".terraform".into()),
    )
}

/// A JSON file of the data folder; null if it is missing, for Terraform to complain of.
pub(crate) fn read_data(dir: &Path, file: &str) -> Value {
    serde_json::from_slice(&fs::read(data_dir(dir).join(file)).unwrap_or_default())
        .unwrap_or_default()
}

pub(crate) fn installed_modules(dir: &Path) -> Vec<InstalledModule> {
    serde_json::from_value(read_data(dir, "modules/modules.json")["Modules"].take())
        .unwrap_or_default()
}

/// What `init -plugin-dir` was given.
pub(crate) fn plugin_dirs(dir: &Path) -> Vec<PathBuf> {
    serde_json::from_value(read_data(dir, "plugin_path")).unwrap_or_default()
}

/// Whether Terraform 0.12's `init` has recorded the hash of `binary`.
pub(crate) fn is_locked_plugin(dir: &Path, binary: &Path) -> bool {
    let Ok(bytes) = fs::read(binary) else { return false };
    let hash = format!("{:x}", Sha256::digest(bytes));
    children(&data_dir(dir).join("plugins"))
        .filter_map(|platform| fs::read_to_string(platform.join("lock.json")).ok())
        .any(|lock| lock.contains(&hash))
}

/// Nothing, if `folder` cannot be listed.
pub(crate) fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Whether `path` leads to an open file of whichever process follows it, as `/dev/stdin` does.
pub(crate) fn names_descriptor(path: &Path) -> bool {
    const MAX_LINKS: usize = 40;
    let next = |path: &PathBuf| Some(path.parent()?.join(fs::read_link(path).ok()?));
    std::iter::successors(Some(path.to_owned()), next).take(MAX_LINKS).any(|path| {
        let folder = path.parent().and_then(|folder| fs::canonicalize(folder).ok());
        folder.is_some_and(|folder| folder == Path::new("/dev/fd") || folder.starts_with("/proc"))
    })
}

/// A plan on such a backend may upload the configuration and run elsewhere.
pub(crate) fn refuse_remote_execution(dir: &Path) -> Result<(), Error> {
    let is_forced_local =
        env::var_os("TF_FORCE_LOCAL_BACKEND").is_some_and(|value| !value.is_empty());
    match read_data(dir, "terraform.tfstate")["backend"]["type"].as_str() {
        Some(backend @ ("cloud" | "remote")) if !is_forced_local => Err(Error::Setup(format!(
            "the {backend} backend may run plans remotely, where preapply can see neither \
             variables nor the cluster. If this workspace's execution mode is local, set \
             TF_FORCE_LOCAL_BACKEND=1"
        ))),
        _ => Ok(()),
    }
}
