//! Runs Terraform against a state of preapply's own, which the configuration cannot see.
//!
//! Terraform takes its backend from a record in the data folder, for as long as the record's hash
//! is that of the `backend` block. A shadow is a second data folder, whose record keeps the hash
//! and names the local backend. So a plan runs in the real root module, where every path is what
//! it always is, and can reach neither the real state nor its lock.

mod links;
mod mirror;

use std::fs;
use std::path::{Path, PathBuf};

use preapply_config::unstable::Configuration;
use serde_json::json;
use tempfile::TempDir;
use tokio::process::Command;

use links::link;
pub(crate) use links::write;
pub(crate) use mirror::Mirror;

use crate::error::Error;
use crate::layout::{self, STATE};
use crate::process::Streams;
use crate::terraform::Terraform;

/// What `init` has installed. The rest of the data folder selects the backend.
const INSTALLED: [&str; 4] = ["modules", "providers", "plugins", "plugin_path"];
const WORKSPACES: &str = "terraform.tfstate.d";

/// Removed on drop.
pub(crate) struct Shadow {
    folder: TempDir,
    workspace: String,
}

impl Shadow {
    /// The user's installed providers and modules, over `state`.
    pub(crate) async fn new(
        terraform: &Terraform,
        configuration: &Configuration,
        state: &[u8],
    ) -> Result<Self, Error> {
        let shadow = Self { workspace: terraform.workspace.clone(), ..Self::empty(terraform)? };
        let (own, file) = (shadow.folder.path(), shadow.state_file());
        let hash = layout::read_data(&terraform.dir, STATE)["backend"]["hash"].take();
        if !hash.is_null() {
            let config = json!({"path": own.join(STATE), "workspace_dir": own.join(WORKSPACES)});
            let record =
                json!({"version": 3, "backend": {"type": "local", "config": config, "hash": hash}});
            write(&shadow.data_dir().join(STATE), record.to_string().as_bytes())?;
        }
        file.parent().map_or(Ok(()), fs::create_dir_all).map_err(Error::io("write", &file))?;
        if !terraform.encrypts(configuration) {
            return write(&file, state).map(|()| shadow);
        }

        // Only OpenTofu can encrypt it. With no backend it writes to the working folder, so that
        // must not be the user's.
        let mirror = Mirror::new(terraform, shadow.data_dir())?;
        let mut push = shadow.enter(terraform.command("state push"));
        push.current_dir(mirror.dir()).args(["-lock=false", "-"]);
        terraform.succeed(push, Streams::Feed(state)).await?;
        if hash.is_null() {
            fs::rename(shadow.state_in(mirror.dir()), &file).map_err(Error::io("write", &file))?;
        }
        Ok(shadow)
    }

    /// The user's installed providers and modules, and no state or backend.
    fn empty(terraform: &Terraform) -> Result<Self, Error> {
        let shadow = Self {
            folder: terraform.scratch.folder()?,
            workspace: layout::DEFAULT_WORKSPACE.into(),
        };
        let (installed, data) = (layout::data_dir(&terraform.dir), shadow.data_dir());
        let mut present =
            INSTALLED.map(|name| installed.join(name)).into_iter().filter(|path| path.exists());
        fs::create_dir(&data)
            .and_then(|()| present.try_for_each(|path| link(&path, &data)))
            .map_err(Error::io("make links in", &data))?;
        Ok(shadow)
    }

    /// Makes `command` use this data folder.
    pub(crate) fn enter(&self, mut command: Command) -> Command {
        command.env("TF_DATA_DIR", self.data_dir()).env("TF_WORKSPACE", &self.workspace);
        command
    }

    /// The flags that make a `plan` use this state.
    pub(crate) fn state_flags(&self) -> [String; 2] {
        ["-lock=false".into(), format!("-state={}", self.state_file().display())]
    }

    fn state_file(&self) -> PathBuf {
        self.state_in(self.folder.path())
    }

    pub(crate) fn data_dir(&self) -> PathBuf {
        self.folder.path().join("data")
    }

    fn state_in(&self, dir: &Path) -> PathBuf {
        match self.workspace.as_str() {
            layout::DEFAULT_WORKSPACE => dir.join(STATE),
            name => dir.join(WORKSPACES).join(name).join(STATE),
        }
    }
}
