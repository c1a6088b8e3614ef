//! Type-checks the code of the platforms that the tests do not run on.

use anyhow::Result;
use preapply_tests::Package;

use crate::shell;

const TARGETS: [&str; 2] = ["aarch64-apple-darwin", "x86_64-pc-windows-msvc"];

pub(crate) fn check() -> Result<()> {
    let mut check = shell::cargo("check --locked -p preapply -p preapply-action -p xtask");
    check.args(TARGETS.into_iter().flat_map(|target| ["--target", target]));
    check.arg("--target-dir").arg(shell::root().join("target/platforms"));
    let no_compiler = shell::root().join("xtask/src/lint/no-compiler.sh");
    check.envs([("TARGET_CC", &no_compiler), ("TARGET_AR", &no_compiler)]);
    shell::run(check.env("RUSTC", Package::RUST.program()?).env("RUSTFLAGS", "-D warnings"))
}
