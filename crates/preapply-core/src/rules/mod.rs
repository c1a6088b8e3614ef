//! The rules: pure functions from a [`World`] to [`Proposal`]s, one file each.

pub(crate) mod already_exists;
pub(crate) mod automount_default;
pub(crate) mod automount_mismatch;
pub(crate) mod cluster_unknown;
pub(crate) mod default_account_race;
pub(crate) mod default_secret_name;
pub(crate) mod failed_create;
pub(crate) mod legacy_token;
pub(crate) mod null_identity;
pub(crate) mod renamed;
pub(crate) mod terminating_namespace;
pub(crate) mod token_before_account;
pub(crate) mod token_wait;
mod wrong_cluster;

// What several rules share.
mod adoption;
mod ahead;
pub mod entry;
pub mod expect;
mod owner;
mod tokens;
mod visibility;
mod world;

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

pub use world::World;

use crate::Rule;
use crate::address::ProviderRef;
use crate::model::{Denied, Proposal, Query, Unread};

/// Why [`decide`] has no answer.
#[derive(Debug)]
pub enum Undecided {
    /// Add the answers to the snapshot, and ask again.
    Needs(BTreeMap<ProviderRef, BTreeSet<Query>>),
    /// A rule cannot do without a read that is forbidden.
    Denied(Denied),
}

/// What a rule makes of one resource.
type Verdict = Result<Option<Proposal>, Unread>;
pub(crate) type Check = fn(&World<'_>) -> Vec<Verdict>;

/// Runs every rule that the policy leaves on.
pub fn decide(world: &World<'_>) -> Result<Vec<Proposal>, Undecided> {
    let checks = Rule::all().filter(|&rule| world.policy.runs(rule)).filter_map(Rule::check);
    let mut proposals = settle(checks.flat_map(|check| check(world)))?;
    if world.policy.runs(Rule::WrongCluster) {
        // On the wrong cluster every other finding is beside the point.
        let alarms = settle(wrong_cluster::check(world, &proposals))?;
        if !alarms.is_empty() {
            proposals = alarms;
        }
    }
    Ok(proposals)
}

fn settle(verdicts: impl IntoIterator<Item = Verdict>) -> Result<Vec<Proposal>, Undecided> {
    let mut proposals = Vec::new();
    let mut needs = BTreeMap::<_, BTreeSet<_>>::new();
    for verdict in verdicts {
        match verdict {
            Ok(proposal) => proposals.extend(proposal),
            Err(Unread::Pending(provider, queries)) => {
                needs.entry(provider).or_default().extend(queries)
            }
            Err(Unread::Denied(denied)) => return Err(Undecided::Denied(denied)),
            Err(Unread::Unknown) => {}
        }
    }
    if needs.is_empty() { Ok(proposals) } else { Err(Undecided::Needs(needs)) }
}
