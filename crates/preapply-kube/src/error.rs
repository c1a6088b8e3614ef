use preapply_core::unstable::Denied;

/// Why the cluster gave no answer. No message holds a credential.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The connection's settings are missing or cannot be used.
    #[error("{0}")]
    Settings(String),
    /// The credential plugin is missing, failed or hung.
    #[error("the credential plugin `{command}` {problem}")]
    #[non_exhaustive]
    Plugin {
        /// The program.
        command: String,
        /// What went wrong, and the way out.
        problem: String,
    },
    /// The server did not accept the credentials.
    #[error(
        "{server} rejected the credentials (401 Unauthorized); they may have expired, so log in \
         again"
    )]
    #[non_exhaustive]
    Unauthorized {
        /// The API server.
        server: String,
    },
    /// The caller lacks a permission, which the message names.
    #[error("{0}")]
    Forbidden(String),
    /// The server could not be reached, or kept failing until the deadline.
    #[error(
        "cannot {action} on {server}: {cause}. Check that the cluster is up and reachable from \
         here"
    )]
    #[non_exhaustive]
    Unavailable {
        /// The API server.
        server: String,
        /// What was tried.
        action: String,
        /// The last failure.
        cause: String,
    },
    /// The server refused the request itself: by validation, a quota or a policy, say.
    #[error("the server refused to {action} ({code}): {reason}")]
    #[non_exhaustive]
    Rejected {
        /// What was tried.
        action: String,
        /// The HTTP status.
        code: u16,
        /// The server's words.
        reason: String,
    },
    /// A name that no Kubernetes object can have.
    #[error(
        "`{0}` is not a valid name: Kubernetes allows only lower-case letters, digits, `-` and, \
         outside namespaces, `.`"
    )]
    InvalidName(String),
}

impl Error {
    pub(crate) fn is_caused_by(&self, wanted: &str) -> bool {
        matches!(self, Self::Unavailable { cause, .. } if cause == wanted)
    }
}

#[doc(hidden)]
impl From<Denied> for Error {
    fn from(Denied(message): Denied) -> Self {
        Self::Forbidden(message)
    }
}
