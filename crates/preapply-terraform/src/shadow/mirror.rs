//! A stand-in for the root module that files can be added to.
//!
//! It is made of links. Every folder above the root module is mirrored too, so that relative
//! paths lead where they always do.

use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use serde_json::Value;
use tempfile::TempDir;

use super::links::{link, unlink, write};
use crate::error::Error;
use crate::layout::{self, STATE};
use crate::terraform::Terraform;

/// Removed on drop.
pub(crate) struct Mirror {
    /// That of the shadow that it is used with.
    data_dir: PathBuf,
    folder: TempDir,
    dir: PathBuf,
}

impl Mirror {
    pub(crate) fn new(terraform: &Terraform, data_dir: PathBuf) -> Result<Self, Error> {
        let mut mirror =
            Self { data_dir, folder: terraform.scratch.folder()?, dir: PathBuf::new() };
        mirror.dir = mirror.mirror(&terraform.dir)?;
        mirror.unlink_states().map_err(Error::io("prepare", &mirror.dir))?;
        Ok(mirror)
    }

    pub(crate) fn dir(&self) -> &Path {
        &self.dir
    }

    /// A folder that Terraform reads in place of the module in `dir`, and that files may be added to.
    pub(crate) fn mirror_module(
        &self,
        terraform: &Terraform,
        dir: &Path,
    ) -> Result<PathBuf, Error> {
        let copy = self.mirror(&terraform.dir.join(dir))?;
        // With an absolute TF_DATA_DIR, the list of modules leads straight out of the mirror.
        if dir.is_absolute() {
            let mut manifest = layout::read_data(&terraform.dir, "modules/modules.json");
            let records =
                manifest.get_mut("Modules").and_then(Value::as_array_mut).into_iter().flatten();
            for record in
                records.filter(|record| record["Dir"].as_str().map(Path::new) == Some(dir))
            {
                record["Dir"] = copy.to_string_lossy().into();
            }
            let modules = self.data_dir.join("modules");
            unlink(&modules)
                .and_then(|()| fs::create_dir(&modules))
                .map_err(Error::io("prepare", &modules))?;
            write(&modules.join("modules.json"), manifest.to_string().as_bytes())?;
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

    /// Nothing that runs here may reach the user's local state.
    fn unlink_states(&self) -> io::Result<()> {
        for entry in fs::read_dir(&self.dir)? {
            let entry = entry?;
            if entry.file_name().to_string_lossy().trim_start_matches('.').starts_with(STATE) {
                unlink(&entry.path())?;
            }
        }
        Ok(())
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
