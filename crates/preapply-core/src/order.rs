//! Which of two steps Terraform takes first.

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use crate::Address;
use crate::config::Config;
use crate::plan::Action;
use crate::step::Step;

/// When one step is taken, as seen from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs)]
pub enum Order {
    Before,
    After,
    Unordered,
}

/// The dependencies between blocks. Each block's are walked once, when they are first asked for.
#[derive(Debug, Default)]
pub struct Graph {
    nodes: Vec<Node>,
    positions: HashMap<Address, usize>,
}

#[derive(Debug)]
struct Node {
    block: Address,
    edges: Vec<usize>,
    upstream: OnceLock<Upstream>,
}

#[derive(Debug, Default)]
struct Upstream {
    nearest_first: Vec<usize>,
    members: HashSet<usize>,
}

impl Graph {
    /// That of `config`.
    pub fn new(config: &Config) -> Self {
        let mut graph = Self::default();
        for (block, resource) in &config.resources {
            let edges = resource.upstream().map(|earlier| graph.add(earlier)).collect();
            let position = graph.add(block);
            graph.nodes[position].edges = edges;
        }
        graph
    }

    /// Every block that Terraform finishes before it starts on `address`, the nearest first.
    pub fn upstream<'a>(
        &'a self,
        address: &Address,
    ) -> impl Iterator<Item = &'a Address> + use<'a> {
        let found = self.walk(&address.block()).into_iter();
        found.flat_map(|it| &it.nearest_first).map(|&position| &self.nodes[position].block)
    }

    /// Whether the block `later` depends on the block `earlier`.
    pub fn depends_on(&self, later: &Address, earlier: &Address) -> bool {
        self.walk(later)
            .zip(self.positions.get(earlier))
            .is_some_and(|(found, earlier)| found.members.contains(earlier))
    }

    /// When `a` is taken, as seen from `b`. Destroys go by what their entries depended on, so a
    /// block that is gone has its place too.
    pub fn order(&self, a: &Step, b: &Step) -> Order {
        let depends = |later: &Step, earlier: &Step| {
            let is_stored =
                || later.entry.as_ref().is_some_and(|it| it.depended_on(&earlier.block));
            self.depends_on(&later.block, &earlier.block)
                || ((a.destroys() || b.destroys()) && is_stored())
        };
        let is_first = |a: &Step, b: &Step| match (a.destroys(), b.destroys()) {
            (false, false) => depends(b, a),
            (true, true) => depends(a, b),
            (is_destroy, _) => {
                let destroy = if is_destroy { a } else { b };
                let comes_last = destroy.is_deposed()
                    || destroy.change.action == Action::Replace { create_first: true };
                comes_last != is_destroy
                    && (a.address == b.address || depends(a, b) || depends(b, a))
            }
        };
        if is_first(a, b) {
            Order::Before
        } else if is_first(b, a) {
            Order::After
        } else {
            Order::Unordered
        }
    }

    fn add(&mut self, block: &Address) -> usize {
        *self.positions.entry(block.clone()).or_insert_with(|| {
            self.nodes.push(Node {
                block: block.clone(),
                edges: Vec::new(),
                upstream: OnceLock::new(),
            });
            self.nodes.len() - 1
        })
    }

    fn walk(&self, block: &Address) -> Option<&Upstream> {
        let start = &self.nodes[*self.positions.get(block)?];
        Some(start.upstream.get_or_init(|| {
            let (mut found, mut edges, mut visited) = (Upstream::default(), &start.edges, 0);
            loop {
                found.nearest_first.extend(edges.iter().filter(|&&it| found.members.insert(it)));
                let Some(&next) = found.nearest_first.get(visited) else { return found };
                (edges, visited) = (&self.nodes[next].edges, visited + 1);
            }
        }))
    }
}
