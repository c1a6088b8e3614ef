//! A comment's body: a hidden marker that says what it is about, then the report.

use sha2::{Digest, Sha256};

/// GitHub takes 65,536 characters. This leaves room for the marker.
pub(crate) const MAX_TEXT_BYTES: usize = 65_536 - 128;

pub(crate) struct Draft(String);

impl Draft {
    pub(crate) fn new(module: &str, workspace: &str, text: &str) -> Self {
        // Hashed, so that no name can close the HTML comment.
        let key = Sha256::digest(format!("{module}\0{workspace}"));
        Self(format!("<!-- preapply {key:x} -->\n{text}"))
    }

    pub(crate) fn from_body(body: String) -> Self {
        Self(body)
    }

    pub(crate) fn body(&self) -> &str {
        &self.0
    }

    /// Whether `other` is about the same module and workspace. A marker that is quoted, or anywhere
    /// but on the first line, does not count.
    pub(crate) fn replaces(&self, other: &str) -> bool {
        other.lines().next() == self.0.lines().next()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_module_and_workspace_has_its_own_marker() {
        let draft = Draft::new("a", "bc", "new");
        assert!(draft.replaces(Draft::new("a", "bc", "old").body()));
        for (module, workspace) in [("a", "b"), ("b", "bc"), ("ab", "c")] {
            assert!(!draft.replaces(Draft::new(module, workspace, "new").body()));
        }
    }

    #[test]
    fn the_longest_text_fits_in_a_comment() {
        let draft = Draft::new(&"-->".repeat(999), "default", &"x".repeat(MAX_TEXT_BYTES));
        assert!(draft.body().len() <= 65_536);
        assert_eq!(draft.body().matches("-->").count(), 1);
    }
}
