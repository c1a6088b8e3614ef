//! The ends of `moved` and `removed` blocks.

use super::{Address, ModulePath};

/// A resource or a module call, relative to the module that names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    /// A resource, or one instance of it.
    Resource(Address),
    /// A module call, or one instance of it.
    Module(ModulePath),
}

impl Target {
    /// Whether this, written in the module `within`, covers `address` under any keys.
    pub(crate) fn covers(&self, within: &ModulePath, address: &Address) -> bool {
        let Some((_, relative)) = split(within, &address.block()) else {
            return false;
        };
        match self {
            Self::Resource(resource) => resource.block() == relative,
            Self::Module(module) => relative.module.starts_with(&module.without_keys()),
        }
    }

    /// Where a move from this to `to`, written in the module `within`, takes `address`.
    pub(crate) fn moves(
        &self,
        to: &Self,
        within: &ModulePath,
        address: &Address,
    ) -> Option<Address> {
        let (prefix, relative) = split(within, address)?;
        let moved = match (self, to) {
            // With no key at either end, every instance moves and keeps its key.
            (Self::Resource(from), Self::Resource(to))
                if from.key.is_none() && to.key.is_none() =>
            {
                (relative.with_key(None) == *from).then(|| to.with_key(relative.key))?
            }
            (Self::Resource(from), Self::Resource(to)) => {
                (relative == *from).then(|| to.clone())?
            }
            (Self::Module(from), Self::Module(to)) => {
                let (head, tail) = relative.module.0.split_at_checked(from.0.len())?;
                let (mut head, mut to) = (head.to_vec(), to.clone());
                if from.0.last()?.1.is_none() && to.0.last()?.1.is_none() {
                    to.0.last_mut()?.1 = head.last_mut()?.1.take();
                }
                let module = to.join(&ModulePath(tail.to_vec()));
                (head == from.0).then_some(Address { module, ..relative })?
            }
            _ => return None,
        };
        Some(Address { module: prefix.join(&moved.module), ..moved })
    }
}

/// The instance of `within` that holds `address`, and the address as seen from there.
fn split(within: &ModulePath, address: &Address) -> Option<(ModulePath, Address)> {
    let (prefix, rest) = address.module.0.split_at_checked(within.0.len())?;
    let (prefix, module) = (ModulePath(prefix.to_vec()), ModulePath(rest.to_vec()));
    (prefix.without_keys() == *within).then(|| (prefix, Address { module, ..address.clone() }))
}
