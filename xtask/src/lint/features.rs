//! `cargo xtask` must build its dependencies as the tests do, or they are compiled twice.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};

use crate::shell;

pub(super) fn check() -> Result<()> {
    let ours = builds("--package xtask --edges normal,build")?;
    let tested = builds("--workspace --edges normal,build,dev")?;
    let repeated = Vec::from_iter(ours.difference(&tested).map(String::as_str));
    ensure!(
        repeated.is_empty(),
        "the tests enable more features of these crates; run `cargo hakari generate`:\n{}",
        repeated.join("\n")
    );
    Ok(())
}

/// Each crate that would be built, with its features.
fn builds(selection: &str) -> Result<BTreeSet<String>> {
    let tree = shell::cargo_tree(selection)?;
    Ok(tree.lines().map(|line| line.trim_end_matches(" (*)").to_owned()).collect())
}
