//! Pinned conda-forge packages, installed on first use.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, io};

use anyhow::{Context, Result, ensure};

/// The newest Kubernetes in the lab. It makes no tokens for accounts.
pub const KUBERNETES: &str = "1.34.3";
/// The newest version of the Kubernetes provider in the lab.
pub const PROVIDER: &str = "3.1.0";

/// One version of a conda-forge package.
///
/// Packages are kept in `$PREAPPLY_LAB_CACHE`, or else in `preapply-lab` under the user's cache
/// folder. Threads and processes may ask for the same one at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Package {
    /// Its name on conda-forge.
    pub name: &'static str,
    /// Its exact version.
    pub version: &'static str,
    program: &'static str,
    needs_dependencies: bool,
    /// Packages of the same version that go into the same prefix.
    companions: &'static [&'static str],
}

#[expect(missing_docs, reason = "each pin is its own description")]
impl Package {
    pub const ACT: Self = Self::new("act", "0.2.87");
    pub const ACTIONLINT: Self = Self::new("actionlint", "1.7.12");
    pub const CARGO_DENY: Self = Self::new("cargo-deny", "0.19.0");
    pub const ETCD: Self = Self::new("etcd", "3.4.16");
    pub const HELM: Self = Self::new("kubernetes-helm", "3.19.0").running("helm");
    pub const KUBECTL: Self = Self::new("kubernetes-client", "1.34.3").running("kubectl");
    pub const OPENSSL: Self = Self::new("openssl", "3.5.9");
    pub const OPENTOFU: Self = Self::opentofu("1.11.5");
    pub const POSTGRESQL: Self = Self::new("postgresql", "18.6").running("postgres").linked();
    /// A version for which conda-forge has the standard libraries of macOS and Windows.
    pub const RUST: Self = Self::new("rust", "1.96.0").running("rustc").beside(&[
        "rust-std-aarch64-apple-darwin",
        "rust-std-x86_64-pc-windows-msvc",
        "rust-std-x86_64-unknown-linux-gnu",
    ]);
    pub const SHELLCHECK: Self = Self::new("shellcheck", "0.11.0").linked();
    pub const TERRAFORM: Self = Self::terraform("1.15.5");
    pub const TERRAGRUNT: Self = Self::new("terragrunt", "1.0.6");
    pub const ZIZMOR: Self = Self::new("zizmor", "1.23.1");
}

impl Package {
    /// A version of Terraform.
    pub const fn terraform(version: &'static str) -> Self {
        Self::new("terraform", version)
    }

    /// A version of OpenTofu.
    pub const fn opentofu(version: &'static str) -> Self {
        Self::new("opentofu", version).running("tofu")
    }

    /// The path of the package's main program. Installs the package if need be.
    pub fn program(self) -> Result<PathBuf> {
        Ok(self.install()?.join("bin").join(self.program))
    }

    /// Installs the package if need be, and returns its prefix.
    pub fn install(self) -> Result<PathBuf> {
        cached(&format!("{}-{}", self.name, self.version), |prefix| self.install_into(prefix))
    }

    /// Installs the package outside the cache.
    pub(crate) fn install_at(self, prefix: &Path) -> Result<()> {
        let _lock = lock(&cache_dir()?)?;
        self.install_into(prefix)
    }

    pub(crate) const fn new(name: &'static str, version: &'static str) -> Self {
        Self { name, version, program: name, needs_dependencies: false, companions: &[] }
    }

    const fn running(self, program: &'static str) -> Self {
        Self { program, ..self }
    }

    const fn beside(self, companions: &'static [&'static str]) -> Self {
        Self { companions, ..self }
    }

    const fn linked(self) -> Self {
        Self { needs_dependencies: true, ..self }
    }

    fn install_into(self, prefix: &Path) -> Result<()> {
        let installer = ["micromamba", "mamba", "conda"]
            .into_iter()
            .find_map(|name| which::which(name).ok())
            .context(
                "the lab installs Kubernetes and Terraform from conda-forge, \
                 and needs one of micromamba, mamba or conda on PATH",
            )?;
        let spec = format!("{}=={}", self.name, self.version);
        eprintln!("lab: installing {spec} from conda-forge");
        let output = Command::new(&installer)
            .args(["create", "--quiet", "--yes", "--override-channels"])
            .args(["--channel", "conda-forge", "--prefix"])
            .arg(prefix)
            .args((!self.needs_dependencies).then_some("--no-deps"))
            .arg(&spec)
            .args(self.companions.iter().map(|name| format!("{name}=={}", self.version)))
            .stdin(Stdio::null())
            .output()?;
        ensure!(
            output.status.success(),
            "{} could not install {spec}:\n{}{}",
            installer.display(),
            String::from_utf8_lossy(&output.stdout),
            String::from_utf8_lossy(&output.stderr),
        );
        Ok(())
    }
}

/// A folder for `init -plugin-dir` with one version of a provider, such as `hashicorp/helm`, laid
/// out for every engine.
pub(crate) fn plugin_dir(source: &str, version: &'static str) -> Result<PathBuf> {
    let name = format!("terraform-provider-{}", source.rsplit('/').next().unwrap_or(source));
    let prefix = Package::new(name.clone().leak(), version).install()?;
    cached(&format!("plugins-{name}-{version}"), |root| {
        let provider = find_provider(&prefix, &format!("{name}_v"))?
            .context("the package holds no provider")?;
        let name = provider.file_name().context("the provider has no name")?;
        let in_registry = ["registry.terraform.io", "registry.opentofu.org"]
            .map(|host| root.join(format!("{host}/{source}/{version}/{}", go_platform())));
        for folder in in_registry.iter().map(PathBuf::as_path).chain([root]) {
            fs::create_dir_all(folder)?;
            fs::hard_link(&provider, folder.join(name))?;
        }
        Ok(())
    })
}

fn go_platform() -> String {
    let os = env::consts::OS.replace("macos", "darwin");
    let arch = env::consts::ARCH.replace("x86_64", "amd64").replace("aarch64", "arm64");
    format!("{os}_{arch}")
}

/// Where the package puts the binary has changed over the years.
fn find_provider(folder: &Path, start: &str) -> io::Result<Option<PathBuf>> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            if let Some(found) = find_provider(&entry.path(), start)? {
                return Ok(Some(found));
            }
        } else if entry.file_name().to_string_lossy().starts_with(start) {
            return entry.path().canonicalize().map(Some);
        }
    }
    Ok(None)
}

/// Fills a cache folder once. The marker is written last, so an interrupted fill starts again.
fn cached(name: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let cache = cache_dir()?;
    let folder = cache.join(name);
    let marker = folder.join(".complete");
    if marker.exists() {
        return Ok(folder);
    }
    let _lock = lock(&cache)?;
    if !marker.exists() {
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fill(&folder)?;
        File::create(marker)?;
    }
    Ok(folder)
}

/// One lock for all packages, because the installer's own cache is shared too.
fn lock(cache: &Path) -> Result<File> {
    fs::create_dir_all(cache).with_context(|| format!("cannot create {}", cache.display()))?;
    let lock = File::create(cache.join(".lock"))?;
    lock.lock()?;
    Ok(lock)
}

fn cache_dir() -> Result<PathBuf> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let user_cache =
        || variable("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
    let folder = variable("PREAPPLY_LAB_CACHE")
        .or_else(|| Some(user_cache()?.join("preapply-lab")))
        .context("there is no home folder; set PREAPPLY_LAB_CACHE")?;
    Ok(std::path::absolute(folder)?)
}
