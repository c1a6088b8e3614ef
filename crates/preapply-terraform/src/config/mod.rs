//! The configuration, read from its files: a plan's own account of it has no lines, no locals
//! and no `moved` blocks, and a plan that fails has none at all.

mod clock;
mod edit;
mod expression;
mod graph;
mod json;
mod limits;
mod module;
mod native;
mod provider;
mod reach;
mod reads;
mod recover;
mod resource;
mod syntax;
#[cfg(test)]
mod tests;
mod tokens;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use preapply_core::unstable::{Config, ModulePath, Moved};

pub use edit::insert;

pub(crate) use provider::{Evaluation, Probe};

use crate::error::Error;
use crate::layout;
use crate::version::Engine;
use module::Module;

type Modules = BTreeMap<ModulePath, Module>;

/// The root module and all that it calls.
pub struct Configuration {
    /// What the rules read.
    pub config: Config,
    /// Whether OpenTofu is set to encrypt, so that no plaintext may be stored.
    pub is_encrypted: bool,
    modules: Modules,
}

impl Configuration {
    /// Reads the root module in `dir`, and the modules that `init` has installed for it.
    pub fn load(dir: &Path, engine: &Engine) -> Result<Self, Error> {
        on_deep_stack(|| Self::read(dir, engine))
    }

    fn read(dir: &Path, engine: &Engine) -> Result<Self, Error> {
        let modules = load_modules(dir, reads_tofu_files(engine))?;
        let has_key = std::env::var_os("TF_ENCRYPTION").is_some_and(|value| !value.is_empty())
            || settings(&modules).any(|block| block.nested("encryption").is_some());

        let mut config =
            Config { resources: resource::describe_all(&modules), ..Config::default() };
        for (path, module) in &modules {
            let end = |block: &syntax::Block, name| block.attribute(name)?.text.parse().ok();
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
        }
        Ok(Self { config, is_encrypted: engine.is_opentofu && has_key, modules })
    }
}

/// The variables of the root module in `dir` whose values no plan keeps.
pub(crate) fn ephemeral_variables(dir: &Path, engine: &Engine) -> Result<BTreeSet<String>, Error> {
    let root =
        on_deep_stack(|| Module::load(dir, PathBuf::new(), false, reads_tofu_files(engine)))?;
    let is_ephemeral = |variable: &&syntax::Block| {
        variable.attribute("ephemeral").is_some_and(|flag| flag.text.trim_matches('"') != "false")
    };
    Ok(root.blocks("variable").filter(is_ephemeral).map(|block| block.name().into()).collect())
}

/// Within the limits, the parser can still need more stack than the caller's thread has.
fn on_deep_stack<T: Send>(work: impl FnOnce() -> Result<T, Error> + Send) -> Result<T, Error> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(128 << 20).spawn_scoped(scope, work);
        let thread =
            thread.map_err(|cause| Error::Io { action: "start a thread".into(), cause })?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn reads_tofu_files(engine: &Engine) -> bool {
    engine.is_opentofu && engine.is_at_least(1, 8)
}

/// The root module's `terraform` blocks.
fn settings(modules: &Modules) -> impl Iterator<Item = &syntax::Block> {
    modules.get(&ModulePath::default()).into_iter().flat_map(|root| root.blocks("terraform"))
}

fn load_modules(root: &Path, reads_tofu_files: bool) -> Result<Modules, Error> {
    let manifest = layout::read_data(root, "modules/modules.json");
    let records = manifest["Modules"].as_array().into_iter().flatten();
    let installed: BTreeMap<&str, &str> =
        records.filter_map(|record| record["Key"].as_str().zip(record["Dir"].as_str())).collect();

    let mut modules = Modules::new();
    let is_copy = root.components().any(|part| part.as_os_str() == ".terragrunt-cache");
    let mut queue = vec![(ModulePath::default(), String::new(), PathBuf::new(), is_copy)];
    while let Some((path, key, dir, is_downloaded)) = queue.pop() {
        let module = Module::load(root, dir, is_downloaded, reads_tofu_files)?;
        for call in module.blocks("module") {
            let child_key = if key.is_empty() {
                call.name().to_owned()
            } else {
                format!("{key}.{}", call.name())
            };
            let source = call
                .attribute("source")
                .and_then(|source| source.expression.as_str())
                .unwrap_or_default();
            let is_local =
                ["./", "../", ".\\", "..\\"].iter().any(|start| source.starts_with(start));
            // One that is not installed fails the plan, which says so best.
            if let Some(dir) = installed
                .get(&*child_key)
                .filter(|dir| !child_key.is_empty() && root.join(dir).is_dir())
            {
                queue.push((
                    path.child(call.name()),
                    child_key,
                    dir.into(),
                    is_downloaded || !is_local,
                ));
            }
        }
        modules.insert(path, module);
    }
    Ok(modules)
}
