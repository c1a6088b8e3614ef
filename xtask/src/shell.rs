//! Running programs at the root of the repository.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

pub(crate) fn root() -> &'static Path {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    package.parent().expect("the package is in a workspace")
}

/// The `preapply` that the user has named, or else the checkout's.
#[cfg(unix)]
pub(crate) fn preapply(named: Option<&Path>) -> Result<PathBuf> {
    match named {
        Some(path) => {
            path.canonicalize().with_context(|| format!("cannot find {}", path.display()))
        }
        // This program runs preapply's command line too, which saves a second build.
        None => Ok(env::current_exe()?),
    }
}

/// A command with the space-separated `args`.
pub(crate) fn command(program: impl AsRef<OsStr>, args: &str) -> Command {
    let mut command = Command::new(program);
    command.args(args.split_whitespace()).current_dir(root());
    // `cargo run` describes this package in variables that build scripts watch. Passed on, they
    // would make the next cargo rebuild what the last one built.
    let is_ours =
        |name: &str| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
    for (name, _) in env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_ours)) {
        command.env_remove(name);
    }
    command
}

pub(crate) fn cargo(args: &str) -> Command {
    command(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()), args)
}

/// Shows a command, and runs it.
pub(crate) fn run(command: &mut Command) -> Result<()> {
    eprintln!("$ {}", describe(command));
    read(command.stdout(Stdio::inherit())).map(drop)
}

/// Runs a command for its standard output.
pub(crate) fn read(command: &mut Command) -> Result<String> {
    let line = describe(command);
    let output = command.stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot run `{line}`"))?;
    ensure!(output.status.success(), "`{line}` failed");
    Ok(String::from_utf8(output.stdout)?)
}

/// One `name version features` line for each crate that `selection` builds. A repeated one may end
/// in ` (*)`.
#[cfg(unix)]
pub(crate) fn cargo_tree(selection: &str) -> Result<String> {
    read(cargo(&format!("tree --locked {selection} --prefix none")).args(["--format", "{p} {f}"]))
}

pub(crate) fn host() -> Result<String> {
    Ok(read(&mut command("rustc", "--print host-tuple"))?.trim().into())
}

/// Builds the binary of each package as it is released, and returns the folder that holds them.
pub(crate) fn build_release(packages: &[&str], target: &str) -> Result<PathBuf> {
    let mut build = cargo("build --release --locked --message-format=json-render-diagnostics");
    // With the target named, the flags do not reach procedural macros, which cannot be static.
    build.args(["--target", target]);
    if !target.contains("-apple-") {
        let flags = env::var("RUSTFLAGS").unwrap_or_default();
        build.env("RUSTFLAGS", format!("{flags} -C target-feature=+crt-static"));
    }
    build.args(packages.iter().flat_map(|name| ["--package", name]));
    let folder = read(&mut build)?.lines().find_map(|line| {
        let message: Value = serde_json::from_str(line).ok()?;
        Some(Path::new(message["executable"].as_str()?).parent()?.into())
    });
    folder.context("cargo built no binary")
}

fn describe(command: &Command) -> String {
    let program = Path::new(command.get_program()).file_name();
    let words = program.into_iter().chain(command.get_args());
    let words: Vec<_> = words.map(OsStr::to_string_lossy).collect();
    words.join(" ")
}
