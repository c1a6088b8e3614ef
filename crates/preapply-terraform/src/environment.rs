//! The environment that Terraform runs in.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use tokio::process::Command;

use crate::layout;

const LOG_PATH: &str = "TF_LOG_PATH";

/// How the user's environment is changed for every command.
pub(crate) struct Environment {
    /// Absolute, because rehearsals run in another folder.
    log_file: Option<PathBuf>,
    /// Named in every command, or a `workspace select` in the same folder would redirect the run.
    workspace: String,
}

impl Environment {
    pub(crate) fn new(dir: &Path, workspace: &str) -> Self {
        let named = env::var_os(LOG_PATH).filter(|path| !path.is_empty());
        let log_file = named.map(|path| dir.join(path)).filter(|path| takes_log(path));
        let wants_log = env::vars_os().any(|(name, level)| {
            name.to_string_lossy().starts_with("TF_LOG")
                && name != LOG_PATH
                && !(level.is_empty() || level.eq_ignore_ascii_case("off"))
        });
        if wants_log && log_file.is_none() {
            tracing::warn!(
                "Terraform's log is off, because it holds secrets; to have it, set {LOG_PATH} to \
                 a file that can be written"
            );
        }
        Self { log_file, workspace: workspace.into() }
    }

    pub(crate) fn apply_to(&self, command: &mut Command) {
        command.env("CHECKPOINT_DISABLE", "1").env("TF_IN_AUTOMATION", "1");
        command.env("TF_WORKSPACE", &self.workspace);
        // `PlanArgs` has those for the plan. Any other could slip a `-force` into a push.
        remove_variables(command, "TF_CLI_ARGS");
        match &self.log_file {
            Some(file) => drop(command.env(LOG_PATH, file)),
            None => {
                // A log with no file goes to the errors that preapply shows.
                remove_variables(command, "TF_LOG");
                // Unless told not to, providers trace every call, for Terraform to parse and discard.
                command.env("TF_LOG_SDK", "off");
            }
        }
    }
}

/// Whether Terraform can open `path`, and it is not one of the streams that preapply reads.
fn takes_log(path: &Path) -> bool {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    !layout::names_descriptor(path)
        && fs::metadata(path).ok().is_none_or(|found| found.is_file())
        && options.read(true).append(true).create(true).open(path).is_ok()
}

pub(crate) fn remove_variables(command: &mut Command, prefix: &str) {
    for (name, _) in env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with(prefix)) {
        command.env_remove(name);
    }
}
