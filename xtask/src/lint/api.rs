//! The examples of the release must still compile, unchanged, against today's libraries.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::shell::{self, cargo};

/// The commit of release 0.1.0.
const RELEASE: &str = "e7352e39653814fa97089320e98725a19533975a";
/// What its examples may name.
const LIBRARIES: &[&str] =
    &["preapply", "preapply_core", "preapply_kube", "preapply_tfstate", "kube", "tokio"];

pub(super) fn check() -> Result<()> {
    let git = |args: String| shell::read(&mut shell::command("git", &args));
    let files = git(format!("ls-tree -r --name-only {RELEASE} crates")).with_context(|| {
        format!(
            "cannot read the release, {RELEASE}; in a shallow clone, run `git fetch --unshallow`"
        )
    })?;
    let examples: Vec<&str> = files.lines().filter(|path| path.contains("/examples/")).collect();
    ensure!(!examples.is_empty(), "the release has no examples");

    let (libraries, scratch) = (checked_libraries()?, tempfile::tempdir()?);
    for example in examples {
        eprintln!("$ rustc {example} (as released)");
        let source = scratch.path().join(Path::new(example).file_name().context("no file name")?);
        fs::write(&source, git(format!("show {RELEASE}:{example}"))?)?;

        let rustc = env::var_os("RUSTC").unwrap_or_else(|| "rustc".into());
        let mut rustc = shell::command(rustc, "--edition=2024 --emit=metadata --out-dir");
        rustc.arg(scratch.path()).arg(source);
        for (name, file) in &libraries {
            rustc.arg(format!("--extern={name}={}", file.display()));
            rustc.args(file.parent().map(|folder| format!("-Ldependency={}", folder.display())));
        }
        shell::read(&mut rustc)
            .with_context(|| format!("the public API has changed: {example} no longer compiles"))?;
    }
    Ok(())
}

/// The metadata that `cargo check` has left. A crate of its own would check every dependency again.
fn checked_libraries() -> Result<BTreeMap<String, PathBuf>> {
    let check = "check --workspace --all-targets --locked --quiet --message-format=json";
    let library = |line: &str| {
        let message: Value = serde_json::from_str(line).ok()?;
        let (target, files) = (&message["target"], message["filenames"].as_array()?);
        let name = target["name"].as_str().filter(|name| LIBRARIES.contains(name))?;
        let file = files.iter().filter_map(Value::as_str).find(|file| file.ends_with(".rmeta"))?;
        let is_library = target["kind"][0] == "lib" && message["profile"]["test"] == false;
        is_library.then(|| (name.into(), file.into()))
    };
    Ok(shell::read(&mut cargo(check))?.lines().filter_map(library).collect())
}
