//! Follows references through locals, variables and outputs to the resources behind them.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};

use preapply_core::Address;
use preapply_core::unstable::ModulePath;

use crate::expression;
use crate::module::Modules;
use crate::reach::Reach;
use crate::syntax::{Attribute, Block, Path};

/// Something that can be referred to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Node {
    Resource(Address),
    Local(ModulePath, String),
    Variable(ModulePath, String),
    Output(ModulePath, String),
    /// A module call's own `count`, `for_each` and `depends_on`, which hold for all in it.
    Call(ModulePath),
    /// The provider blocks of a module.
    Providers(ModulePath),
}

/// The attributes that define a node, and the module whose names they use.
pub(crate) struct Definition<'a> {
    pub(crate) scope: ModulePath,
    pub(crate) attributes: Vec<&'a Attribute>,
    /// What `each` stands for in them.
    pub(crate) for_each: Option<&'a Attribute>,
}

pub(crate) struct Graph<'a> {
    modules: &'a Modules,
    pub(crate) nodes: HashMap<Node, Definition<'a>>,
    /// The resources behind each node, with whether the way there is through a `depends_on`.
    behind: OnceCell<Reach<(Node, bool)>>,
}

/// The resources that something waits for.
#[derive(Default)]
pub(crate) struct Dependencies {
    pub(crate) references: BTreeSet<Address>,
    pub(crate) depends_on: BTreeSet<Address>,
}

/// The address that a `resource` or `data` block declares.
pub(crate) fn address(module: &ModulePath, block: &Block) -> Option<Address> {
    match (&*block.kind, &block.labels[..]) {
        (kind @ ("resource" | "data"), [resource_type, name]) => {
            Some(Address::new(module.clone(), kind == "data", resource_type, name))
        }
        _ => None,
    }
}

impl<'a> Graph<'a> {
    pub(crate) fn new(modules: &'a Modules) -> Self {
        let mut nodes = HashMap::new();
        for (scope, module) in modules {
            let mut define = |node, attributes, for_each| {
                nodes.insert(node, Definition { scope: scope.clone(), attributes, for_each })
            };
            define(
                Node::Providers(scope.clone()),
                module.blocks("provider").flat_map(Block::all_attributes).collect(),
                None,
            );
            for local in module.locals() {
                define(Node::Local(scope.clone(), local.name.clone()), vec![local], None);
            }
            for block in &module.blocks {
                let for_each = block.attribute("for_each");
                if let Some(address) = address(scope, block) {
                    define(Node::Resource(address), block.all_attributes(), for_each);
                } else if block.kind == "output" {
                    define(
                        Node::Output(scope.clone(), block.name().into()),
                        block.all_attributes(),
                        None,
                    );
                } else if block.kind == "module" {
                    let is_own = |attribute: &&Attribute| {
                        matches!(&*attribute.name, "count" | "for_each" | "depends_on")
                    };
                    let child = scope.child(block.name());
                    define(
                        Node::Call(child.clone()),
                        block.attributes.iter().filter(is_own).collect(),
                        None,
                    );
                    for argument in block.attributes.iter().filter(|attribute| !is_own(attribute)) {
                        define(
                            Node::Variable(child.clone(), argument.name.clone()),
                            vec![argument],
                            for_each,
                        );
                    }
                }
            }
        }
        Self { modules, nodes, behind: OnceCell::new() }
    }

    pub(crate) fn dependencies(&self, address: &Address) -> Dependencies {
        let mut start = self.edges(&Node::Resource(address.clone()));
        start.push((Node::Call(address.module().clone()), false));
        self.resources_behind(start)
    }

    /// The resources that a block of the module `scope` refers to.
    pub(crate) fn references_in(&self, scope: &ModulePath, block: &Block) -> BTreeSet<Address> {
        let attributes = block.all_attributes().into_iter();
        self.behind_paths(
            scope,
            attributes.flat_map(|attribute| expression::paths(&attribute.expression)),
        )
    }

    /// The resources from which `attribute` may take its value, through a module's `each` too.
    pub(crate) fn sources(&self, scope: &ModulePath, attribute: &Attribute) -> BTreeSet<Address> {
        let paths = expression::paths(&attribute.expression);
        let nodes = paths.iter().flat_map(|path| self.resolve(scope, path));
        let call = (!paths.is_empty()).then(|| Node::Call(scope.clone()));
        self.resources_behind(nodes.chain(call).map(|node| (node, false)).collect()).references
    }

    pub(crate) fn behind_paths(
        &self,
        scope: &ModulePath,
        paths: impl IntoIterator<Item = Path>,
    ) -> BTreeSet<Address> {
        let nodes = paths.into_iter().flat_map(|path| self.resolve(scope, &path));
        self.resources_behind(nodes.map(|node| (node, false)).collect()).references
    }

    fn resources_behind(&self, start: Vec<(Node, bool)>) -> Dependencies {
        let behind = self.behind.get_or_init(|| {
            let all =
                self.nodes.keys().flat_map(|node| [false, true].map(|way| (node.clone(), way)));
            Reach::new(all, |(node, is_explicit)| {
                let caller = match node {
                    Node::Resource(_) => return None,
                    Node::Call(module) => module.parent().map(|(up, _)| (Node::Call(up), false)),
                    _ => None,
                };
                let edges = self.edges(node).into_iter().chain(caller);
                Some(edges.map(|(next, explicit)| (next, explicit || *is_explicit)).collect())
            })
        });
        let mut found = Dependencies::default();
        for end in start.iter().flat_map(|from| behind.ends(from)) {
            match end {
                (Node::Resource(address), true) => drop(found.depends_on.insert(address.clone())),
                (Node::Resource(address), false) => drop(found.references.insert(address.clone())),
                _ => {}
            }
        }
        found
    }

    /// What `node` names directly, and for each whether it does so in a `depends_on`.
    pub(crate) fn edges(&self, node: &Node) -> Vec<(Node, bool)> {
        let Some(Definition { scope, attributes, .. }) = self.nodes.get(node) else {
            return Vec::new();
        };
        let mut edges = Vec::new();
        for attribute in attributes {
            let is_explicit = attribute.name == "depends_on";
            let paths = if is_explicit {
                expression::listed_paths(&attribute.expression)
            } else {
                expression::paths(&attribute.expression)
            };
            for path in paths {
                let nodes = match &path[..] {
                    [root, call, ..] if is_explicit && root == "module" => {
                        self.resources_in(&scope.child(call))
                    }
                    _ => self.resolve(scope, &path),
                };
                edges.extend(nodes.into_iter().map(|node| (node, is_explicit)));
            }
        }
        edges
    }

    pub(crate) fn resolve(&self, scope: &ModulePath, path: &[String]) -> Vec<Node> {
        let steps: Vec<&str> = path.iter().map(String::as_str).collect();
        let mut nodes = match steps[..] {
            ["local", name, ..] => vec![Node::Local(scope.clone(), name.into())],
            ["var", name, ..] => vec![Node::Variable(scope.clone(), name.into())],
            ["module", call, ref rest @ ..] => self.outputs(&scope.child(call), rest),
            ["data", resource_type, name, ..] => {
                vec![Node::Resource(Address::new(scope.clone(), true, resource_type, name))]
            }
            [resource_type, name, ..] => {
                vec![Node::Resource(Address::new(scope.clone(), false, resource_type, name))]
            }
            _ => Vec::new(),
        };
        nodes.retain(|node| self.nodes.contains_key(node));
        nodes
    }

    /// The output that `steps` name, perhaps after an instance key; else all of them.
    fn outputs(&self, module: &ModulePath, steps: &[&str]) -> Vec<Node> {
        let output = |name: &str| Node::Output(module.clone(), name.into());
        let mut named = steps.iter().take(2).map(|step| output(step));
        if let Some(named) = named.find(|node| self.nodes.contains_key(node)) {
            return vec![named];
        }
        let all = self.modules.get(module).into_iter().flat_map(|module| module.blocks("output"));
        all.map(|block| output(block.name())).collect()
    }

    fn resources_in(&self, ancestor: &ModulePath) -> Vec<Node> {
        let within =
            self.modules.range(ancestor..).take_while(|(path, _)| path.starts_with(ancestor));
        within
            .flat_map(|(path, module)| {
                module.blocks.iter().filter_map(|block| address(path, block))
            })
            .map(Node::Resource)
            .collect()
    }
}
