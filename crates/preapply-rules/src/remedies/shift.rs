//! The commands that follow objects whose keys have shifted. A `moved` block cannot: Terraform
//! refuses one that leaves a declared instance, and skips one that leads to a taken address.

use std::collections::BTreeMap;

use preapply_core::Address;
use preapply_core::unstable::shell_word;

/// `state mv` commands for `moves`, which are by destination, in an order in which each finds its
/// place free. An entry that is in the way and goes nowhere is set aside, for the apply to destroy.
pub(crate) fn commands(
    mut moves: BTreeMap<Address, Address>,
    is_taken: impl Fn(&Address) -> bool,
) -> Vec<String> {
    let mut occupied: BTreeMap<Address, bool> = BTreeMap::new();
    let mut commands = Vec::new();
    while let Some(first) = moves.keys().next().cloned() {
        let is_free = |to: &Address| !occupied.get(to).copied().unwrap_or_else(|| is_taken(to));
        let (from, to) = match moves
            .keys()
            .find(|to| is_free(to))
            .cloned()
            .and_then(|to| moves.remove_entry(&to))
        {
            Some((to, from)) => (from, to),
            None => {
                let stays = moves.keys().find(|to| moves.values().all(|from| from != *to));
                let blocker = stays.cloned().unwrap_or(first);
                let mut aside = blocker.clone();
                while !is_free(&aside) {
                    aside = aside.with_name(&format!("{}_old", aside.name()));
                }
                // In a ring it goes on from there.
                moves
                    .values_mut()
                    .filter(|from| **from == blocker)
                    .for_each(|from| *from = aside.clone());
                (blocker, aside)
            }
        };
        commands.push(format!("terraform state mv {} {}", shell_word(&from), shell_word(&to)));
        occupied.extend([(from, false), (to, true)]);
    }
    commands
}
