//! Loads the files of one folder.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::syntax::{Attribute, Block, File};
use super::{json, native};
use crate::error::Error;

pub(super) struct Module {
    /// Relative to the root module.
    pub(super) dir: PathBuf,
    /// Overrides are merged in.
    pub(super) blocks: Vec<Block>,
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

        let read = |(name, _): (&String, &str)| read(root, &dir.join(name), is_downloaded);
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
        Ok(Self { dir, blocks })
    }

    pub(super) fn blocks<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Block> {
        self.blocks.iter().filter(move |block| block.kind == kind)
    }

    pub(super) fn call(&self, name: &str) -> Option<&Block> {
        self.blocks("module").find(|call| call.name() == name)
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

fn read(root: &Path, path: &Path, is_downloaded: bool) -> Result<Vec<Block>, Error> {
    let bytes = fs::read(root.join(path)).map_err(Error::io("read", path))?;
    let name = path.to_string_lossy().replace('\\', "/");
    // Terraform lets other encodings pass in comments. Offsets into such a file would be wrong.
    let text = String::from_utf8_lossy(&bytes);
    let file = Arc::new(File::new(name, &text, is_downloaded || text.len() != bytes.len()));
    match if file.is_json() { json::parse(&file) } else { native::parse(&file) } {
        Ok(blocks) => Ok(blocks),
        Err(why)
            if ["kubernetes", "module", "backend", "encryption"]
                .iter()
                .any(|word| file.text.contains(word)) =>
        {
            Err(Error::Setup(format!(
                "cannot parse {}, {why}. Correct it; `terraform validate` says more",
                file.name
            )))
        }
        // Nothing in it matters here, so Terraform alone judges it.
        Err(why) => {
            tracing::debug!("skipping {}, {why}", file.name);
            Ok(Vec::new())
        }
    }
}
