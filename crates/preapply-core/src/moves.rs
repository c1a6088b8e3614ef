//! Where `moved` blocks take an entry.

use std::collections::{HashMap, HashSet};

use crate::address::{Address, Key, ModulePath, Target};

/// A `moved` block.
#[derive(Clone, Debug)]
pub struct Moved {
    /// The module that holds it.
    pub module: ModulePath,
    /// Its `from`.
    pub from: Target,
    /// Its `to`.
    pub to: Target,
}

/// All such blocks, by the last name and key of their `from`, so that an entry meets only its own.
#[derive(Clone, Debug, Default)]
pub struct Moves {
    blocks: Vec<Moved>,
    by_origin: HashMap<(String, Option<Key>), Vec<usize>>,
}

impl Moves {
    /// Whether there is none.
    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty()
    }

    /// Each block moves an entry at most once, so a cycle ends.
    pub(crate) fn destination(&self, address: &Address) -> Address {
        let (mut address, mut used) = (address.clone(), HashSet::new());
        while let Some((position, next)) = self.first_move(&address, &used) {
            used.insert(position);
            address = next;
        }
        address
    }

    fn first_move(&self, address: &Address, used: &HashSet<usize>) -> Option<(usize, Address)> {
        let names = address
            .module()
            .calls()
            .chain([(address.name(), address.key())])
            .filter(|_| !self.is_empty());
        let origins = names
            .flat_map(|(name, key)| [(name.to_owned(), key.cloned()), (name.to_owned(), None)]);
        let candidates = origins
            .filter_map(|it| self.by_origin.get(&it))
            .flatten()
            .filter(|it| !used.contains(it));
        let moves = candidates.filter_map(|&position| {
            let Moved { module, from, to } = &self.blocks[position];
            Some((position, from.moves(to, module, address)?))
        });
        moves.min_by_key(|(position, _)| *position)
    }
}

impl Extend<Moved> for Moves {
    fn extend<I: IntoIterator<Item = Moved>>(&mut self, blocks: I) {
        for block in blocks {
            let (name, key) = match &block.from {
                Target::Resource(resource) => (resource.name(), resource.key()),
                Target::Module(module) => module.calls().last().unwrap_or_default(),
            };
            self.by_origin.entry((name.into(), key.cloned())).or_default().push(self.blocks.len());
            self.blocks.push(block);
        }
    }
}
