//! What the rules need from the `.tf` files, and the plan does not say.

use std::collections::{BTreeMap, BTreeSet};

use crate::address::{ModulePath, ProviderRef, Target};
use crate::{Address, Location, ObjectId};

/// The configuration of the root module and all that it calls.
#[derive(Clone, Debug, Default)]
pub struct Config {
    /// Every resource and data block, by [`Address::block`].
    pub resources: BTreeMap<Address, ResourceConfig>,
    /// The `moved` blocks.
    pub moved: Vec<Moved>,
    /// What `removed` blocks name, each with the module that holds the block.
    pub removed: Vec<(ModulePath, Target)>,
    /// Where each Kubernetes `provider` block is.
    pub providers: BTreeMap<ProviderRef, Location>,
    /// Where reading gave up on a file. Anything may be declared in the part that was not read.
    pub unread: Vec<Location>,
}

/// One resource or data block.
#[derive(Clone, Debug, Default)]
pub struct ResourceConfig {
    /// Where the block starts.
    pub location: Option<Location>,
    /// The provider block that it uses, if it is a Kubernetes resource.
    pub provider: ProviderRef,
    /// The blocks that it refers to, seen through locals, variables and outputs.
    pub references: BTreeSet<Address>,
    /// The blocks that its `depends_on`, or that of a module around it, names.
    pub depends_on: BTreeSet<Address>,
    /// Whether creating it runs a provisioner or an action.
    pub has_provisioner: bool,
    /// Whether it has a precondition or a postcondition.
    pub has_condition: bool,
    /// Its `ignore_changes`, as paths without list indexes. `all` is the empty path.
    pub ignore_changes: Vec<Vec<String>>,
    /// What it says about token mounting.
    pub automount: Automount,
    /// Whether its pod spec sets `service_account_name`.
    pub names_account: bool,
    /// Where its `default_secret_name` is first read.
    pub secret_name_read_at: Option<Location>,
    /// The blocks that put that name to use; empty if something else does, such as an output.
    pub secret_name_readers: BTreeSet<Address>,
    /// The object that it names, if its metadata is literal.
    pub object: Option<ObjectId>,
}

/// What a block says about `automount_service_account_token`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Automount {
    /// The block has no place for it.
    #[default]
    NotApplicable,
    /// Left out of the block at this location, with the edit that adds it if the file is the user's.
    Omitted(Location, Option<Insertion>),
    /// Set to a literal.
    Literal(bool),
    /// Set to an expression, which may turn out null.
    Computed,
}

/// Text to add to a file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Insertion {
    /// The file, relative to the root module.
    pub file: String,
    /// The byte offset.
    pub offset: usize,
    /// The text.
    pub text: String,
}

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

impl Config {
    /// The block that declares `address`.
    pub fn resource(&self, address: &Address) -> Option<&ResourceConfig> {
        self.resources.get(&address.block())
    }

    /// Every block that Terraform finishes before it starts on `address`.
    pub(crate) fn dependencies(&self, address: &Address) -> BTreeSet<&Address> {
        let mut found = BTreeSet::new();
        let mut queue = Vec::from_iter(self.resource(address));
        while let Some(resource) = queue.pop() {
            for block in resource.references.iter().chain(&resource.depends_on) {
                if found.insert(block) {
                    queue.extend(self.resources.get(block));
                }
            }
        }
        found
    }

    /// Where the `moved` blocks take an entry.
    pub fn destination(&self, address: &Address) -> Address {
        let mut address = address.clone();
        let mut unused: Vec<&Moved> = self.moved.iter().collect();
        while let Some((used, next)) = unused.iter().enumerate().find_map(|(position, block)| {
            Some((position, block.from.moves(&block.to, &block.module, &address)?))
        }) {
            unused.remove(used);
            address = next;
        }
        address
    }

    pub(crate) fn removes(&self, address: &Address) -> bool {
        self.removed.iter().any(|(module, target)| target.covers(module, address))
    }

    /// Whether `ignore_changes` keeps the apply away from `path`.
    pub(crate) fn ignores(&self, address: &Address, path: &[&str]) -> bool {
        let covers =
            |ignored: &Vec<String>| path.get(..ignored.len()).is_some_and(|start| start == ignored);
        self.resource(address).is_some_and(|resource| resource.ignore_changes.iter().any(covers))
    }
}
