//! What the rules propose to do.

use serde_json::Value;

use crate::address::ProviderRef;
use crate::config::Insertion;
use crate::live::Live;
use crate::{Address, Finding, ObjectId, Status};

/// A finding and the work that resolves it.
#[derive(Clone, Debug)]
pub struct Proposal {
    /// What is wrong.
    pub finding: Finding,
    /// The work, in order. A blocked finding may list what consent would unlock.
    pub repairs: Vec<Repair>,
    /// The finding's help once the work is done.
    pub done: String,
    /// The addresses that it would have come first, by creating ahead or in a first stage.
    pub prerequisites: Vec<Address>,
}

/// One piece of work.
#[derive(Clone, Debug)]
pub enum Repair {
    /// An edit of the state, which is rehearsed and judged.
    State(StateEdit),
    /// A write to the cluster behind a provider block.
    Cluster(ProviderRef, ClusterWrite),
    /// A wait on that cluster.
    Wait(ProviderRef, Waiting),
    /// An apply of a part of the plan, after which the run starts over.
    Stage(Stage),
    /// An edit of a `.tf` file.
    File(Insertion),
}

impl From<StateEdit> for Repair {
    fn from(edit: StateEdit) -> Self {
        Self::State(edit)
    }
}

impl StateEdit {
    /// The entry that this makes for a live object.
    pub fn live_entry(&self) -> Option<&NewEntry> {
        match self {
            Self::Adopt(entry) => Some(entry),
            Self::Move { rebuilt, .. } => rebuilt.as_ref(),
            Self::Amend { .. } | Self::Withdraw { .. } | Self::Drop { .. } => None,
        }
    }

    /// Where the entry is that it edits, or will be if it is new.
    pub fn address(&self) -> &Address {
        match self {
            Self::Adopt(NewEntry { address, .. })
            | Self::Move { from: address, .. }
            | Self::Amend { address, .. }
            | Self::Withdraw { address }
            | Self::Drop { address } => address,
        }
    }
}

/// An edit of the state.
#[derive(Clone, Debug)]
#[expect(missing_docs)]
#[allow(clippy::large_enum_variant, reason = "a proposal has one or two")]
pub enum StateEdit {
    /// Puts a live object into state.
    Adopt(NewEntry),
    /// Gives an entry another address, and with `rebuilt`, the other type's attributes.
    Move { from: Address, to: Address, rebuilt: Option<NewEntry> },
    /// Changes fields of an entry.
    Amend { address: Address, fields: Vec<Field> },
    /// Takes out an entry that a stopped run recorded for an object that it never created.
    Withdraw { address: Address },
    /// Takes out an entry whose object is gone, or passes to another entry. `undo` puts it back.
    Drop { address: Address },
}

/// A write to a cluster. None deletes.
#[derive(Clone, Debug)]
#[expect(missing_docs)]
#[expect(clippy::large_enum_variant, reason = "a proposal has one or two")]
pub enum ClusterWrite {
    /// Records `entry`, creates `body`, then fills the entry in.
    CreateAhead { entry: NewEntry, body: Value, token: Token },
    /// Creates a token for a live account, and points its entry at it.
    CreateToken { address: Address, account: ObjectId },
    /// Sets an account's unset `automountServiceAccountToken` to true.
    MountToken { account: ObjectId, resource_version: String },
    /// Marks a release's pending revision failed, if its `record` is still as it was read.
    Unstick { record: Box<Live> },
    /// Marks an object as a release's, if it is still the one that was `seen`.
    HandOver { release: ObjectId, object: ObjectId, seen: Box<Live> },
}

/// What to wait for.
#[derive(Clone, Debug)]
#[expect(missing_docs)]
pub enum Waiting {
    /// An account to be there.
    Account { account: ObjectId, with_token: bool },
    /// A namespace to be gone.
    Deletion { namespace: String },
}

/// A part of the plan that must be applied before the rest.
#[derive(Clone, Debug)]
pub struct Stage {
    /// What to give `-target`.
    pub targets: Vec<Address>,
    /// The API group and the kind that a cluster is to serve afterwards.
    pub kind: Option<(ProviderRef, String, String)>,
}

impl From<Vec<Address>> for Stage {
    fn from(targets: Vec<Address>) -> Self {
        Self { targets, kind: None }
    }
}

/// A path into an entry and its new value; `None` removes it.
pub type Field = (Vec<String>, Option<Value>);

/// An entry that is not in state yet.
#[derive(Clone, Debug)]
#[expect(missing_docs)]
pub struct NewEntry {
    pub address: Address,
    pub provider: ProviderRef,
    pub object: ObjectId,
    /// The uid of the live object that it is for; empty if that is yet to be created.
    pub uid: String,
    pub origin: Origin,
    pub schema_version: u64,
    pub attributes: Value,
    pub dependencies: Vec<Address>,
}

/// Where an entry's attributes come from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    /// They are whole as they are.
    Mapped,
    /// They are planned values that no refresh compares. The `sensitive` ones are marked so.
    #[expect(missing_docs)]
    Planned { sensitive: Vec<String> },
    /// They are a seed, for the provider to refresh.
    Refresh,
    /// The provider's import, given this id, makes the entry.
    Import(String),
}

/// How an account that is created ahead comes by a token.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Token {
    /// It gets none.
    None,
    /// Kubernetes below 1.24 makes one.
    Generated,
    /// preapply makes one.
    Created,
}

impl Proposal {
    /// Whether a person must act first.
    pub fn is_blocked(&self) -> bool {
        self.finding.status == Status::Blocked
    }

    /// Whether this edits the state and nothing else.
    pub fn edits_only_state(&self) -> bool {
        !self.repairs.is_empty() && self.edits().count() == self.repairs.len()
    }

    /// Its edits of the state.
    pub fn edits(&self) -> impl Iterator<Item = &StateEdit> {
        self.repairs
            .iter()
            .filter_map(|it| if let Repair::State(edit) = it { Some(edit) } else { None })
    }

    /// Its writes to clusters.
    pub fn cluster_writes(&self) -> impl Iterator<Item = (&ProviderRef, &ClusterWrite)> {
        self.repairs.iter().filter_map(|it| {
            if let Repair::Cluster(to, write) = it { Some((to, write)) } else { None }
        })
    }

    /// The entries of the objects that it creates ahead.
    pub fn created_ahead(&self) -> impl Iterator<Item = &NewEntry> {
        self.cluster_writes().filter_map(|(_, it)| {
            if let ClusterWrite::CreateAhead { entry, .. } = it { Some(entry) } else { None }
        })
    }

    /// The first stages that it asks for.
    pub fn stages(&self) -> impl Iterator<Item = &Stage> {
        self.repairs
            .iter()
            .filter_map(|it| if let Repair::Stage(stage) = it { Some(stage) } else { None })
    }

    /// The finding as it reads once the work is done.
    pub fn repaired(&self) -> Finding {
        Finding { status: Status::Repaired, help: self.done.clone(), ..self.finding.clone() }
    }

    /// Says that this cannot be done after all.
    pub fn block(&mut self, why: &str, help: impl Into<String>) {
        self.finding.status = Status::Blocked;
        self.finding.message = format!("{} {why}", self.finding.message);
        self.finding.help = help.into();
    }
}

impl From<Finding> for Proposal {
    fn from(finding: Finding) -> Self {
        Self { finding, repairs: Vec::new(), done: String::new(), prerequisites: Vec::new() }
    }
}
