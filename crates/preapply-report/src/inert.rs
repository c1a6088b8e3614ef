//! Users' text without what a terminal or a CI host would act on.

use std::sync::LazyLock;

use preapply_core::unstable::{is_unprintable, pattern};
use regex::Regex;

/// How a command to GitHub's, Azure's or TeamCity's runner begins, anywhere in a line.
pub(crate) static LOG_COMMAND: LazyLock<Regex> = LazyLock::new(|| pattern(r"(##[a-zA-Z]*)\["));

pub(crate) fn one_line(text: &str) -> String {
    inert(&text.replace('\n', " "))
}

/// `text` without what a terminal or a CI host would act on.
pub fn inert(text: &str) -> String {
    let lines = text.split('\n').map(|line| {
        let line: String =
            line.chars().map(|c| if is_unprintable(c) && c != '\t' { ' ' } else { c }).collect();
        let line = LOG_COMMAND.replace_all(&line, "$1 [").into_owned();
        // Atlantis puts a step's output into a fenced block.
        if ["::", "```"].iter().any(|it| line.trim_start().starts_with(it)) {
            format!("| {line}")
        } else {
            line
        }
    });
    lines.collect::<Vec<_>>().join("\n")
}
