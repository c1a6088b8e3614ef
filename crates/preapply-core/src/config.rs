//! What the rules need from the `.tf` files, and the plan does not say.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use crate::address::{Address, ModulePath, ProviderRef, Target};
use crate::moves::Moves;
use crate::{Location, ObjectId};

/// The configuration of the root module and all that it calls.
#[derive(Clone, Debug, Default)]
pub struct Config {
    /// Every resource and data block, by [`Address::block`].
    pub resources: BTreeMap<Address, ResourceConfig>,
    /// The `moved` blocks.
    pub moved: Moves,
    /// What `removed` blocks name, each with the module that holds the block.
    pub removed: Vec<(ModulePath, Target)>,
    /// Where each block of a known provider is.
    pub providers: BTreeMap<ProviderRef, Location>,
    /// The blocks that each of those refers to.
    pub provider_sources: BTreeMap<ProviderRef, BTreeSet<Address>>,
    /// The blocks that any provider block, ephemeral resource or check refers to. A plan hands their
    /// values to the outside world.
    pub used_while_planning: BTreeSet<Address>,
    /// Where reading gave up on a file. Anything may be declared in the part that was not read.
    pub unread: Vec<Location>,
}

/// One resource or data block.
#[derive(Clone, Debug, Default)]
pub struct ResourceConfig {
    /// Where the block starts.
    pub location: Option<Location>,
    /// The provider block that it uses, if that is a known provider's.
    pub provider: ProviderRef,
    /// The blocks that it refers to, seen through locals, variables and outputs.
    pub references: BTreeSet<Address>,
    /// The blocks that its `depends_on`, or that of a module around it, names.
    pub depends_on: BTreeSet<Address>,
    /// The blocks that its `replace_triggered_by` names.
    pub replace_triggers: BTreeSet<Address>,
    /// The attributes, as paths without list indexes, whose values come from `plantimestamp()`.
    pub timestamped: Vec<Vec<String>>,
    /// Whether creating it runs a provisioner or an action.
    pub has_provisioner: bool,
    /// Whether it has a precondition or a postcondition.
    pub has_condition: bool,
    /// Its `ignore_changes`, as paths without list indexes. `all` is the empty path.
    pub ignore_changes: Vec<Vec<String>>,
    /// The attributes that it sets, as dotted paths through its nested blocks.
    pub arguments: BTreeSet<String>,
    /// For each of its arguments that is a list of objects with literal names, those names.
    pub item_names: BTreeMap<String, Vec<String>>,
    /// The keys of maps that it spells out, and that so are no secret.
    pub literal_keys: BTreeSet<String>,
    /// Its `dynamic` blocks, as dotted paths.
    pub dynamic_blocks: BTreeSet<String>,
    /// For each of those that has any, the blocks from which its value may come.
    pub sources: BTreeMap<String, BTreeSet<Address>>,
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

impl ResourceConfig {
    /// The blocks from which the attribute or the nested block at `path` may take its value.
    pub fn sources_of(&self, path: &str) -> impl Iterator<Item = &Address> {
        let outer = path.match_indices('.').map(|(at, _)| &path[..at]);
        outer.chain([path, "for_each"]).filter_map(|path| self.sources.get(path)).flatten()
    }

    /// The blocks that it waits for directly.
    pub(crate) fn upstream(&self) -> impl Iterator<Item = &Address> {
        self.references.iter().chain(&self.depends_on)
    }
}

impl Config {
    /// The block that declares `address`.
    pub fn resource(&self, address: &Address) -> Option<&ResourceConfig> {
        self.resources.get(&address.block())
    }

    /// Whether creating `address` runs a provisioner or an action.
    pub fn has_provisioner(&self, address: &Address) -> bool {
        self.resource(address).is_some_and(|block| block.has_provisioner)
    }

    /// `blocks`, and every block that Terraform starts on only after one of them.
    pub fn with_dependents(&self, blocks: impl IntoIterator<Item = Address>) -> HashSet<Address> {
        let mut dependents = HashMap::<_, Vec<_>>::new();
        for (block, resource) in &self.resources {
            resource
                .upstream()
                .for_each(|earlier| dependents.entry(earlier).or_default().push(block));
        }
        let (mut found, mut queue) = (HashSet::new(), Vec::from_iter(blocks));
        while let Some(block) = queue.pop() {
            queue.extend(dependents.remove(&block).into_iter().flatten().cloned());
            found.insert(block);
        }
        found
    }

    /// Where the `moved` blocks take an entry.
    pub fn destination(&self, address: &Address) -> Address {
        self.moved.destination(address)
    }

    /// Whether a `removed` block covers `address`.
    pub fn removes(&self, address: &Address) -> bool {
        self.removed.iter().any(|(module, target)| target.covers(module, address))
    }

    /// Whether `ignore_changes` keeps the apply away from `path`.
    pub fn ignores(&self, address: &Address, path: &[&str]) -> bool {
        let covers =
            |ignored: &Vec<String>| path.get(..ignored.len()).is_some_and(|start| start == ignored);
        self.resource(address).is_some_and(|resource| resource.ignore_changes.iter().any(covers))
    }
}
