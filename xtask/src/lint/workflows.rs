//! Lints for the Action, the workflows and the shell scripts. None of them uses the network.

use std::fs;
use std::path::Path;

use anyhow::Result;
use preapply_tests::Package;

use crate::shell::{self, command, root};

/// How the examples name this Action.
const PLACEHOLDER: &str = concat!("OWNER/preapply@v", env!("CARGO_PKG_VERSION"));

pub(super) fn check() -> Result<()> {
    let shellcheck = Package::SHELLCHECK.program()?;
    let scripts = ".ci/run crates/preapply-action/get-binary.sh xtask/src/lint/no-compiler.sh";
    shell::run(&mut command(&shellcheck, scripts))?;

    let examples = workflows_in("docs/examples")?;
    let workflows = [workflows_in(".github/workflows")?, examples].concat();
    let mut zizmor = command(
        Package::ZIZMOR.program()?,
        "--offline --quiet --strict-collection --config .github/zizmor.yml action.yml",
    );
    // zizmor takes a file named on its command line for a workflow, wherever it is.
    shell::run(zizmor.args(&workflows))?;

    let copy = tempfile::tempdir()?;
    copy_with_local_action(&workflows, copy.path())?;
    let mut actionlint = command(Package::ACTIONLINT.program()?, "-pyflakes= -shellcheck");
    shell::run(actionlint.arg(shellcheck).args(&workflows).current_dir(copy.path()))
}

fn workflows_in(folder: &str) -> Result<Vec<String>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(root().join(folder))? {
        paths.push(format!("{folder}/{}", entry?.file_name().display()));
    }
    paths.retain(|path| path.ends_with(".yml"));
    paths.sort();
    Ok(paths)
}

/// actionlint checks `action.yml`, and the inputs and outputs that a step uses, only for a local
/// action in a repository.
fn copy_with_local_action(workflows: &[String], to: &Path) -> Result<()> {
    for folder in [".git", ".github/workflows", "docs/examples"] {
        fs::create_dir_all(to.join(folder))?;
    }
    for path in workflows.iter().map(String::as_str).chain(["action.yml"]) {
        let text = fs::read_to_string(root().join(path))?;
        fs::write(to.join(path), text.replace(PLACEHOLDER, "./"))?;
    }
    Ok(())
}
