//! Finds the binary.
//!
//! The wrappers of setup-terraform and setup-opentofu copy all output, and so the whole state,
//! into the step's outputs. Each keeps the real binary beside itself, as `NAME-bin`.

use std::env;
use std::path::{Path, PathBuf};

use crate::error::Error;

const ENGINES: [(&str, &str); 2] = [("terraform", "TERRAFORM_CLI_PATH"), ("tofu", "TOFU_CLI_PATH")];

/// The absolute path of `named`, or of the default.
pub(crate) fn find(named: Option<&Path>) -> Result<PathBuf, Error> {
    let found = match named {
        Some(name) => which::which(name).map_err(|_| {
            Error::Setup(format!("cannot find the program {}; correct --terraform", name.display()))
        })?,
        None => default().ok_or_else(|| {
            Error::Setup(
                "neither terraform nor tofu is on PATH; install one, or name it with --terraform"
                    .into(),
            )
        })?,
    };
    let found = std::path::absolute(&found).map_err(Error::io("find", &found))?;
    let name = found.file_stem().and_then(|name| name.to_str());
    Ok(found.parent().zip(name).and_then(|(dir, name)| unwrapped(dir, name)).unwrap_or(found))
}

fn default() -> Option<PathBuf> {
    let set_up =
        |(name, variable): &(&str, &str)| unwrapped(Path::new(&env::var_os(variable)?), name);
    ENGINES
        .iter()
        .find_map(set_up)
        .or_else(|| ENGINES.iter().find_map(|(name, _)| which::which(name).ok()))
}

fn unwrapped(dir: &Path, name: &str) -> Option<PathBuf> {
    let is_engine = ENGINES.iter().any(|(engine, _)| *engine == name);
    let real = dir.join(format!("{name}-bin{}", env::consts::EXE_SUFFIX));
    (is_engine && real.is_file()).then_some(real)
}
