//! Sorts repairs by the part of [`perform`](super::perform) that carries them out.

use std::collections::BTreeMap;

use preapply_core::unstable::{Insertion, NewEntry, Proposal, ProviderRef, Repair, Stage, Token};
use preapply_core::{Address, ObjectId};
use serde_json::Value;

/// Every repair of some proposals, but those that a draft has made already.
#[derive(Default)]
pub(in crate::engine) struct Tasks<'a> {
    pub(in crate::engine) stages: Vec<&'a Stage>,
    pub(super) withdrawals: Vec<&'a Address>,
    pub(super) deletions: Vec<(&'a ProviderRef, &'a str)>,
    pub(super) insertions: Vec<&'a Insertion>,
    /// The entries in the draft that are for live objects.
    pub(super) live_entries: Vec<&'a NewEntry>,
    pub(in crate::engine) creates: BTreeMap<&'a Address, Create<'a>>,
    /// For accounts that are live already.
    pub(super) tokens: BTreeMap<&'a Address, (&'a ProviderRef, &'a ObjectId)>,
    /// Each account with the resource version at which it was read.
    pub(super) mounts: Vec<(&'a ProviderRef, &'a ObjectId, &'a str)>,
    has_unsticking: bool,
    pub(super) waits: Vec<Wanted<'a>>,
}

/// An object to create ahead.
pub(in crate::engine) struct Create<'a> {
    pub(super) entry: &'a NewEntry,
    pub(super) body: &'a Value,
    pub(super) token: Token,
}

/// An account to wait for, and whether for its token too.
pub(super) type Wanted<'a> = (&'a ProviderRef, &'a ObjectId, bool);

impl<'a> Tasks<'a> {
    pub(in crate::engine) fn of(proposals: impl IntoIterator<Item = &'a Proposal>) -> Self {
        let mut tasks = Self::default();
        for repair in proposals.into_iter().flat_map(|proposal| &proposal.repairs) {
            match repair {
                Repair::Adopt(_)
                | Repair::Move { .. }
                | Repair::Amend { .. }
                | Repair::Drop { .. } => tasks.live_entries.extend(repair.live_entry()),
                Repair::Withdraw { address } => tasks.withdrawals.push(address),
                // Several findings can need the same object.
                Repair::CreateAhead { entry, body, token } => {
                    let create = tasks.creates.entry(&entry.address).or_insert(Create {
                        entry,
                        body,
                        token: *token,
                    });
                    create.token = create.token.max(*token);
                }
                Repair::CreateToken { address, provider, account } => {
                    tasks.tokens.insert(address, (provider, account));
                }
                Repair::MountToken { provider, account, resource_version } => {
                    tasks.mounts.push((provider, account, resource_version))
                }
                Repair::AwaitAccount { provider, account, with_token } => {
                    tasks.waits.push((provider, account, *with_token))
                }
                Repair::AwaitDeletion { provider, namespace } => {
                    tasks.deletions.push((provider, namespace))
                }
                Repair::Unstick { .. } => tasks.has_unsticking = true,
                Repair::HandOver { .. } => {}
                Repair::ApplyFirst(stage) => tasks.stages.push(stage),
                Repair::Insert(insertion) => tasks.insertions.push(insertion),
            }
        }
        tasks
    }

    /// Whether these change what the plan will say, so that all else must wait for the next one.
    pub(super) fn come_first(&self) -> bool {
        self.has_unsticking || !(self.deletions.is_empty() && self.insertions.is_empty())
    }
}
