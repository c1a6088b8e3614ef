//! This repository, and the programs built from it.

use std::collections::HashMap;
use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;

/// The root of the repository.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("the package is in a workspace")
}

/// A freshly built binary or example of the workspace, such as `preapply` or `edit_state`.
///
/// If `PREAPPLY_LAB_BINARIES` names a folder, nothing is built: binaries are taken from there, and
/// examples from `examples` inside it.
pub fn binary(name: &str) -> PathBuf {
    static BUILT: LazyLock<Result<HashMap<String, PathBuf>, String>> = LazyLock::new(build);
    let found = match env::var_os("PREAPPLY_LAB_BINARIES").map(|dir| repository().join(dir)) {
        Some(dir) => [dir.join(name), dir.join("examples").join(name)]
            .into_iter()
            .find(|path| path.is_file()),
        None => BUILT
            .as_ref()
            .unwrap_or_else(|log| panic!("the build failed:\n{log}"))
            .get(name)
            .cloned(),
    };
    found.unwrap_or_else(|| panic!("there is no binary or example called {name}"))
}

fn build() -> Result<HashMap<String, PathBuf>, String> {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    // Examples bring in the dev-dependencies, so features resolve as in `cargo test --workspace`.
    cargo
        .args(["build", "--quiet", "--workspace", "--bins", "--examples"])
        .arg("--message-format=json-render-diagnostics")
        .current_dir(repository());
    // Build scripts watch what cargo sets for the running package, and would all run again.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(&name);
        }
    }
    let output = cargo.output().map_err(|error| error.to_string())?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into_owned());
    }
    let executable = |line: &str| {
        let message: Value = serde_json::from_str(line).ok()?;
        Some((message["target"]["name"].as_str()?.into(), message["executable"].as_str()?.into()))
    };
    Ok(String::from_utf8_lossy(&output.stdout).lines().filter_map(executable).collect())
}
