use std::io;
use std::path::Path;

/// Why a file could not be read or edited. The message has the way out.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub(crate) String);

impl Error {
    /// For `map_err`: "cannot `verb` `path`".
    pub(crate) fn io(verb: &str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self(format!("cannot {verb} {}: {cause}", path.display()))
    }
}
