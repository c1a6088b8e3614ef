//! Which engine and which providers are installed.

use std::path::Path;

use semver::Version;

use crate::layout;

/// Terraform or OpenTofu, at some version.
#[derive(Clone, Debug)]
pub struct Engine {
    /// Whether it is OpenTofu.
    pub is_opentofu: bool,
    /// Its version.
    pub version: Version,
}

/// An installed provider.
#[derive(Clone, Debug)]
pub struct Provider {
    /// Its source address. Terraform 0.12 knows none.
    pub source: Option<String>,
    /// Its version.
    pub version: Version,
}

impl Engine {
    /// Whether it is release `major.minor` or later.
    pub fn is_at_least(&self, major: u64, minor: u64) -> bool {
        (self.version.major, self.version.minor) >= (major, minor)
    }

    /// The usual name of its binary.
    pub fn command(&self) -> &'static str {
        if self.is_opentofu { "tofu" } else { "terraform" }
    }

    /// Whether `subcommand`, which is not `plan`, accepts `-var` and may need it.
    pub(crate) fn takes_variables(&self, subcommand: &str) -> bool {
        match (self.is_opentofu, subcommand) {
            // Until then any variable is refused beside a saved plan.
            (true, "apply") => self.is_at_least(1, 11),
            // They may be in the backend and in the encryption key.
            (true, _) => self.is_at_least(1, 8),
            // No plan keeps an ephemeral variable. Beside a saved plan, 1.9 refuses every `-var`, and
            // 1.10.0 a list.
            (false, "apply") => self.version >= semver::Version::new(1, 10, 2),
            // A `const` variable may be in the source of a module.
            (false, _) => self.is_at_least(1, 15) && subcommand != "workspace list",
        }
    }

    pub(crate) fn reads_tofu_files(&self) -> bool {
        self.is_opentofu && self.is_at_least(1, 8)
    }

    /// Reads the output of `version`, which has the same shape in every release. `-json` has not.
    pub(crate) fn parse(output: &str) -> Option<Self> {
        output.lines().find_map(|line| {
            let (name, version) = line.trim().split_once(" v")?;
            let version =
                version.parse().ok().filter(|_| matches!(name, "Terraform" | "OpenTofu"))?;
            Some(Self { is_opentofu: name == "OpenTofu", version })
        })
    }
}

impl Provider {
    pub(crate) fn find(
        name: &str,
        version_output: &str,
        engine: &Engine,
        dir: &Path,
    ) -> Option<Self> {
        let listed = version_output.lines().filter_map(|line| {
            let (source, version) =
                line.trim().strip_prefix("+ provider")?.trim().split_once(" v")?;
            let is_ours = source.rsplit(['/', '.']).next() == Some(name);
            let source = Some(source.to_owned()).filter(|source| source.contains('/'));
            Some(Self { source, version: version.parse().ok().filter(|_| is_ours)? })
        });
        // A lock file that both engines have written to lists the provider twice.
        let is_native = |provider: &Self| {
            provider.source.as_ref().is_some_and(|source| source.contains("opentofu"))
                == engine.is_opentofu
        };
        listed
            .max_by_key(is_native)
            .or_else(|| (!engine.is_at_least(0, 13)).then(|| in_plugin_dirs(name, dir)).flatten())
    }
}

/// Terraform 0.12 does not list what `init -plugin-dir` chose, but keeps its hash.
fn in_plugin_dirs(name: &str, dir: &Path) -> Option<Provider> {
    let prefix = format!("terraform-provider-{name}_v");
    let folders = layout::plugin_dirs(dir).into_iter();
    folders.flat_map(|folder| layout::children(&dir.join(folder))).find_map(|file| {
        let rest = file.file_name()?.to_str()?.strip_prefix(&prefix)?;
        let version = rest.trim_end_matches(".exe").split('_').next()?.parse().ok()?;
        layout::is_locked_plugin(dir, &file).then_some(Provider { source: None, version })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn provider(output: &str) -> Option<(Option<String>, String)> {
        let provider = Provider::find(
            "kubernetes",
            output,
            &Engine::parse(output).unwrap(),
            Path::new("/nowhere"),
        )?;
        Some((provider.source, provider.version.to_string()))
    }

    #[test]
    fn each_generation_of_output_is_read() {
        assert_eq!(
            provider("Terraform v0.12.31\n+ provider.kubernetes v1.11.2\n"),
            Some((None, "1.11.2".into()))
        );
        let both = "OpenTofu v1.11.5\non linux_amd64\n+ provider \
                    registry.opentofu.org/hashicorp/kubernetes v3.1.0\n+ provider \
                    registry.terraform.io/hashicorp/kubernetes v2.0.0\n";
        assert_eq!(
            provider(both),
            Some((Some("registry.opentofu.org/hashicorp/kubernetes".into()), "3.1.0".into()))
        );
        assert_eq!(
            provider("Terraform v1.5.7\n+ provider example.com/kubernetes/other v1.0.0\n"),
            None
        );
        assert!(Engine::parse("Python v3.11.0").is_none());
    }
}
