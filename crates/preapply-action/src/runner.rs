//! The runner's variables, and the files through which a step hands back its results.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use uuid::Uuid;

/// GitHub drops a larger step summary whole.
pub(crate) const MAX_SUMMARY_BYTES: usize = 1024 * 1024;

/// An environment variable. The runner sets absent values to the empty string.
pub(crate) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

pub(crate) fn required(name: &str) -> Result<String> {
    variable(name).with_context(|| format!("{name} is not set"))
}

/// A new folder that later steps can read, and that the runner removes after the job.
pub(crate) fn scratch_dir() -> Result<PathBuf> {
    let dir = PathBuf::from(required("RUNNER_TEMP")?).join(format!("report-{}", Uuid::new_v4()));
    fs::create_dir_all(&dir).with_context(|| format!("cannot create {}", dir.display()))?;
    Ok(dir)
}

pub(crate) fn set_output(name: &str, value: &str) -> Result<()> {
    // No value can know a random delimiter, so none can end early and set another output.
    let end = Uuid::new_v4();
    append("GITHUB_OUTPUT", &format!("{name}<<{end}\n{value}\n{end}\n"))
}

pub(crate) fn add_summary(markdown: &str) -> Result<()> {
    append("GITHUB_STEP_SUMMARY", markdown)
}

fn append(variable: &str, text: &str) -> Result<()> {
    let path = required(variable)?;
    OpenOptions::new()
        .create(true)
        .append(true)
        .open(&path)
        .and_then(|mut file| file.write_all(text.as_bytes()))
        .with_context(|| format!("cannot write to {variable} ({path})"))
}
