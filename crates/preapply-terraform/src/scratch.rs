//! The private folder for plans and other files that hold secrets.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::error::Error;

const PREFIX: &str = "preapply-";
/// Locked for as long as the folder is in use, which tells it from one that SIGKILL left behind.
const IN_USE: &str = ".preapply-in-use";

/// Removed on drop.
pub(crate) struct Scratch {
    _lock: File,
    dir: TempDir,
}

impl Scratch {
    pub(crate) fn new() -> Result<Self, Error> {
        let parent = std::env::temp_dir();
        Self::within(&parent).map_err(Error::io("make a temporary folder in", &parent))
    }

    /// A folder for one step, removed on drop.
    pub(crate) fn folder(&self) -> Result<TempDir, Error> {
        TempDir::with_prefix_in("step-", self.dir.path())
            .map_err(Error::io("write to", self.dir.path()))
    }

    /// A file that only this user can read, and that lasts for the rest of the run.
    pub(crate) fn keep(&self, name: &Path, contents: &[u8]) -> Result<PathBuf, Error> {
        let path = self.folder()?.keep().join(name);
        let write = || {
            let mut file = tempfile::NamedTempFile::new_in(self.dir.path())?;
            file.write_all(contents)?;
            io::Result::Ok(file.persist(&path)?)
        };
        write().map_err(Error::io("write", &path))?;
        Ok(path)
    }

    fn within(parent: &Path) -> io::Result<Self> {
        sweep(parent);
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let dir = builder.prefix(PREFIX).tempdir_in(parent)?;
        // It gets its name only once it is locked, so that no other run can sweep it in between.
        let marker = tempfile::NamedTempFile::new_in(dir.path())?;
        marker.as_file().lock()?;
        Ok(Self { _lock: marker.persist(dir.path().join(IN_USE))?, dir })
    }
}

fn sweep(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let is_abandoned = entry.file_name().to_string_lossy().starts_with(PREFIX)
            && File::open(entry.path().join(IN_USE)).is_ok_and(|marker| marker.try_lock().is_ok());
        if is_abandoned && let Err(error) = fs::remove_dir_all(entry.path()) {
            tracing::debug!("cannot remove {}: {error}", entry.path().display());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_abandoned_folders_are_swept() {
        let parent = tempfile::tempdir().unwrap();
        let [abandoned, foreign] =
            ["preapply-abandoned", "preapply-foreign"].map(|name| parent.path().join(name));
        fs::create_dir(&abandoned).unwrap();
        fs::write(abandoned.join(IN_USE), "").unwrap();
        fs::create_dir(&foreign).unwrap();

        let in_use = Scratch::within(parent.path()).unwrap();
        let _next = Scratch::within(parent.path()).unwrap();
        assert!(in_use.dir.path().exists() && foreign.exists() && !abandoned.exists());
    }
}
