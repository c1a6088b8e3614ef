use preapply_core::Address;

/// Why a state cannot be read or edited. No message quotes a value from the state.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is nothing but white space.
    #[error("it is empty; `terraform state pull` prints nothing until there is a state")]
    Empty,
    /// It is larger than [`MAX_BYTES`](crate::MAX_BYTES).
    #[error(
        "it is larger than the limit of 1 GiB; split the configuration into smaller root modules"
    )]
    TooLarge,
    /// It is nested deeper than [`MAX_DEPTH`](crate::MAX_DEPTH).
    #[error("it is nested deeper than the limit of 128 levels; check that it is a state file")]
    TooDeep,
    /// It is not text in a known encoding.
    #[error(
        "it is not UTF-8 text, nor UTF-16 with a byte order mark; pull the state again, and save \
         it as UTF-8"
    )]
    Encoding,
    /// It stops before its end.
    #[error("it is truncated at line {line}; pull the state again, or restore a backup")]
    #[non_exhaustive]
    Truncated {
        /// The last line.
        line: usize,
    },
    /// It is not JSON.
    #[error(
        "it is not valid JSON at line {line}, column {column}; pull the state again, or restore a \
         backup"
    )]
    #[non_exhaustive]
    Syntax {
        /// The line, counted from 1.
        line: usize,
        /// The column, counted from 1.
        column: usize,
    },
    /// It is encrypted by OpenTofu.
    #[error("it is encrypted; work through OpenTofu, which has the key, and not on the file")]
    Encrypted,
    /// It is a saved plan, or the output of `show -json`.
    #[error("it is a plan or the output of `show -json`, not a state; use `terraform state pull`")]
    Plan,
    /// It is in the format of Terraform 0.11 or older.
    #[error(
        "it is in state format {0}, from Terraform 0.11 or older; run `terraform apply` once with \
         0.12 to upgrade it"
    )]
    OldFormat(u64),
    /// It is in a format newer than 4.
    #[error("it is in state format {0}, and this release knows only format 4; upgrade preapply")]
    NewFormat(u64),
    /// It is JSON, but not shaped like a state.
    #[error("it is not a valid state: {0}; use the output of `terraform state pull`")]
    Malformed(String),
    /// An edit names an address that has no entry.
    #[error("{0} is not in the state")]
    NotFound(Box<Address>),
    /// A rename would overwrite an entry.
    #[error("{0} is already in the state")]
    Occupied(Box<Address>),
}

impl Error {
    /// serde's own messages can quote the input, so only the position is kept.
    pub(crate) fn from_json(error: &serde_json::Error, expected: &str) -> Self {
        use serde_json::error::Category;
        match error.classify() {
            Category::Eof => Self::Truncated { line: error.line() },
            Category::Syntax | Category::Io => {
                Self::Syntax { line: error.line(), column: error.column() }
            }
            Category::Data => Self::Malformed(format!("expected {expected}")),
        }
    }
}
