//! The root module and all that it calls.

use std::collections::BTreeSet;
use std::path::Path;

use preapply_core::Address;
use preapply_core::unstable::{Config, ModulePath, Moved, ProviderRef};
use preapply_providers::unstable::Arguments;
use serde_json::{Map, Value};

use crate::error::Error;
use crate::graph::Graph;
use crate::module::{InstalledModule, Modules, load_modules};
use crate::provider::{self, Evaluation};
use crate::resource;
use crate::syntax::Block;

/// The root module and all that it calls.
pub struct Configuration {
    /// What the rules read.
    pub config: Config,
    modules: Modules,
}

impl Configuration {
    /// Reads the root module in `dir`, and those of the `installed` modules that it calls.
    pub fn load(
        dir: &Path,
        installed: &[InstalledModule],
        reads_tofu_files: bool,
    ) -> Result<Self, Error> {
        let read = || load_modules(dir, installed, reads_tofu_files).map(Self::of);
        // Within the limits, the parser can still need more stack than the caller's thread has.
        std::thread::scope(|scope| {
            let thread =
                std::thread::Builder::new().stack_size(128 << 20).spawn_scoped(scope, read);
            let thread = thread.map_err(Error::io("start a thread to read", dir))?;
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    /// Whether it has OpenTofu's `encryption` block.
    pub fn declares_encryption(&self) -> bool {
        self.root_blocks("terraform").any(|block| block.nested("encryption").is_some())
    }

    /// The variables of the root module whose values no plan keeps.
    pub fn ephemeral_variables(&self) -> impl Iterator<Item = &str> {
        let is_ephemeral = |variable: &&Block| {
            variable.attribute("ephemeral").is_some_and(|it| it.text.trim_matches('"') != "false")
        };
        self.root_blocks("variable").filter(is_ephemeral).map(Block::name)
    }

    /// The resource and data blocks that the block of `provider` takes values from.
    pub fn sources_of(&self, provider: &ProviderRef) -> BTreeSet<Address> {
        let block = provider::block_of(&self.modules, provider);
        let sources = |(_, block)| Graph::new(&self.modules).references_in(&provider.module, block);
        block.map(sources).unwrap_or_default()
    }

    /// The `wanted` arguments of the block of `provider`, as far as they need no Terraform.
    pub fn evaluate(
        &self,
        provider: &ProviderRef,
        wanted: Arguments,
        variables: &Map<String, Value>,
    ) -> Evaluation {
        provider::evaluate(&self.modules, provider, wanted, variables)
    }

    fn root_blocks(&self, kind: &'static str) -> impl Iterator<Item = &Block> {
        self.modules.get(&ModulePath::default()).into_iter().flat_map(|root| root.blocks(kind))
    }

    fn of(modules: Modules) -> Self {
        let graph = Graph::new(&modules);
        let mut config =
            Config { resources: resource::describe_all(&modules, &graph), ..Config::default() };
        for (path, module) in &modules {
            let end = |block: &Block, name| block.attribute(name)?.text.parse().ok();
            let moved = module.blocks("moved").filter_map(|block| {
                Some(Moved {
                    module: path.clone(),
                    from: end(block, "from")?,
                    to: end(block, "to")?,
                })
            });
            config.moved.extend(moved);
            config.unread.extend(module.unread.iter().cloned());
            config.removed.extend(
                module
                    .blocks("removed")
                    .filter_map(|block| Some((path.clone(), end(block, "from")?))),
            );
            config.providers.extend(provider::locations(path, module));
            let used =
                ["provider", "ephemeral", "check"].into_iter().flat_map(|it| module.blocks(it));
            config.used_while_planning.extend(used.flat_map(|it| graph.references_in(path, it)));
        }
        Self { config, modules }
    }
}
