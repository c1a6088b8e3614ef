//! The edits that a record lists, and how each is reversed.

use preapply_core::Address;
use preapply_judge::unstable::Edited;
use preapply_tfstate::State;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

#[derive(Clone, Deserialize, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Edit {
    /// `replaced` if an entry of a vanished object was there.
    Adopted {
        address: Address,
        replaced: bool,
    },
    Amended {
        address: Address,
        before: Vec<SavedField>,
    },
    Dropped {
        address: Address,
    },
    Moved {
        moves: Vec<Move>,
    },
}

#[derive(Clone, Deserialize, Serialize)]
pub struct SavedField {
    pub(crate) path: Vec<String>,
    /// Left out if the field was absent, which is not the same as null.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "present")]
    pub(crate) value: Option<Value>,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Move {
    pub(crate) from: Address,
    pub(crate) to: Address,
    /// Whether the entry was made anew for the other type.
    pub(crate) rebuilt: bool,
}

/// Why an edit cannot be reversed.
#[derive(Debug)]
pub(crate) enum Irreversible {
    /// There has been work on this entry since.
    Changed(Box<Address>),
    /// The entry is at another address now.
    Moved { from: Box<Address>, to: Box<Address> },
    /// Only a backup has what this entry was.
    NoBackup(Box<Address>),
    /// The record does not fit the state.
    Edit(preapply_tfstate::Error),
}

impl Edit {
    /// Where it leaves entries.
    pub(crate) fn addresses(&self) -> Vec<&Address> {
        match self {
            Self::Adopted { address, .. }
            | Self::Amended { address, .. }
            | Self::Dropped { address } => vec![address],
            Self::Moved { moves } => moves.iter().map(|moved| &moved.to).collect(),
        }
    }

    /// The same, as the judge takes it.
    pub(crate) fn edited(&self) -> Vec<Edited> {
        match self {
            Self::Adopted { address, .. } => vec![Edited::Adopted(address.clone())],
            Self::Amended { address, .. } => vec![Edited::Amended(address.clone())],
            Self::Dropped { address } => vec![Edited::Dropped(address.clone())],
            Self::Moved { moves } => moves
                .iter()
                .cloned()
                .map(|Move { from, to, rebuilt }| Edited::Moved { from, to, rebuilt })
                .collect(),
        }
    }

    pub(super) fn needs_original(&self) -> bool {
        match self {
            Self::Adopted { replaced, .. } => *replaced,
            Self::Amended { .. } => false,
            Self::Dropped { .. } => true,
            Self::Moved { moves } => moves.iter().any(|moved| moved.rebuilt),
        }
    }

    /// Returns the addresses that it changed.
    pub(super) fn take_back(
        &self,
        state: &mut State,
        original: Option<&State>,
    ) -> Result<Vec<Address>, Irreversible> {
        match self {
            Self::Adopted { address, .. } => {
                if state.remove(address).is_none() {
                    return Ok(Vec::new());
                }
                // With no backup, a replaced entry stays out. The next refresh would drop it too.
                if let Some(replaced) = original.and_then(|original| original.get(address)) {
                    state.put(address, replaced.provider, replaced.entry.clone())?;
                }
            }
            Self::Amended { address, before } => {
                let now = state
                    .get(address)
                    .ok_or_else(|| Irreversible::Changed(address.clone().into()))?;
                let (provider, mut entry) = (now.provider.to_owned(), now.entry.clone());
                before
                    .iter()
                    .rev()
                    .try_for_each(|field| entry.set(&field.path, field.value.as_ref()))?;
                state.put(address, &provider, entry)?;
            }
            Self::Dropped { address } => {
                let old = original.and_then(|original| original.get(address));
                let old = old.ok_or_else(|| Irreversible::NoBackup(address.clone().into()))?;
                // Taking back an adoption in its place has put it back already.
                if state.get(address).is_some_and(|now| now.entry != old.entry) {
                    return Err(Irreversible::Changed(address.clone().into()));
                }
                state.put(address, old.provider, old.entry.clone())?;
            }
            Self::Moved { moves } => {
                state.rename(
                    &moves
                        .iter()
                        .rev()
                        .map(|moved| (moved.to.clone(), moved.from.clone()))
                        .collect::<Vec<_>>(),
                )?;
                for Move { from, .. } in moves.iter().filter(|moved| moved.rebuilt) {
                    let old = original
                        .and_then(|original| original.get(from))
                        .ok_or_else(|| Irreversible::NoBackup(from.clone().into()))?;
                    state.put(from, old.provider, old.entry.clone())?;
                }
            }
        }
        Ok(self.addresses().into_iter().cloned().collect())
    }
}

impl From<preapply_tfstate::Error> for Irreversible {
    fn from(error: preapply_tfstate::Error) -> Self {
        use preapply_tfstate::Error::{NotFound, Occupied};
        match error {
            NotFound(address) | Occupied(address) => Self::Changed(address),
            other => Self::Edit(other),
        }
    }
}

fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}
