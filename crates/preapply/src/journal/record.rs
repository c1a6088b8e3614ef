//! The format of `record.json`. Every later release must read it: `tests.rs` holds a sample of
//! each version. It holds no attribute that could be secret.

use std::collections::BTreeMap;
use std::path::Path;

use preapply_core::Address;
use preapply_tfstate::{Entry, State};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::edit::{Edit, Refusal};
use crate::Error;

const FORMAT_VERSION: u64 = 1;

#[derive(Deserialize, Serialize)]
pub(super) struct Record {
    format_version: u64,
    pub(super) started: String,
    pub(super) lineage: String,
    pub(super) writes: Vec<Write>,
}

/// One push.
#[derive(Deserialize, Serialize)]
pub(crate) struct Write {
    /// Of the state before it.
    pub(super) serial: u64,
    /// The file beside the record that holds that state.
    pub(super) backup: Option<String>,
    pub(super) standing: Standing,
    pub(crate) edits: Vec<Edit>,
    /// Of each edited entry as it was left, to tell whether there has been work on it since.
    digests: BTreeMap<Address, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Standing {
    /// No plan of the real state has been made since.
    Unverified,
    Verified,
    Undone,
}

impl Standing {
    pub(crate) fn is_unverified(self) -> bool {
        self == Self::Unverified
    }

    pub(crate) fn is_in_effect(self) -> bool {
        self != Self::Undone
    }
}

impl Record {
    pub(super) fn new() -> Self {
        Self {
            format_version: FORMAT_VERSION,
            started: String::new(),
            lineage: String::new(),
            writes: Vec::new(),
        }
    }

    pub(super) fn parse(bytes: &[u8], path: &Path) -> Result<Self, Error> {
        let unreadable =
            |why: String| Error::State(format!("cannot read {}: {why}", path.display()));
        let damaged = |error| {
            unreadable(format!(
                "it is damaged ({error}). Move its folder away; the backups in it are plain states"
            ))
        };
        // An editor may have added a byte order mark.
        let document: Value =
            serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes))
                .map_err(damaged)?;
        match document["format_version"].as_u64() {
            Some(version) if version > FORMAT_VERSION => Err(unreadable(format!(
                "it is in format {version}, from a later release; upgrade preapply"
            ))),
            _ => serde_json::from_value(document).map_err(damaged),
        }
    }
}

impl Write {
    pub(super) fn new(
        serial: u64,
        backup: Option<String>,
        edits: Vec<Edit>,
        after: &State,
    ) -> Self {
        let edited = edits.iter().flat_map(Edit::addresses);
        let digests = edited
            .filter_map(|address| Some((address.clone(), digest(after.get(address)?.entry))))
            .collect();
        let standing = if edits.is_empty() { Standing::Verified } else { Standing::Unverified };
        Self { serial, backup, standing, edits, digests }
    }

    pub(super) fn needs_original(&self) -> bool {
        self.edits.iter().any(Edit::needs_original)
    }

    /// `original` is the state before this write, if it is at hand.
    pub(super) fn take_back(
        &self,
        state: &mut State,
        original: Option<&State>,
    ) -> Result<Vec<Address>, Refusal> {
        let has_changed = |(address, left): &(&Address, &String)| {
            state.get(address).is_some_and(|now| digest(now.entry) != **left)
        };
        if let Some((address, _)) = self.digests.iter().find(has_changed) {
            return Err(Refusal::Changed(address.clone().into()));
        }
        let mut changed = Vec::new();
        for edit in self.edits.iter().rev() {
            changed.extend(edit.take_back(state, original)?);
        }
        Ok(changed)
    }
}

/// Leaves out the layout and the bookkeeping fields, which Terraform rewrites on every push.
fn digest(entry: &Entry) -> String {
    let mut content = json!([
        entry.get(&["status"]),
        entry.get(&["attributes"]),
        entry.get(&["attributes_flat"])
    ]);
    content.sort_all_objects();
    format!("{:x}", Sha256::digest(content.to_string()))
}
