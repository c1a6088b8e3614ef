//! Keeps a repair from cancelling a `moved` block.
//!
//! Terraform skips the move of a whole module or resource if the destination has any entry, and
//! then plans to destroy what was left behind.

use std::collections::HashSet;

use preapply_core::Address;
use preapply_core::unstable::Config;
use preapply_tfstate::State;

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
