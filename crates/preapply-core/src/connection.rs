//! What a provider block says of its cluster, and why that may give no answer.

use regex::Regex;

/// A provider block's `ignore_annotations` and `ignore_labels`.
#[derive(Clone, Debug, Default)]
pub struct Ignored {
    /// Patterns of annotation keys.
    pub annotations: Vec<Regex>,
    /// Patterns of label keys.
    pub labels: Vec<Regex>,
}

/// Why a provider block leads to no cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unknown {
    /// Its values are known only after the apply.
    UntilApply,
    /// It has `for_each`, and stands for many.
    ForEach,
    /// Part of the configuration could not be read, and the block may be in it.
    Unread,
    /// It leads to nothing that answers. That is an error unless the question can be done without.
    Unreachable,
}

/// A refusal to answer, with the permission that is missing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Denied(pub String);

impl Ignored {
    /// Compiles the patterns. Like the provider, takes an invalid one to match nothing.
    pub fn new(annotations: &[String], labels: &[String]) -> Self {
        let compile =
            |patterns: &[String]| patterns.iter().filter_map(|p| Regex::new(p).ok()).collect();
        Self { annotations: compile(annotations), labels: compile(labels) }
    }
}
