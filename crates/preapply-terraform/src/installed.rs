//! Where the binary is that Terraform runs for a provider.

use std::path::{Path, PathBuf};
use std::{env, fs};

use hcl_edit::expr::{Expression, ObjectKey};
use hcl_edit::structure::Body;

use crate::layout::{self, children};
use crate::terraform::Terraform;
use crate::version::Provider;

const OVERRIDES: &str = "dev_overrides";

impl Terraform {
    /// The binary of the provider called `name`. `selected` is what `init` chose, if anything.
    ///
    /// Whatever its origin, `init` leaves a copy or a link in the data folder. Only a development
    /// override, and Terraform 0.12, run a provider from elsewhere.
    pub fn provider_binary(&self, name: &str, selected: Option<&Provider>) -> Option<PathBuf> {
        if !self.engine.is_at_least(0, 13) {
            return self.locked_by_hash(name);
        }
        let registry = if self.engine.is_opentofu { "opentofu.org" } else { "terraform.io" };
        let full = |source: &str| match source.matches('/').count() {
            1 => format!("registry.{registry}/{source}").to_lowercase(),
            _ => source.to_lowercase(),
        };
        let source = selected.and_then(|provider| provider.source.clone());
        let source = full(&source.unwrap_or_else(|| format!("hashicorp/{name}")));

        let files = self.cli_configuration().into_iter();
        let mut overrides = files.filter_map(|file| dev_overrides(&fs::read_to_string(file).ok()?));
        if let Some((_, folder)) =
            overrides.find_map(|listed| listed.into_iter().find(|(it, _)| full(it) == source))
        {
            return binaries(&self.dir.join(folder), name).min();
        }
        // Terraform 0.13 calls the folder `plugins`.
        let root = if self.engine.is_at_least(0, 14) { "providers" } else { "plugins" };
        let versions = layout::data_dir(&self.dir).join(root).join(source);
        let platforms = children(&versions.join(selected?.version.to_string()));
        // An engine under emulation has another platform than we do.
        let found = platforms.flat_map(|platform| binaries(&platform, name));
        found.min_by_key(|binary| (!is_native(binary), binary.clone()))
    }

    /// Terraform 0.12 searches several folders for the file whose hash `init` recorded.
    fn locked_by_hash(&self, name: &str) -> Option<PathBuf> {
        let plugins = layout::data_dir(&self.dir).join("plugins");
        let mut folders = layout::plugin_dirs(&self.dir);
        let user = user_folder("terraform.d").map(|folder| folder.join("plugins"));
        for root in [plugins, self.dir.join("terraform.d/plugins")].into_iter().chain(user) {
            folders.extend(children(&root).chain([root.clone()]));
        }
        folders.push(".".into());
        folders.extend(self.binary.canonicalize().ok().and_then(|it| Some(it.parent()?.into())));
        let mut found = folders.iter().flat_map(|folder| binaries(&self.dir.join(folder), name));
        found.find(|binary| layout::is_locked_plugin(&self.dir, binary))
    }

    /// The files that configure the engine itself.
    fn cli_configuration(&self) -> Vec<PathBuf> {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
        if let Some(file) = variable("TF_CLI_CONFIG_FILE").or_else(|| variable("TERRAFORM_CONFIG"))
        {
            return vec![self.dir.join(file)];
        }
        let rc =
            |name: &str| user_folder(&format!("{name}{}rc", if cfg!(windows) { "." } else { "" }));
        let xdg = variable("XDG_CONFIG_HOME").map(|it| Path::new(&it).join("opentofu/tofurc"));
        let candidates = if self.engine.is_opentofu {
            vec![rc("tofu"), rc("terraform"), xdg]
        } else {
            vec![rc("terraform")]
        };
        let main = candidates.into_iter().flatten().find(|file| file.exists());
        let more = user_folder("terraform.d").into_iter().flat_map(|folder| children(&folder));
        main.into_iter()
            .chain(more.filter(|it| it.extension().is_some_and(|it| it == "tfrc")))
            .collect()
    }
}

/// Each source with its folder.
fn dev_overrides(text: &str) -> Option<Vec<(String, String)>> {
    // The file is in HCL 1, where a block may have quoted keys. In HCL 2, only an object may.
    let mut parts = text.split(OVERRIDES);
    let text = parts.next()?.to_owned()
        + &parts
            .map(|rest| {
                let sign = if rest.trim_start().starts_with('{') { " =" } else { "" };
                format!("{OVERRIDES}{sign}{rest}")
            })
            .collect::<String>();
    let body: Body = text.parse().ok()?;
    let installation = body.get_blocks("provider_installation").next()?;
    let overrides = installation.body.get_attribute(OVERRIDES)?.value.as_object()?;
    let pairs = overrides.iter().filter_map(|(source, folder)| match source {
        ObjectKey::Expression(Expression::String(source)) => {
            Some((source.as_str().into(), folder.expr().as_str()?.into()))
        }
        _ => None,
    });
    Some(pairs.collect())
}

fn user_folder(name: &str) -> Option<PathBuf> {
    if cfg!(windows) {
        Some(Path::new(&env::var_os("APPDATA")?).join(name))
    } else {
        Some(env::home_dir()?.join(format!(".{name}")))
    }
}

fn binaries(folder: &Path, name: &str) -> impl Iterator<Item = PathBuf> + use<> {
    let prefix = format!("terraform-provider-{name}");
    children(folder).filter(move |file| {
        let rest = file.file_name().and_then(|name| name.to_str()?.strip_prefix(&prefix));
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['_', '.'])) && file.is_file()
    })
}

fn is_native(binary: &Path) -> bool {
    let os = env::consts::OS.replace("macos", "darwin");
    let arch = env::consts::ARCH.replace("x86_64", "amd64").replace("aarch64", "arm64");
    binary.parent().is_some_and(|platform| platform.ends_with(format!("{os}_{arch}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overrides_are_read_but_not_from_comments() {
        let text = "# dev_overrides {\nprovider_installation {\n  dev_overrides {\n    \
                    # \"a/old\" = \"/old\"\n    \"a/b\" = \"/new\"\n  }\n  direct {}\n}\n";
        assert_eq!(dev_overrides(text), Some(vec![("a/b".into(), "/new".into())]));
        assert_eq!(dev_overrides("disable_checkpoint = true"), None);
    }
}
