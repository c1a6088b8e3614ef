//! Makes sense of what Terraform prints when it fails.

use preapply_core::unstable::mentions;

use crate::error::Error;

const LOCKING: &[&str] =
    &["Error acquiring the state lock", "Error locking state", "failed to lock state"];
const HELD: &[&str] = &["temporarily unavailable", "already locked", "locked a portion"];
/// Failures of the disk or the database, which may come with a description of our own attempt.
const BROKEN: &[&str] = &[
    "no space left",
    "disk quota exceeded",
    "read-only file system",
    "pq:",
    "sql:",
    "driver:",
    "dial tcp",
    "read tcp",
];
/// The pg backend stores nothing about a holder. Its "Lock Info" is always our own attempt.
const HOLDER_UNKNOWN: &[&str] = &["Workspace is already locked", "locked for workspace creation"];

/// The errors in `stderr`, without colours, frames or runs of empty lines.
pub(crate) fn tidy(stderr: &str) -> String {
    let plain = anstream::adapter::strip_str(stderr).to_string();
    let mut lines: Vec<&str> =
        plain.lines().map(|line| line.trim_start_matches(['│', '╷', '╵']).trim_end()).collect();
    lines.dedup_by(|a, b| a.is_empty() && b.is_empty());
    lines.join("\n").trim().to_owned()
}

/// Terraform refuses a `-target` that leaves out a pending move.
pub(crate) fn is_about_targeting(output: &str) -> bool {
    mentions(output, &["excluded by targeting"])
}

/// [`Error::Locked`], if someone holds the lock. Locking can also fail for want of a permission,
/// of room on the disk or of a connection.
pub(crate) fn held_lock(output: &str) -> Option<Error> {
    let is_held =
        mentions(output, HELD) || (mentions(output, &["Lock Info:"]) && !mentions(output, BROKEN));
    if !(mentions(output, LOCKING) && is_held) {
        return None;
    }
    if mentions(output, HOLDER_UNKNOWN) {
        return Some(Error::Locked { id: None, holder: None });
    }
    let field = |name: &str| {
        let value =
            output.lines().find_map(|line| line.trim().strip_prefix(name)?.strip_prefix(':'))?;
        Some(value.trim().to_owned()).filter(|value| !value.is_empty())
    };
    // Older releases of the http backend name the holder's id, and then describe our own attempt.
    if mentions(output, &["HTTP remote state already locked"]) {
        let id = output.split_whitespace().find_map(|word| word.strip_prefix("ID="));
        let id = id.filter(|id| !id.is_empty()).map(str::to_owned);
        if id.is_none() || id != field("ID") {
            return Some(Error::Locked { id, holder: None });
        }
    }
    let operation = field("Operation")
        .map(|name| format!(" for {}", name.trim_start_matches("OperationType").to_lowercase()));
    // Go's zero time stands for none.
    let since = field("Created")
        .filter(|time| !time.starts_with("0001-"))
        .map(|time| format!(" since {time}"));
    let holder =
        field("Who").map(|who| who + &operation.unwrap_or_default() + &since.unwrap_or_default());
    Some(Error::Locked { id: field("ID"), holder })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_names_its_holder() {
        let output = "\x1b[31m╷\n│ Error: Error acquiring the state lock\n│ \n│ Lock Info:\n│   \
                      ID: 42\n│   Operation: OperationTypeApply\n│   Who: ci@runner\n╵\x1b[0m";
        let Some(Error::Locked { id, holder }) = held_lock(&tidy(output)) else {
            panic!("not a lock")
        };
        assert_eq!((id.as_deref(), holder.as_deref()), (Some("42"), Some("ci@runner for apply")));
    }

    #[test]
    fn a_lock_that_may_not_be_taken_is_not_a_held_one() {
        for cause in [
            "leases is forbidden",
            "write .terraform.tfstate.lock.info: no space left on device",
            "open .terraform.tfstate.lock.info: permission denied",
            "pq: permission denied for table states\nLock Info:\n  ID: ours",
        ] {
            let output = format!("Error acquiring the state lock\n\n{cause}");
            assert!(held_lock(&output).is_none(), "{cause}");
        }
    }
}
