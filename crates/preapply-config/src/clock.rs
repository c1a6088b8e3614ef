//! Finds the arguments whose values come from `plantimestamp()`, and so differ in every plan.

use std::collections::{HashMap, HashSet};

use hcl_edit::expr::{Expression, ObjectKey};
use preapply_core::unstable::ModulePath;

use crate::expression;
use crate::graph::{Graph, Node};
use crate::syntax::Block;

const CALL: &str = "plantimestamp";

/// The locals, variables and outputs that carry the time of the plan.
pub(crate) struct Clock<'a> {
    graph: &'a Graph<'a>,
    carriers: HashSet<&'a Node>,
}

impl<'a> Clock<'a> {
    /// `None` if nothing calls the function.
    pub(crate) fn new(graph: &'a Graph<'a>) -> Option<Self> {
        let calls = |node: &&Node| {
            graph.nodes[*node].attributes.iter().any(|attribute| attribute.text.contains(CALL))
        };
        let mut queue: Vec<&Node> = graph.nodes.keys().filter(calls).collect();
        queue.first()?;
        let mut referrers = HashMap::<Node, Vec<&Node>>::new();
        for node in graph.nodes.keys() {
            graph
                .edges(node)
                .into_iter()
                .for_each(|(target, _)| referrers.entry(target).or_default().push(node));
        }
        let mut carriers = HashSet::new();
        while let Some(node) = queue.pop() {
            // A resource has many attributes, and its readers need not want that one.
            if matches!(node, Node::Local(..) | Node::Variable(..) | Node::Output(..))
                && carriers.insert(node)
            {
                queue.extend(referrers.remove(node).into_iter().flatten());
            }
        }
        Some(Self { graph, carriers })
    }

    /// The paths within `block`, as deep as its text shows them.
    pub(crate) fn paths(&self, scope: &ModulePath, block: &Block) -> Vec<Vec<String>> {
        let own = block
            .attributes
            .iter()
            .map(|attribute| (&*attribute.name, self.within(scope, &attribute.expression)));
        let nested = block.blocks.iter().map(|nested| {
            let content = nested.nested("content").filter(|_| nested.kind == "dynamic");
            (nested.effective_kind(), self.paths(scope, content.unwrap_or(nested)))
        });
        own.chain(nested).flat_map(|(name, paths)| under(name, paths)).collect()
    }

    fn within(&self, scope: &ModulePath, value: &Expression) -> Vec<Vec<String>> {
        let key = |key: &ObjectKey| match key {
            ObjectKey::Ident(name) => Some(name.as_str().to_owned()),
            ObjectKey::Expression(name) => name.as_str().map(Into::into),
        };
        let fields = value.as_object().and_then(|fields| {
            fields
                .iter()
                .map(|(name, field)| Some((key(name)?, field.expr())))
                .collect::<Option<Vec<_>>>()
        });
        if let Some(fields) = fields {
            return fields
                .iter()
                .flat_map(|(name, field)| under(name, self.within(scope, field)))
                .collect();
        }
        let paths = expression::paths(value);
        let mut nodes = paths.iter().flat_map(|path| self.graph.resolve(scope, path));
        let is_stamped =
            value.to_string().contains(CALL) || nodes.any(|node| self.carriers.contains(&node));
        Vec::from_iter(is_stamped.then(Vec::new))
    }
}

fn under(name: &str, paths: Vec<Vec<String>>) -> impl Iterator<Item = Vec<String>> {
    paths.into_iter().map(move |path| [vec![name.to_owned()], path].concat())
}
