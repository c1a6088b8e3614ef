//! Type-checks the code of the platforms that the tests do not run on.

use std::fs;

use anyhow::{Context, Result};
use preapply_tests::Package;

use crate::shell;

const TARGETS: [&str; 2] = ["aarch64-apple-darwin", "x86_64-pc-windows-msvc"];

pub(super) fn check() -> Result<()> {
    let mut check = shell::cargo("check --locked --package preapply --package preapply-action");
    check.args(["--package", "xtask"]).env("RUSTC", Package::RUST.program()?);
    check.arg("--target-dir").arg(shell::root().join("target/platforms"));
    let ring = ring_library()?;
    for target in TARGETS {
        // Stands in for ring's build script, which wants that platform's C compiler.
        let no_build = format!("target.{target}.{ring}.rustc-link-lib=[]");
        check.args(["--target", target, "--config", &no_build]);
    }
    shell::run(check.env("RUSTFLAGS", "-D warnings"))
}

/// The `links` name of the locked version, such as `ring_core_0_17_14_`.
fn ring_library() -> Result<String> {
    let lock = fs::read_to_string(shell::root().join("Cargo.lock"))?;
    let version =
        lock.split("name = \"ring\"\nversion = \"").nth(1).and_then(|it| it.split('"').next());
    Ok(format!("ring_core_{}_", version.context("Cargo.lock has no ring")?.replace('.', "_")))
}
