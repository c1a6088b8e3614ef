//! The two ways in which a run stops early.

use std::io;
use std::path::Path;

use preapply_core::unstable::{Denied, SensitiveNames};
use preapply_core::{Finding, Rule, Status};

use preapply_terraform::unstable as terraform;

/// Why a run could not finish. Each message is whole: it names the cause and the way out.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An option, the configuration or the set-up is wrong.
    #[error("{0}")]
    Input(String),
    /// Terraform failed, for a reason that no rule explains.
    #[error("{0}")]
    Terraform(String),
    /// The cluster could not be reached, or refused.
    #[error(transparent)]
    Cluster(preapply_kube::Error),
    /// The state, or a record in `.preapply/`, cannot be read or edited.
    #[error("{0}")]
    State(String),
    /// A file or process could not be used.
    #[error("cannot {action}: {cause}")]
    #[non_exhaustive]
    Io {
        /// What was tried.
        action: String,
        /// What the system said.
        cause: io::Error,
    },
    /// The run's `Interrupt` was triggered.
    #[error("interrupted; run the same command again to finish")]
    Interrupted,
}

/// An error, or findings that a person must act on.
#[derive(Debug)]
pub enum Stop {
    /// The run cannot go on.
    Failed(Error),
    /// The findings beyond those in the ledger.
    Blocked(Vec<Finding>),
}

impl Error {
    /// For `map_err`: "cannot `verb` `path`".
    #[doc(hidden)]
    pub fn io(verb: &str, path: &Path) -> impl FnOnce(io::Error) -> Self + use<> {
        let action = format!("{verb} {}", path.display());
        |cause| Self::Io { action, cause }
    }

    /// "cannot `action`".
    #[doc(hidden)]
    pub fn cannot(action: String, cause: io::Error) -> Self {
        Self::Io { action, cause }
    }

    /// For a plan that fails, where no rule says why.
    #[doc(hidden)]
    pub fn plan(command: &str, failure: &str) -> Self {
        Self::Terraform(format!("`{command} plan` failed:\n{failure}"))
    }

    /// The same error, without `names` in its message.
    pub(crate) fn hiding(mut self, names: &SensitiveNames) -> Self {
        use preapply_kube::Error::{Forbidden, InvalidName, Rejected, Unavailable};
        let texts = match &mut self {
            Self::Input(text)
            | Self::Terraform(text)
            | Self::State(text)
            | Self::Cluster(Forbidden(text) | InvalidName(text)) => vec![text],
            Self::Cluster(
                Rejected { action, reason, .. } | Unavailable { action, cause: reason, .. },
            ) => vec![action, reason],
            Self::Cluster(_) | Self::Io { .. } | Self::Interrupted => Vec::new(),
        };
        texts.into_iter().for_each(|text| *text = names.hide(text));
        self
    }

    #[doc(hidden)]
    pub fn editing(error: preapply_tfstate::Error) -> Self {
        Self::State(format!("cannot edit the state: {error}"))
    }
}

impl Stop {
    /// One blocked finding, with no address.
    pub fn blocked(rule: Rule, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self::Blocked(vec![Finding::new(rule, Status::Blocked, message, help)])
    }

    /// Someone else holds the state lock.
    pub fn locked(id: Option<&str>, holder: Option<&str>) -> Self {
        let by = holder.map(|holder| format!(" by {holder}")).unwrap_or_default();
        let mut help = "Let that run finish, or raise --lock-timeout.".to_owned();
        if let Some(id) = id {
            help += &format!(" Only if it is certainly dead, run `terraform force-unlock {id}`.");
        }
        Self::blocked(Rule::StateLocked, format!("The state is locked{by}."), help)
    }

    /// Whether a cluster has answered no, so that the request certainly had no effect.
    pub(crate) fn is_refusal(&self) -> bool {
        use preapply_kube::Error::{Forbidden, Rejected, Unauthorized};
        matches!(
            self,
            Self::Failed(Error::Cluster(Forbidden(_) | Rejected { .. } | Unauthorized { .. }))
        )
    }
}

impl From<Denied> for Stop {
    fn from(denied: Denied) -> Self {
        Self::Failed(Error::Cluster(denied.into()))
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<terraform::Error> for Stop {
    fn from(error: terraform::Error) -> Self {
        Self::Failed(match error {
            terraform::Error::Locked { id, holder } => {
                return Self::locked(id.as_deref(), holder.as_deref());
            }
            terraform::Error::Setup(message) => Error::Input(message),
            terraform::Error::Failed { .. } => Error::Terraform(error.to_string()),
            terraform::Error::Io { action, cause } => Error::Io { action, cause },
            terraform::Error::Interrupted => Error::Interrupted,
        })
    }
}
