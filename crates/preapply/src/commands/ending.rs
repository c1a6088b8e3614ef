use std::path::PathBuf;

/// What a command that has come to its end adds to the ledger's account.
pub(super) enum Ending {
    Usual,
    /// It has left the plan of `--out` here.
    Saved(PathBuf),
    /// It has a sentence of its own for when nothing is wrong.
    AllClear(String),
}
