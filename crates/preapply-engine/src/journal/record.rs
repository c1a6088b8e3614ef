//! The format of `record.json`. Every later release must read it: `tests.rs` holds a sample of
//! each version. It holds no attribute that could be secret.

use std::collections::BTreeMap;
use std::path::Path;

use encoding_rs::UTF_8;
use preapply_core::Address;
use preapply_providers::unstable::read_entry;
use preapply_tfstate::{Entry, Instance, State};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::edit::{Edit, Irreversible};
use crate::error::Error;

const FORMAT_VERSION: u64 = 2;

#[derive(Deserialize, Serialize)]
pub(super) struct Record {
    format_version: u64,
    pub(super) started: String,
    pub(super) lineage: String,
    /// Workspaces that were copied from one another share a lineage. Format 1 names none.
    #[serde(default)]
    pub(super) workspace: Option<String>,
    /// Whether the run ended before its work did, and no later one has finished that.
    #[serde(default)]
    pub(super) stopped: bool,
    /// The number of the stopped run that this one went on from.
    #[serde(default)]
    pub(super) continues: Option<u64>,
    pub(super) writes: Vec<RecordedPush>,
}

/// One push.
#[derive(Deserialize, Serialize)]
pub(crate) struct RecordedPush {
    /// Of the state before it.
    pub(super) serial: u64,
    /// The file beside the record that holds that state.
    pub(super) backup: Option<String>,
    pub(super) standing: Standing,
    pub(crate) edits: Vec<Edit>,
    /// Of each edited entry as it was left, to tell whether there has been work on it since.
    digests: BTreeMap<Address, String>,
    /// A digest of which object each holds, to find an entry that has been moved. Not in format 1.
    #[serde(default)]
    objects: BTreeMap<Address, String>,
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

impl Default for Record {
    fn default() -> Self {
        Self {
            format_version: FORMAT_VERSION,
            started: String::new(),
            lineage: String::new(),
            workspace: None,
            stopped: true,
            continues: None,
            writes: Vec::new(),
        }
    }
}

impl Record {
    pub(super) fn parse(bytes: &[u8], path: &Path) -> Result<Self, Error> {
        let unreadable =
            |why: String| Error::State(format!("cannot read {}: {why}", path.display()));
        let damaged = |error| {
            unreadable(format!(
                "it is damaged ({error}). Move its folder away; the backups in it are plain states"
            ))
        };
        let document: Value = serde_json::from_str(&UTF_8.decode(bytes).0).map_err(damaged)?;
        match document["format_version"].as_u64() {
            Some(version) if version > FORMAT_VERSION => Err(unreadable(format!(
                "it is in format {version}, from a later release; upgrade preapply"
            ))),
            Some(1) => {
                let record: Self = serde_json::from_value(document).map_err(damaged)?;
                let stopped = record.writes.iter().any(|write| write.standing.is_unverified());
                Ok(Self { format_version: FORMAT_VERSION, stopped, ..record })
            }
            _ => serde_json::from_value(document).map_err(damaged),
        }
    }
}

impl RecordedPush {
    pub(super) fn new(
        serial: u64,
        backup: Option<String>,
        edits: Vec<Edit>,
        after: &State,
    ) -> Self {
        let edited =
            || edits.iter().flat_map(Edit::addresses).filter_map(|address| after.get(address));
        let digests = edited().map(|left| (left.address, digest(left.entry))).collect();
        let objects = edited()
            .filter_map(|left| Some((left.address.clone(), object_digest(&left)?)))
            .collect();
        let standing = if edits.is_empty() { Standing::Verified } else { Standing::Unverified };
        Self { serial, backup, standing, edits, digests, objects }
    }

    pub(super) fn needs_original(&self) -> bool {
        self.edits.iter().any(Edit::needs_original)
    }

    /// `original` is the state before this write, if it is at hand.
    pub(super) fn take_back(
        &self,
        state: &mut State,
        original: Option<&State>,
    ) -> Result<Vec<Address>, Irreversible> {
        let has_changed = |(address, left): &(&Address, &String)| {
            state.get(address).is_some_and(|now| digest(now.entry) != **left)
        };
        if let Some((address, _)) = self.digests.iter().find(has_changed) {
            return Err(Irreversible::Changed(address.clone().into()));
        }
        if let Some((from, to)) = self.moved_since(state) {
            return Err(Irreversible::Moved { from: from.clone().into(), to: to.into() });
        }
        let mut changed = Vec::new();
        for edit in self.edits.iter().rev() {
            changed.extend(edit.take_back(state, original)?);
        }
        Ok(changed)
    }

    /// An edited entry that is no longer where it was left, and where it is now.
    fn moved_since(&self, state: &State) -> Option<(&Address, Address)> {
        let gone = self.digests.iter().filter(|(address, _)| state.get(address).is_none());
        let marks =
            gone.map(|(address, left)| (self.objects.get(address).unwrap_or(left), address));
        let marks: BTreeMap<&String, &Address> = marks.collect();
        let others = state.instances().take_while(|_| !marks.is_empty());
        others.filter(|other| !self.digests.contains_key(&other.address)).find_map(|other| {
            let mut own = object_digest(&other).into_iter().chain([digest(other.entry)]);
            Some((*own.find_map(|mark| marks.get(&mark))?, other.address))
        })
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

/// A name may be secret, and this stays the same through a refresh or an apply.
fn object_digest(instance: &Instance<'_>) -> Option<String> {
    let stored = read_entry(instance.address.clone(), Default::default(), instance.entry.as_json())
        .ok()??;
    let object = stored.object?;
    let identity = json!([instance.provider, object.group(), object.kind, object.path()]);
    Some(format!("{:x}", Sha256::digest(identity.to_string())))
}
