//! Reads a plan file's own record of its configuration, providers, backend and workspace.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use preapply_config::unstable::InstalledModule;
use preapply_core::unstable::pattern;
use prost::Message;
use regex::Regex;
use sha2::{Digest, Sha256};
use zip::ZipArchive;

use super::backend::Backend;
use super::file_type::FileType;
use crate::error::Error;

const MODULES: &str = "tfconfig/modules.json";
const MODULE_PREFIX: &str = "tfconfig/m-";
const LOCK_FILE: &str = ".terraform.lock.hcl";
const MAX_MEMBER_BYTES: u64 = 1 << 30;

/// A plan file, and what can be read of its basis.
pub struct SavedPlan {
    pub(super) file: PathBuf,
    /// `None` if it is encrypted.
    pub(super) basis: Option<Basis>,
}

impl SavedPlan {
    /// Reads `file`.
    pub fn open(file: &Path) -> Result<Self, Error> {
        let basis =
            (FileType::of(file)? != FileType::Encrypted).then(|| Basis::read(file)).transpose()?;
        Ok(Self { file: file.into(), basis })
    }

    /// Whether `file` is a saved plan, encrypted or not.
    pub fn is_one(file: &Path) -> bool {
        file.is_file()
            && (Self::member(file, "tfplan").is_some()
                || FileType::of(file).is_ok_and(|it| it == FileType::Encrypted))
    }

    /// The member `name` of the plan in `file`, unless that is encrypted. `tfstate` is the state as
    /// it was refreshed, with the lineage and serial that an apply will insist on.
    pub fn member(file: &Path, name: &str) -> Option<Vec<u8>> {
        member(&mut ZipArchive::new(File::open(file).ok()?).ok()?, name)
    }

    /// Whether only what OpenTofu shows of it can be compared.
    pub fn is_encrypted(&self) -> bool {
        self.basis.is_none()
    }

    /// Whether no expression of its configuration reads a file.
    pub fn reads_no_file(&self) -> bool {
        self.basis.as_ref().is_some_and(|it| !it.reads_files)
    }

    /// How it was asked for, unless it is encrypted.
    pub(crate) fn mode(&self) -> Option<&Mode> {
        self.basis.as_ref().map(|it| &it.mode)
    }
}

pub(super) struct Basis {
    pub(super) mode: Mode,
    pub(super) workspace: String,
    /// Whether any source calls a function such as `file` or `templatefile`.
    pub(super) reads_files: bool,
    pub(super) backend: Backend,
    /// A digest of each file, and the source and version of each module call.
    pub(super) sources: BTreeMap<String, String>,
    /// The version of each provider, or before Terraform 0.14 its digest.
    pub(super) providers: BTreeMap<String, String>,
}

/// The engine and the flags that a plan was made with. Old releases leave some out.
#[derive(Message)]
pub(crate) struct Mode {
    #[prost(string, repeated, tag = "5")]
    pub(crate) targets: Vec<String>,
    /// Only OpenTofu has them.
    #[prost(string, repeated, tag = "6")]
    pub(crate) exclusions: Vec<String>,
    #[prost(string, tag = "14")]
    pub(crate) version: String,
    #[prost(int32, tag = "17")]
    purpose: i32,
}

impl Mode {
    pub(crate) fn is_destroy(&self) -> bool {
        self.purpose == 1
    }

    pub(crate) fn is_refresh_only(&self) -> bool {
        self.purpose == 2
    }
}

static FILE_FUNCTION: LazyLock<Regex> = LazyLock::new(|| pattern(r"file\w*\s*\("));

/// The fields of `tfplan` that have kept their numbers since Terraform 0.12.
#[derive(Message)]
struct PlanMessage {
    #[prost(message, optional, tag = "13")]
    backend: Option<BackendMessage>,
}

#[derive(Message)]
struct BackendMessage {
    #[prost(string, tag = "1")]
    kind: String,
    #[prost(message, optional, tag = "2")]
    settings: Option<Bytes>,
    #[prost(string, tag = "3")]
    workspace: String,
}

/// Releases whose plans hold the lock file use this number for something else.
#[derive(Message)]
struct OldPlanMessage {
    #[prost(btree_map = "string, message", tag = "15")]
    provider_digests: BTreeMap<String, Bytes>,
}

#[derive(PartialEq, Message)]
struct Bytes {
    #[prost(bytes = "vec", tag = "1")]
    bytes: Vec<u8>,
}

impl Basis {
    pub(super) fn read(file: &Path) -> Result<Self, Error> {
        Self::parse(File::open(file).map_err(Error::io("read", file))?).ok_or_else(|| {
            Error::Setup(format!(
                "cannot read the configuration and backend that {} was planned with; plan again",
                file.display()
            ))
        })
    }

    fn parse(file: impl Read + Seek) -> Option<Self> {
        let mut archive = ZipArchive::new(file).ok()?;
        let plan = member(&mut archive, "tfplan")?;
        let backend = PlanMessage::decode(&plan[..]).ok()?.backend?;
        let providers = match member(&mut archive, LOCK_FILE) {
            Some(lock_file) => locked_versions(str::from_utf8(&lock_file).ok()?)?,
            None => {
                let digests = OldPlanMessage::decode(&plan[..]).ok()?.provider_digests.into_iter();
                digests.map(|(name, it)| (name, digest(&it.bytes))).collect()
            }
        };
        let (sources, reads_files) = sources(&mut archive)?;
        Some(Self {
            mode: Mode::decode(&plan[..]).ok()?,
            reads_files,
            backend: Backend::planned(backend.kind, &backend.settings?.bytes)?,
            workspace: backend.workspace,
            sources,
            providers,
        })
    }
}

fn sources(archive: &mut ZipArchive<impl Read + Seek>) -> Option<(BTreeMap<String, String>, bool)> {
    let mut reads_files = false;
    let calls: Vec<_> = serde_json::from_slice(&member(archive, MODULES)?).ok()?;
    let mut sources: BTreeMap<_, _> = calls.iter().filter_map(module_call).collect();
    for index in 0..archive.len() {
        let path = String::from_utf8_lossy(archive.by_index(index).ok()?.name_raw()).into_owned();
        let Some((module, name)) =
            path.strip_prefix(MODULE_PREFIX).and_then(|it| it.split_once('/'))
        else {
            continue;
        };
        let contents = member(archive, &path)?;
        if !contents.trim_ascii().is_empty() {
            reads_files |= FILE_FUNCTION.is_match(&String::from_utf8_lossy(&contents));
            sources.insert(source_name(module, name), digest(&contents));
        }
    }
    Some((sources, reads_files))
}

/// Its folder is left aside: that depends on where the checkout and the data folder are.
pub(super) fn module_call(call: &InstalledModule) -> Option<(String, String)> {
    let InstalledModule { key, source, version, .. } = call;
    (!key.is_empty()).then(|| (format!("module {key}"), format!("{source} {version}")))
}

pub(super) fn source_name(module: &str, file: &str) -> String {
    if module.is_empty() { file.into() } else { format!("{file} of module {module}") }
}

/// The checksums are left aside: `init` adds to them on each new platform.
pub(super) fn locked_versions(lock_file: &str) -> Option<BTreeMap<String, String>> {
    let body = hcl_edit::parser::parse_body(lock_file).ok()?;
    let version = |block: &hcl_edit::structure::Block| {
        let version = block.body.get_attribute("version")?.value.as_str()?;
        Some((block.labels.first()?.as_str().to_owned(), version.to_owned()))
    };
    body.get_blocks("provider").map(version).collect()
}

fn member(archive: &mut ZipArchive<impl Read + Seek>, name: &str) -> Option<Vec<u8>> {
    let mut contents = Vec::new();
    archive.by_name(name).ok()?.take(MAX_MEMBER_BYTES).read_to_end(&mut contents).ok()?;
    Some(contents)
}

pub(super) fn digest(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_file_counts_by_its_versions_alone() {
        let locked = |version: &str, hash: &str| {
            let text = format!(
                "provider \"a/b/c\" {{\n version = {version:?}\n hashes = [{hash:?}]\n}}\n"
            );
            locked_versions(&text).unwrap()
        };
        assert_eq!(locked("1.0.0", "h1:x"), locked("1.0.0", "h1:y"));
        assert_ne!(locked("1.0.0", "h1:x"), locked("1.0.1", "h1:x"));
    }
}
