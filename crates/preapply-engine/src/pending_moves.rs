//! Keeps a repair from cancelling a `moved` block.
//!
//! Terraform skips the move of a whole module or resource if the destination has any entry, and
//! then plans to destroy what was left behind.

use std::collections::HashSet;

use preapply_core::Address;
use preapply_core::unstable::{Config, Proposal};

use preapply_tfstate::State;

/// Blocks what would create ahead at the destination of a pending move. Making that move with it
/// would not do: `undo` could not take it back, because an entry that is created ahead stays.
pub(super) fn block_creates(proposals: &mut [Proposal], state: &State, config: &Config) {
    let created = |proposal: &Proposal| -> Vec<Address> {
        proposal.created_ahead().map(|entry| entry.address.clone()).collect()
    };
    let all: Vec<Address> = proposals.iter().flat_map(created).collect();
    // One look at the state is enough for the usual case of no such move.
    if cancelled_by(state, config, &Vec::from_iter(&all)).is_empty() {
        return;
    }
    for proposal in proposals {
        if let Some((from, to)) =
            cancelled_by(state, config, &Vec::from_iter(&created(proposal))).first()
        {
            proposal.block(
                &format!("Creating ahead would cancel the pending move of {from} to {to}."),
                "Record the move first with `terraform apply -refresh-only`, and run again.",
            );
        }
    }
}

/// The moves, as old and new address, that new entries at `targets` would keep from happening.
pub(super) fn cancelled_by(
    state: &State,
    config: &Config,
    targets: &[&Address],
) -> Vec<(Address, Address)> {
    if config.moved.is_empty() || targets.is_empty() {
        return Vec::new();
    }
    let mut modules: HashSet<_> = targets.iter().map(|target| target.module().clone()).collect();
    let mut resources: HashSet<_> = targets.iter().map(|target| target.with_key(None)).collect();
    // Where there are entries already, one more changes nothing.
    for instance in state.instances() {
        modules.remove(instance.address.module());
        resources.remove(&instance.address.with_key(None));
    }
    let current = state.instances().filter(|instance| instance.deposed.is_none());
    let moves = current.map(|instance| (config.destination(&instance.address), instance.address));
    let is_cancelled = |(to, from): &(Address, Address)| {
        // Only the provider, or the `renamed` rule, can change an entry's type.
        to.resource_type() == from.resource_type()
            && (modules.contains(to.module()) || resources.contains(&to.with_key(None)))
    };
    moves.filter(is_cancelled).map(|(to, from)| (from, to)).collect()
}
