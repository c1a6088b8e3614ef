//! What each library must not bring to those who depend on it.

use anyhow::{Result, bail};

use crate::shell;

/// Tells k8s-openapi's version features from its others in the output of `cargo tree`.
const VERSION_FEATURE: &str = "v1_";

/// What a crate that talks to nothing has no use for.
const IO: &[&str] = &["tokio", "kube", "k8s-openapi", "clap"];

/// Each library, with default features off, and the crates that it must do without.
const LIBRARIES: &[(&str, &[&str])] = &[
    ("preapply-config", IO),
    ("preapply-core", IO),
    ("preapply-crds", IO),
    ("preapply-forecast", &["preapply-helm", "preapply-providers", "tokio", "kube", "clap"]),
    ("preapply-helm", IO),
    ("preapply-judge", &["preapply-rules", "tokio", "kube", "clap"]),
    ("preapply-providers", IO),
    ("preapply-picture", IO),
    ("preapply-rules", &["tokio", "kube", "clap"]),
    ("preapply-report", IO),
    ("preapply-tfstate", IO),
    ("preapply-terraform", &["kube", "k8s-openapi", "clap"]),
    ("preapply-kube", &["preapply-terraform", "preapply-tfstate", "clap"]),
    ("preapply-watch", &["preapply-terraform", "preapply-providers", "preapply-picture", "clap"]),
    ("preapply-gate", &["preapply-core", "preapply-plugin", "preapply-terraform", "clap"]),
    ("preapply-plugin", &["preapply-core", "kube", "k8s-openapi", "prost-build", "clap"]),
    ("preapply-dry-run", &["preapply-rules", "preapply-terraform", "preapply-engine", "clap"]),
    (
        "preapply-engine",
        &["preapply-dry-run", "preapply-gate", "preapply-plugin", "preapply-report", "clap"],
    ),
    ("preapply", &["clap", "octocrab"]),
];

const BINARIES: [&str; 2] = ["preapply", "preapply-action"];

pub(super) fn check() -> Result<()> {
    let mut problems = Vec::new();
    for &(library, forbidden) in LIBRARIES {
        let tree = tree(library, "--no-default-features")?;
        for name in forbidden.iter().filter(|name| line_of(&tree, name).is_some()) {
            problems.push(format!("{library} must not depend on {name}"));
        }
        if picks_version(&tree) {
            problems.push(format!("{library} must leave k8s-openapi's version to its consumer"));
        }
    }
    // Inside the repository, .cargo/config.toml would hide the lack of one.
    for binary in BINARIES {
        if !picks_version(&tree(binary, "")?) {
            problems.push(format!("{binary} must enable a version feature of k8s-openapi"));
        }
    }
    if !problems.is_empty() {
        bail!("{}", problems.join("\n"));
    }
    Ok(())
}

/// What a consumer of `package` would build.
fn tree(package: &str, flags: &str) -> Result<String> {
    shell::cargo_tree(&format!("--package {package} {flags} --edges normal,build"))
}

fn line_of<'a>(tree: &'a str, name: &str) -> Option<&'a str> {
    tree.lines().find(|line| line.split(' ').next() == Some(name))
}

fn picks_version(tree: &str) -> bool {
    line_of(tree, "k8s-openapi").is_some_and(|line| line.contains(VERSION_FEATURE))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_whole_names_and_version_features() {
        let tree = "kube-core v5.3.0 \nk8s-openapi v0.29.0 earliest,std,v1_33\n";
        assert!(line_of(tree, "kube-core").is_some());
        assert!(line_of(tree, "kube").is_none());
        assert!(picks_version(tree));
        assert!(!picks_version("k8s-openapi v0.29.0 std\n"));
    }
}
