//! What can go wrong with a provider.

/// A provider's failure. Only [`Error::Refused`] can quote a value.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// It could not be run, or did not introduce itself.
    #[error("the provider did not start: {0}")]
    Start(String),
    /// It ended before it could be called.
    #[error("the provider exited as it started")]
    Exited,
    /// It crashed, or broke off the call.
    #[error("the provider stopped without an answer ({0:?})")]
    Stopped(tonic::Code),
    /// It is still silent.
    #[error("the provider did not answer in time")]
    TimedOut,
    /// Its own errors, each with its summary and detail.
    #[error("{0}")]
    Refused(String),
    /// It has no such resource type.
    #[error("the provider has no resource type {0}")]
    UnknownType(String),
    /// A value or a schema has another shape than the protocol allows.
    #[error("a value does not fit the provider's schema")]
    Shape,
}

impl Error {
    /// Whether the process is gone, so that only a new one can do the work.
    pub fn is_crash(&self) -> bool {
        use tonic::Code::{Cancelled, Internal, Unavailable, Unknown};
        matches!(self, Self::Exited | Self::Stopped(Cancelled | Internal | Unavailable | Unknown))
    }
}
