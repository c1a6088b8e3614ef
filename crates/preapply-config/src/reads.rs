//! Finds where one attribute of a resource is read, and what comes of that.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use preapply_core::{Address, Location};

use crate::expression;
use crate::graph::{Definition, Graph, Node};
use crate::reach::Reach;
use crate::syntax::{Attribute, Path};

/// The reads of one resource's attribute.
pub(crate) struct Reads {
    pub(crate) first: Location,
    users: HashSet<Node>,
}

impl Reads {
    /// The blocks that use the value; none if something other than a block does too.
    pub(crate) fn readers(&self) -> BTreeSet<Address> {
        let block = |user: &Node| match user {
            Node::Resource(address) => Some(address.clone()),
            _ => None,
        };
        self.users.iter().map(block).collect::<Option<_>>().unwrap_or_default()
    }
}

/// For each resource, the reads of its attribute `name`. One that ends in a local, a variable or
/// a child module's output that nothing uses does not count.
pub(crate) fn of(graph: &Graph<'_>, name: &str) -> BTreeMap<Address, Reads> {
    let (mut all, mut flows) = (BTreeMap::<Address, Reads>::new(), None);
    for (node, definition) in &graph.nodes {
        for attribute in
            definition.attributes.iter().filter(|attribute| attribute.text.contains(name))
        {
            let users: Vec<_> = flows.get_or_insert_with(|| users(graph)).ends(node).collect();
            for address in sources(graph, definition, attribute, name)
                .into_iter()
                .filter(|_| !users.is_empty())
            {
                let first = attribute.location.clone();
                let reads = all
                    .entry(address)
                    .or_insert_with(|| Reads { first: first.clone(), users: HashSet::new() });
                reads.first = first.min(reads.first.clone());
                reads.users.extend(users.iter().copied().cloned());
            }
        }
    }
    all
}

/// The resources whose `name` may be what `attribute` reads.
fn sources(
    graph: &Graph<'_>,
    definition: &Definition<'_>,
    attribute: &Attribute,
    name: &str,
) -> BTreeSet<Address> {
    let Definition { scope, for_each, .. } = definition;
    let paths = expression::paths(&attribute.expression);
    let is_read = |path: &&Path| {
        let own_steps = if matches!(&*path[0], "var" | "local") { 2 } else { 1 };
        path.iter().skip(own_steps).any(|step| step == name)
    };
    let mut origins = Vec::new();
    for read in paths.iter().filter(is_read) {
        if graph.resolve(scope, read).is_empty() {
            // An iterator, or a function's result: it comes from something close by.
            origins.extend(for_each.iter().flat_map(|each| expression::paths(&each.expression)));
            origins.extend(paths.iter().cloned());
        }
        origins.push(read.clone());
    }
    graph.behind_paths(scope, origins)
}

fn reverse(graph: &Graph<'_>) -> HashMap<Node, Vec<Node>> {
    let mut referrers = HashMap::<_, Vec<_>>::new();
    for node in graph.nodes.keys() {
        for (target, _) in graph.edges(node) {
            referrers.entry(target).or_default().push(node.clone());
        }
    }
    referrers
}

/// For each node, the nodes with an effect that its value flows into.
fn users(graph: &Graph<'_>) -> Reach<Node> {
    let referrers = reverse(graph);
    Reach::new(graph.nodes.keys().cloned(), |node| {
        let has_effect = match node {
            Node::Resource(_) | Node::Call(_) | Node::Providers(_) => true,
            Node::Output(module, _) => module.is_root(),
            Node::Local(..) | Node::Variable(..) => false,
        };
        (!has_effect).then(|| referrers.get(node).cloned().unwrap_or_default())
    })
}
