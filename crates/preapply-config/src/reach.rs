//! Which ends each vertex of a graph leads to, worked out once for all of them. A walk from each
//! vertex would take quadratic time on a long chain.

use std::collections::BTreeSet;
use std::hash::Hash;

use indexmap::IndexSet;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

/// A longer list is referred to and not copied, or a chain that gains an end with each link would
/// take quadratic space.
const MAX_COPIED: usize = 32;

pub(crate) struct Reach<V> {
    vertices: IndexSet<V>,
    /// What each vertex leads to: ends, and vertices that stand for a long list of their own.
    /// All are positions in `vertices`.
    leads_to: Vec<BTreeSet<usize>>,
}

impl<V: Hash + Eq> Reach<V> {
    /// Explores from `starts`. `next` gives `None` for an end, which leads to itself alone.
    pub(crate) fn new(
        starts: impl IntoIterator<Item = V>,
        next: impl Fn(&V) -> Option<Vec<V>>,
    ) -> Self {
        let mut vertices = IndexSet::<V>::from_iter(starts);
        let (mut graph, mut edges) = (DiGraph::<(), ()>::default(), Vec::new());
        let mut leads_to = Vec::new();
        while let Some(vertex) = vertices.get_index(leads_to.len()) {
            let (from, targets) = (graph.add_node(()), next(vertex));
            leads_to.push(BTreeSet::from_iter(targets.is_none().then_some(from.index())));
            for target in targets.into_iter().flatten() {
                edges.push((from, NodeIndex::new(vertices.insert_full(target).0)));
            }
        }
        graph.extend_with_edges(edges);

        // Each cycle is one component, and comes after all that it leads to.
        for component in kosaraju_scc(&graph) {
            let near = component.iter().flat_map(|&at| graph.neighbors(at).chain([at]));
            let first = component[0].index();
            leads_to[first] = near.flat_map(|at| summary(&leads_to, at.index())).collect();
            for other in &component[1..] {
                leads_to[other.index()] = summary(&leads_to, first);
            }
        }
        Self { vertices, leads_to }
    }

    pub(crate) fn ends<'a>(&'a self, from: &V) -> impl Iterator<Item = &'a V> + use<'a, V> {
        let (mut seen, mut queue) =
            (BTreeSet::new(), Vec::from_iter(self.vertices.get_index_of(from)));
        while let Some(at) = queue.pop() {
            queue.extend(self.leads_to[at].iter().filter(|&&next| seen.insert(next)));
        }
        seen.into_iter().filter(|&at| self.leads_to[at].contains(&at)).map(|at| &self.vertices[at])
    }
}

fn summary(leads_to: &[BTreeSet<usize>], at: usize) -> BTreeSet<usize> {
    if leads_to[at].len() > MAX_COPIED { [at].into() } else { leads_to[at].clone() }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[test]
    fn a_cycle_leads_wherever_any_part_of_it_does() {
        let edges = [vec![1, 8], vec![2], vec![0, 9], vec![3]];
        let reach = Reach::new(0..4, |at: &usize| edges.get(*at).cloned());
        let ends = |from| reach.ends(&from).copied().collect::<Vec<_>>();
        assert_eq!([0, 1, 3, 9].map(ends), [vec![8, 9], vec![8, 9], vec![], vec![9]]);
    }

    #[test]
    fn a_chain_that_gains_an_end_with_each_link_stays_small() {
        let length = 20_000;
        let reach = Reach::new([length], |&at: &i32| (at > 0).then(|| vec![at - 1, -at]));
        assert_eq!(reach.ends(&length).count(), 20_001);
        assert_eq!(reach.ends(&100).count(), 101);
        assert!(reach.leads_to.iter().all(|list| list.len() <= MAX_COPIED + 1));
    }

    #[test]
    fn each_link_of_a_chain_is_visited_once() {
        let (length, visits) = (50_000, Cell::new(0));
        let reach = Reach::new(0..length, |at| {
            visits.set(visits.get() + 1);
            (*at > 0).then(|| vec![at - 1])
        });
        assert!((0..length).all(|from| reach.ends(&from).eq([&0])));
        assert_eq!(visits.get(), length);
    }
}
