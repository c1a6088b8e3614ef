//! Loads the files of one folder.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use preapply_core::Location;

use super::limits::{Excess, MAX_MIB};
use super::syntax::{Attribute, Block, File, Parsed};
use super::{json, native, recover};
use crate::error::Error;

pub(super) struct Module {
    /// Relative to the root module.
    pub(super) dir: PathBuf,
    /// Overrides are merged in.
    pub(super) blocks: Vec<Block>,
    /// The places that could not be read.
    pub(super) unread: Vec<Location>,
    /// Positions in `blocks`. A search for each resource would take quadratic time.
    by_kind: HashMap<String, Vec<usize>>,
    calls: HashMap<String, usize>,
}

impl Module {
    pub(super) fn load(
        root: &Path,
        dir: PathBuf,
        is_downloaded: bool,
        reads_tofu_files: bool,
    ) -> Result<Self, Error> {
        let folder = root.join(&dir);
        let entries = fs::read_dir(&folder).map_err(Error::io("read", &folder))?.flatten();
        let names: BTreeSet<String> = entries
            .filter(|entry| entry.path().is_file())
            .filter_map(|entry| entry.file_name().into_string().ok())
            .collect();
        let (overrides, primaries): (Vec<_>, Vec<_>) = names
            .iter()
            .filter_map(|name| Some((name, stem(name, &names, reads_tofu_files)?)))
            .partition(|(_, stem)| *stem == "override" || stem.ends_with("_override"));

        let mut unread = Vec::new();
        let mut read = |(name, _): (&String, &str)| {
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

    pub(super) fn blocks<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Block> {
        self.by_kind.get(kind).into_iter().flatten().map(|&at| &self.blocks[at])
    }

    pub(super) fn call(&self, name: &str) -> Option<&Block> {
        self.calls.get(name).map(|&at| &self.blocks[at])
    }

    pub(super) fn locals(&self) -> impl Iterator<Item = &Attribute> {
        self.blocks("locals").flat_map(|block| &block.attributes)
    }
}

/// The name without its extension, if the engine reads the file.
fn stem<'a>(name: &'a str, siblings: &BTreeSet<String>, reads_tofu_files: bool) -> Option<&'a str> {
    let (rest, json) = name.strip_suffix(".json").map_or((name, ""), |rest| (rest, ".json"));
    let (stem, extension) = rest.rsplit_once('.').filter(|_| !name.starts_with('.'))?;
    let is_read = match extension {
        "tf" => !(reads_tofu_files && siblings.contains(&format!("{stem}.tofu{json}"))),
        "tofu" => reads_tofu_files,
        _ => false,
    };
    is_read.then_some(stem)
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
    let refuse = |excess: Excess| Error::Setup(format!("{name} {excess}"));
    if bytes.len() as u64 > MAX_MIB << 20 {
        return Err(refuse(Excess::Size));
    }
    let file = Arc::new(File::new(name.clone(), &bytes, is_downloaded));
    if file.is_json() { json::parse(&file) } else { native::parse(&file) }.map_err(refuse)
}
