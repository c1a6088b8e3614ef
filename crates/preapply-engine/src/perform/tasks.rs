//! Sorts repairs by the part of [`perform`](super::perform) that carries them out.

use std::collections::BTreeMap;

use preapply_core::unstable::{
    ClusterWrite, Insertion, NewEntry, Proposal, ProviderRef, Repair, StateEdit, Token, Waiting,
};
use preapply_core::{Address, ObjectId};

use serde_json::Value;

/// How a round went.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Round {
    Done,
    /// The state or an object is no longer as it was seen, and nothing was written.
    Overtaken,
}

/// Every repair of some proposals, but those that a draft has made already.
#[derive(Default)]
pub(super) struct Tasks<'a> {
    pub(super) withdrawals: Vec<&'a Address>,
    pub(super) deletions: Vec<(&'a ProviderRef, &'a str)>,
    pub(super) insertions: Vec<&'a Insertion>,
    /// The entries in the draft that are for live objects.
    pub(super) live_entries: Vec<&'a NewEntry>,
    pub(super) creates: BTreeMap<&'a Address, Create<'a>>,
    /// For accounts that are live already.
    pub(super) tokens: BTreeMap<&'a Address, (&'a ProviderRef, &'a ObjectId)>,
    /// Each account with the resource version at which it was read.
    pub(super) mounts: Vec<(&'a ProviderRef, &'a ObjectId, &'a str)>,
    has_unsticking: bool,
    pub(super) waits: Vec<Wanted<'a>>,
}

/// An object to create ahead.
pub(super) struct Create<'a> {
    pub(super) entry: &'a NewEntry,
    pub(super) body: &'a Value,
    pub(super) token: Token,
}

/// An account to wait for, and whether for its token too.
pub(super) type Wanted<'a> = (&'a ProviderRef, &'a ObjectId, bool);

impl<'a> Tasks<'a> {
    pub(super) fn of(proposals: impl IntoIterator<Item = &'a Proposal>) -> Self {
        let mut tasks = Self::default();
        for repair in proposals.into_iter().flat_map(|proposal| &proposal.repairs) {
            match repair {
                Repair::State(StateEdit::Withdraw { address }) => tasks.withdrawals.push(address),
                Repair::State(edit) => tasks.live_entries.extend(edit.live_entry()),
                Repair::Cluster(provider, write) => tasks.add_write(provider, write),
                Repair::Wait(provider, Waiting::Account { account, with_token }) => {
                    tasks.waits.push((provider, account, *with_token));
                }
                Repair::Wait(provider, Waiting::Deletion { namespace }) => {
                    tasks.deletions.push((provider, namespace));
                }
                Repair::File(insertion) => tasks.insertions.push(insertion),
                Repair::Stage(_) => {}
            }
        }
        tasks
    }

    fn add_write(&mut self, provider: &'a ProviderRef, write: &'a ClusterWrite) {
        match write {
            // Several findings can need the same object.
            ClusterWrite::CreateAhead { entry, body, token } => {
                let create = self.creates.entry(&entry.address).or_insert(Create {
                    entry,
                    body,
                    token: *token,
                });
                create.token = create.token.max(*token);
            }
            ClusterWrite::CreateToken { address, account } => {
                self.tokens.insert(address, (provider, account));
            }
            ClusterWrite::MountToken { account, resource_version } => {
                self.mounts.push((provider, account, resource_version));
            }
            ClusterWrite::Unstick { .. } => self.has_unsticking = true,
            ClusterWrite::HandOver { .. } => {}
        }
    }

    /// Whether these change what the plan will say, so that all else must wait for the next one.
    pub(super) fn come_first(&self) -> bool {
        self.has_unsticking || !(self.deletions.is_empty() && self.insertions.is_empty())
    }
}
