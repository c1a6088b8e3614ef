//! A stand-in for the root module, with no backend and a state of its own.
//!
//! It is made of links. Every folder above the root module is mirrored too, so that relative
//! paths lead where they always do.

use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use serde_json::Value;
use tempfile::TempDir;
use tokio::process::Command;

use crate::config::Configuration;
use crate::error::Error;
use crate::layout;
use crate::process::Streams;
use crate::terraform::Terraform;

/// What `init` has installed. The rest of the data folder selects the backend.
const INSTALLED: [&str; 4] = ["modules", "providers", "plugins", "plugin_path"];

/// Removed on drop.
pub(crate) struct Shadow {
    folder: TempDir,
    dir: PathBuf,
    workspace: String,
}

impl Shadow {
    /// The user's configuration over `state`.
    pub(crate) async fn new(
        terraform: &Terraform,
        configuration: &Configuration,
        state: &[u8],
    ) -> Result<Self, Error> {
        let mut shadow = Self::empty(terraform)?;
        shadow.workspace.clone_from(&terraform.workspace);
        shadow.dir = shadow.mirror(&terraform.dir)?;
        shadow.unlink_states().map_err(Error::io("prepare", &shadow.dir))?;
        for (name, text) in configuration.without_backend() {
            shadow.write(&shadow.dir.join(name), text.as_bytes())?;
        }
        if configuration.is_encrypted {
            let mut push = shadow.enter(terraform.command("state push"));
            push.args(["-lock=false", "-"]);
            terraform.succeed(push, Streams::Feed(state)).await?;
        } else {
            shadow.write(&shadow.state_file(), state)?;
        }
        Ok(shadow)
    }

    /// A module with no files, and the user's installed providers.
    pub(crate) fn empty(terraform: &Terraform) -> Result<Self, Error> {
        let folder = terraform.scratch.folder()?;
        let (dir, data) = (folder.path().join("empty"), folder.path().join("data"));
        let prepare = || {
            fs::create_dir(&dir)?;
            fs::create_dir(&data)?;
            let installed =
                INSTALLED.map(|name| (layout::data_dir(&terraform.dir).join(name), &data));
            let lock_file = (terraform.dir.join(".terraform.lock.hcl"), &dir);
            let mut present =
                installed.into_iter().chain([lock_file]).filter(|(path, _)| path.exists());
            present.try_for_each(|(path, into)| link(&path, into))
        };
        prepare().map_err(Error::io("make links in", folder.path()))?;
        Ok(Self { folder, dir, workspace: layout::DEFAULT_WORKSPACE.into() })
    }

    /// Makes `command` run here.
    pub(crate) fn enter(&self, mut command: Command) -> Command {
        command
            .current_dir(&self.dir)
            .env("TF_DATA_DIR", self.folder.path().join("data"))
            .env("TF_WORKSPACE", &self.workspace);
        command
    }

    pub(crate) fn dir(&self) -> &Path {
        &self.dir
    }

    pub(crate) fn state_file(&self) -> PathBuf {
        match self.workspace.as_str() {
            layout::DEFAULT_WORKSPACE => self.dir.join("terraform.tfstate"),
            name => self.dir.join("terraform.tfstate.d").join(name).join("terraform.tfstate"),
        }
    }

    /// A folder that Terraform reads in place of the module in `dir`, and that files may be added to.
    pub(crate) fn mirror_module(
        &self,
        terraform: &Terraform,
        dir: &Path,
    ) -> Result<PathBuf, Error> {
        let copy = self.mirror(&terraform.dir.join(dir))?;
        // With an absolute TF_DATA_DIR, the list of modules leads straight out of the shadow.
        if dir.is_absolute() {
            let mut manifest = layout::read_data(&terraform.dir, "modules/modules.json");
            let records =
                manifest.get_mut("Modules").and_then(Value::as_array_mut).into_iter().flatten();
            for record in
                records.filter(|record| record["Dir"].as_str().map(Path::new) == Some(dir))
            {
                record["Dir"] = copy.to_string_lossy().into();
            }
            let modules = self.folder.path().join("data/modules");
            unlink(&modules)
                .and_then(|()| fs::create_dir(&modules))
                .map_err(Error::io("prepare", &modules))?;
            self.write(&modules.join("modules.json"), manifest.to_string().as_bytes())?;
        }
        Ok(copy)
    }

    /// Undoes what `abspath` and `path.cwd` have made of paths in `text`.
    pub(crate) fn with_real_paths(&self, text: &str) -> String {
        let root = self.folder.path().join("root");
        text.replace(&*dunce::canonicalize(&root).unwrap_or(root).to_string_lossy(), "")
    }

    /// The stand-in for the absolute path `real`: a true folder, with links to what that holds.
    fn mirror(&self, real: &Path) -> Result<PathBuf, Error> {
        let (mut original, mut copy) = (PathBuf::new(), self.folder.path().join("root"));
        for component in real.components() {
            match component {
                Component::Prefix(_) | Component::RootDir => original.push(component),
                Component::CurDir => {}
                Component::ParentDir => {
                    if original.pop() {
                        copy.pop();
                    }
                }
                Component::Normal(name) => {
                    original.push(name);
                    copy.push(name);
                }
            }
            if !matches!(component, Component::Prefix(_)) {
                expand(&original, &copy).map_err(Error::io("make links in", &copy))?;
            }
        }
        Ok(copy)
    }

    /// Puts a file in the place of a link. Writing through the link would change the user's file.
    pub(crate) fn write(&self, path: &Path, contents: &[u8]) -> Result<(), Error> {
        let write = || {
            if path.is_symlink() {
                unlink(path)?;
            }
            io::Write::write_all(&mut fs::File::create_new(path)?, contents)
        };
        write().map_err(Error::io("write", path))
    }

    /// Nothing that runs here may reach the user's local state.
    fn unlink_states(&self) -> io::Result<()> {
        for entry in fs::read_dir(&self.dir)? {
            let entry = entry?;
            if entry
                .file_name()
                .to_string_lossy()
                .trim_start_matches('.')
                .starts_with("terraform.tfstate")
            {
                unlink(&entry.path())?;
            }
        }
        self.state_file().parent().map_or(Ok(()), fs::create_dir_all)
    }
}

/// Turns `copy` into a folder of links to what `original` holds, unless it is one.
fn expand(original: &Path, copy: &Path) -> io::Result<()> {
    if copy.is_symlink() {
        unlink(copy)?;
    } else if copy.exists() {
        return Ok(());
    }
    fs::create_dir(copy)?;
    // A folder above may be one that can be entered but not listed.
    fs::read_dir(original)
        .into_iter()
        .flatten()
        .flatten()
        .try_for_each(|entry| link(&entry.path(), copy))
}

fn link(target: &Path, into: &Path) -> io::Result<()> {
    let link = into.join(target.file_name().unwrap_or(OsStr::new("")));
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, link);
    #[cfg(windows)]
    if target.is_dir() {
        std::os::windows::fs::symlink_dir(target, link)
    } else {
        std::os::windows::fs::symlink_file(target, link)
    }
}

/// Windows removes a link to a folder as it does a folder.
fn unlink(link: &Path) -> io::Result<()> {
    fs::remove_file(link).or_else(|_| fs::remove_dir(link))
}
