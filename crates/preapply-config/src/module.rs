//! Loads the files of each module.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use preapply_core::Location;
use preapply_core::unstable::ModulePath;
use serde::Deserialize;

use crate::error::Error;
use crate::limits::{Excess, MAX_MIB};
use crate::syntax::{Attribute, Block, File, Parsed};
use crate::{json, native, recover};

pub(crate) type Modules = BTreeMap<ModulePath, Module>;

/// One line of the list of modules that `init` keeps, and that a saved plan has a copy of.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct InstalledModule {
    /// The names of the calls that lead to it, with dots between. It is empty for the root module.
    pub key: String,
    /// Its folder, relative to the root module.
    pub dir: String,
    /// The call's `source`.
    pub source: String,
    /// The version that was chosen.
    pub version: String,
}

pub(crate) struct Module {
    /// Relative to the root module.
    pub(crate) dir: PathBuf,
    /// Overrides are merged in.
    pub(crate) blocks: Vec<Block>,
    /// The places that could not be read.
    pub(crate) unread: Vec<Location>,
    /// Positions in `blocks`. A search for each resource would take quadratic time.
    by_kind: HashMap<String, Vec<usize>>,
    calls: HashMap<String, usize>,
}

impl Module {
    fn load(
        root: &Path,
        dir: PathBuf,
        is_downloaded: bool,
        reads_tofu_files: bool,
    ) -> Result<Self, Error> {
        let names = source_files(&root.join(&dir), reads_tofu_files)?;
        let (overrides, primaries): (Vec<_>, Vec<_>) = names.iter().partition(|it| is_override(it));

        let mut unread = Vec::new();
        let mut read = |name: &String| {
            let parsed = read(root, &dir.join(name), is_downloaded)?;
            unread.extend(parsed.unread.or_else(|| parsed.blocks.iter().find_map(opaque_wiring)));
            Ok::<_, Error>(parsed.blocks)
        };
        let mut blocks = Vec::new();
        for file in primaries {
            blocks.extend(read(file)?);
        }
        let mut positions: HashMap<_, _> =
            blocks.iter().enumerate().map(|(at, block)| (identity(block), at)).collect();
        // Blocks without labels add up. Of two locals, the later counts.
        positions.retain(|(_, labels, _), _| !labels.is_empty());
        for file in overrides {
            for block in read(file)? {
                match positions.get(&identity(&block)) {
                    Some(&at) => blocks[at].apply_override(block),
                    None => blocks.push(block),
                }
            }
        }
        let (mut by_kind, mut calls) = (HashMap::<_, Vec<_>>::new(), HashMap::new());
        for (at, block) in blocks.iter().enumerate() {
            by_kind.entry(block.kind.clone()).or_default().push(at);
            if block.kind == "module" {
                calls.entry(block.name().into()).or_insert(at);
            }
        }
        Ok(Self { dir, blocks, unread, by_kind, calls })
    }

    pub(crate) fn blocks<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Block> {
        self.by_kind.get(kind).into_iter().flatten().map(|&at| &self.blocks[at])
    }

    pub(crate) fn call(&self, name: &str) -> Option<&Block> {
        self.calls.get(name).map(|&at| &self.blocks[at])
    }

    pub(crate) fn locals(&self) -> impl Iterator<Item = &Attribute> {
        self.blocks("locals").flat_map(|block| &block.attributes)
    }
}

pub(crate) fn load_modules(
    root: &Path,
    installed: &[InstalledModule],
    reads_tofu_files: bool,
) -> Result<Modules, Error> {
    let installed: HashMap<_, _> = installed.iter().map(|it| (&*it.key, &it.dir)).collect();

    let mut modules = Modules::new();
    let is_copy = root.components().any(|part| part.as_os_str() == ".terragrunt-cache");
    let mut queue = vec![(ModulePath::default(), String::new(), PathBuf::new(), is_copy)];
    while let Some((path, key, dir, is_downloaded)) = queue.pop() {
        let module = Module::load(root, dir, is_downloaded, reads_tofu_files)?;
        for call in module.blocks("module") {
            let child_key = if key.is_empty() {
                call.name().to_owned()
            } else {
                format!("{key}.{}", call.name())
            };
            let source = call
                .attribute("source")
                .and_then(|source| source.expression.as_str())
                .unwrap_or_default();
            let is_local =
                ["./", "../", ".\\", "..\\"].iter().any(|start| source.starts_with(start));
            // One that is not installed fails the plan, which says so best.
            if let Some(dir) = installed
                .get(&*child_key)
                .filter(|dir| !child_key.is_empty() && root.join(dir).is_dir())
            {
                queue.push((
                    path.child(call.name()),
                    child_key,
                    dir.into(),
                    is_downloaded || !is_local,
                ));
            }
        }
        modules.insert(path, module);
    }
    Ok(modules)
}

/// The names of the files in `folder` that the engine reads, in order.
pub fn source_files(folder: &Path, reads_tofu_files: bool) -> Result<Vec<String>, Error> {
    let entries = fs::read_dir(folder).map_err(Error::io("read", folder))?.flatten();
    let names: BTreeSet<String> = entries
        .filter(|entry| entry.path().is_file())
        .filter_map(|entry| entry.file_name().into_string().ok())
        .collect();
    Ok(names.iter().filter(|name| is_read(name, &names, reads_tofu_files)).cloned().collect())
}

fn is_read(name: &str, siblings: &BTreeSet<String>, reads_tofu_files: bool) -> bool {
    let (rest, json) = name.strip_suffix(".json").map_or((name, ""), |rest| (rest, ".json"));
    match rest.rsplit_once('.').filter(|_| !name.starts_with('.')) {
        Some((stem, "tf")) => {
            !(reads_tofu_files && siblings.contains(&format!("{stem}.tofu{json}")))
        }
        Some((_, "tofu")) => reads_tofu_files,
        _ => false,
    }
}

fn is_override(name: &str) -> bool {
    let stem = name.trim_end_matches(".json").rsplit_once('.').map_or(name, |(stem, _)| stem);
    stem == "override" || stem.ends_with("_override")
}

fn identity(block: &Block) -> (String, Vec<String>, Option<String>) {
    let alias = block.attribute("alias").filter(|_| block.kind == "provider");
    (block.kind.clone(), block.labels.clone(), alias.map(|alias| alias.text.clone()))
}

/// Where an expression is opaque although its very form matters, as in the choice of a provider.
fn opaque_wiring(block: &Block) -> Option<Location> {
    let is_wiring = |attribute: &&Attribute| {
        matches!(
            (&*block.kind, &*attribute.name),
            ("resource" | "data", "provider")
                | ("module", "providers")
                | ("provider", "alias")
                | ("lifecycle", "ignore_changes")
                | ("required_providers", _)
        ) && recover::is_opaque(&attribute.expression)
    };
    let own = block.attributes.iter().find(is_wiring).map(|attribute| attribute.location.clone());
    own.or_else(|| block.blocks.iter().find_map(opaque_wiring))
}

fn read(root: &Path, path: &Path, is_downloaded: bool) -> Result<Parsed, Error> {
    let mut bytes = Vec::new();
    fs::File::open(root.join(path))
        .and_then(|file| file.take((MAX_MIB << 20) + 1).read_to_end(&mut bytes))
        .map_err(Error::io("read", path))?;
    let name = path.to_string_lossy().replace('\\', "/");
    let refuse = |excess: Excess| Error(format!("{name} {excess}"));
    if bytes.len() as u64 > MAX_MIB << 20 {
        return Err(refuse(Excess::Size));
    }
    let file = Arc::new(File::new(name.clone(), &bytes, is_downloaded));
    if file.is_json() { json::parse(&file) } else { native::parse(&file) }.map_err(refuse)
}
