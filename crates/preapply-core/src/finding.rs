//! What preapply reports.

use std::fmt;

use super::{Address, ObjectId, Rule};

/// One thing that would make the apply fail or do harm.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Finding {
    /// The rule that found it.
    #[cfg_attr(feature = "schema", schemars(with = "String"))]
    pub rule: Rule,
    /// What became of it.
    pub status: Status,
    /// The resource instance that it is about.
    #[cfg_attr(feature = "schema", schemars(with = "Option<String>"))]
    pub address: Option<Address>,
    /// The Kubernetes object that it is about.
    pub object: Option<ObjectId>,
    /// Where the configuration declares the resource.
    pub location: Option<Location>,
    /// What is wrong.
    pub message: String,
    /// The flag, command or edit that resolves it; or, once repaired, what was done.
    pub help: String,
}

/// What became of a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Status {
    /// `repair` can fix it, and has not yet.
    Repairable,
    /// This run fixed it.
    Repaired,
    /// A person must act.
    Blocked,
    /// The apply may go ahead, but someone should look.
    Warning,
}

/// A line of the configuration.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Location {
    /// The file, relative to the root module, with forward slashes.
    pub file: String,
    /// The line, counted from 1.
    pub line: usize,
}

impl Finding {
    /// A finding with no address, object or location.
    pub fn new(
        rule: Rule,
        status: Status,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> Self {
        let (message, help) = (message.into(), help.into());
        Self { rule, status, address: None, object: None, location: None, message, help }
    }
}

impl Location {
    /// Line `line` of `file`.
    pub fn new(file: impl Into<String>, line: usize) -> Self {
        Self { file: file.into(), line }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Repairable => "repairable",
            Self::Repaired => "repaired",
            Self::Blocked => "blocked",
            Self::Warning => "warning",
        })
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}
