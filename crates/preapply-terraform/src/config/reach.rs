//! Which ends each vertex of a graph leads to, worked out once for all of them. A walk from each
//! vertex would take quadratic time on a long chain.

use std::collections::BTreeSet;
use std::hash::Hash;
use std::rc::Rc;

use indexmap::IndexSet;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

pub(super) struct Reach<V> {
    vertices: IndexSet<V>,
    /// By position in `vertices`. The links of a chain share one set.
    ends: Vec<Rc<BTreeSet<usize>>>,
}

impl<V: Hash + Eq> Reach<V> {
    /// Explores from `starts`. `next` gives `None` for an end, which leads to itself alone.
    pub(super) fn new(
        starts: impl IntoIterator<Item = V>,
        next: impl Fn(&V) -> Option<Vec<V>>,
    ) -> Self {
        let mut vertices = IndexSet::<V>::from_iter(starts);
        let (mut graph, mut edges, mut ends) =
            (DiGraph::<(), ()>::default(), Vec::new(), Vec::new());
        while let Some(vertex) = vertices.get_index(ends.len()) {
            let (from, targets) = (graph.add_node(()), next(vertex));
            ends.push(Rc::new(BTreeSet::from_iter(targets.is_none().then_some(from.index()))));
            for target in targets.into_iter().flatten() {
                edges.push((from, NodeIndex::new(vertices.insert_full(target).0)));
            }
        }
        graph.extend_with_edges(edges);

        // Each cycle is one component, and comes after all that it leads to.
        for component in kosaraju_scc(&graph) {
            let mut all = Rc::<BTreeSet<usize>>::default();
            let near = component.iter().flat_map(|&at| graph.neighbors(at).chain([at]));
            for more in near.map(|at| &ends[at.index()]) {
                if all.is_empty() {
                    all = more.clone();
                } else if !Rc::ptr_eq(&all, more) && !more.is_subset(&all) {
                    Rc::make_mut(&mut all).extend(more.iter());
                }
            }
            component.iter().for_each(|at| ends[at.index()] = all.clone());
        }
        Self { vertices, ends }
    }

    pub(super) fn ends<'a>(&'a self, from: &V) -> impl Iterator<Item = &'a V> + use<'a, V> {
        let ends = self.vertices.get_index_of(from).map(|at| &*self.ends[at]);
        ends.into_iter().flatten().map(|&at| &self.vertices[at])
    }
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
