use std::io;
use std::path::Path;

/// Why Terraform could not be run, or its files not be read.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Something that the user must set up or correct, with the way out.
    #[error("{0}")]
    Setup(String),
    /// A command failed.
    #[error("`{command}` failed:\n{output}")]
    Failed {
        /// The program and its subcommand.
        command: String,
        /// Its errors.
        output: String,
    },
    /// Someone else holds the state lock.
    #[error("the state is locked")]
    Locked {
        /// The lock's id, if the backend tells.
        id: Option<String>,
        /// Who holds it, for what and since when, as far as the backend tells.
        holder: Option<String>,
    },
    /// A file or process could not be used.
    #[error("cannot {action}: {cause}")]
    Io {
        /// What was tried.
        action: String,
        /// What the system said.
        cause: io::Error,
    },
    /// A signal came.
    #[error("interrupted")]
    Interrupted,
}

impl From<preapply_config::unstable::Error> for Error {
    fn from(error: preapply_config::unstable::Error) -> Self {
        Self::Setup(error.to_string())
    }
}

impl Error {
    /// For `map_err`: "cannot `verb` `path`".
    pub(crate) fn io(verb: &str, path: &Path) -> impl FnOnce(io::Error) -> Self + use<> {
        let action = format!("{verb} {}", path.display());
        |cause| Self::Io { action, cause }
    }
}
