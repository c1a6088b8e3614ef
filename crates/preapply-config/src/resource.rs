//! What the rules need to know of each `resource` and `data` block.

use std::collections::{BTreeMap, BTreeSet};

use preapply_core::Address;
use preapply_core::unstable::{Automount, ResourceConfig};
use preapply_providers::unstable::{PROVIDERS, provider_of};
use serde_json::{Value, json};

use crate::clock::Clock;
use crate::graph::{self, Graph};
use crate::module::Modules;
use crate::reads::{self, Reads};
use crate::syntax::{Attribute, Block, Path};
use crate::{edit, expression, provider};

pub(crate) fn describe_all(
    modules: &Modules,
    graph: &Graph<'_>,
) -> BTreeMap<Address, ResourceConfig> {
    let attributes = PROVIDERS.iter().filter_map(|provider| provider.accounts()?.token_attribute());
    let secret_name_reads: BTreeMap<_, _> =
        attributes.flat_map(|name| reads::of(graph, name)).collect();
    let clock = Clock::new(graph);
    let blocks = modules.iter().flat_map(|(path, module)| {
        module.blocks.iter().filter_map(move |block| Some((graph::address(path, block)?, block)))
    });
    let describe = |(address, block): (Address, &Block)| {
        let reads = secret_name_reads.get(&address);
        let dependencies = graph.dependencies(&address);
        let in_lifecycle = |kind| {
            block.nested("lifecycle").is_some_and(|lifecycle| lifecycle.nested(kind).is_some())
        };
        let mut config = ResourceConfig {
            location: Some(block.location()),
            references: dependencies.references,
            depends_on: dependencies.depends_on,
            has_provisioner: block.blocks.iter().any(runs_on_create)
                || in_lifecycle("action_trigger"),
            has_condition: in_lifecycle("precondition") || in_lifecycle("postcondition"),
            replace_triggers: graph
                .behind_paths(address.module(), lifecycle_paths(block, "replace_triggered_by")),
            timestamped: clock
                .as_ref()
                .map(|clock| clock.paths(address.module(), block))
                .unwrap_or_default(),
            ignore_changes: ignored_paths(block),
            secret_name_read_at: reads.map(|reads| reads.first.clone()),
            secret_name_readers: reads.map(Reads::readers).unwrap_or_default(),
            ..ResourceConfig::default()
        };
        if let Some(provider) = provider_of(address.resource_type()) {
            config.provider = provider::used_by(modules, address.module(), block, provider.name());
            note_arguments(block, "", &|it| graph.sources(address.module(), it), &mut config);
            if let Some(site) =
                provider.accounts().and_then(|it| it.account_site(address.resource_type()))
                && let Some(spec) =
                    site.path.iter().try_fold(block, |block, kind| block.nested(kind))
            {
                config.automount = automount(spec, site.automount);
                config.names_account = spec.attribute(site.account).is_some();
            }
            let (known, unknown) = literals(block);
            config.object = provider.subject(address.resource_type(), &known, &unknown).object();
        }
        (address, config)
    };
    blocks.map(describe).collect()
}

fn note_arguments(
    block: &Block,
    prefix: &str,
    sources_of: &impl Fn(&Attribute) -> BTreeSet<Address>,
    config: &mut ResourceConfig,
) {
    let note_sources = |config: &mut ResourceConfig, path: &str, attribute| {
        for source in sources_of(attribute) {
            config.sources.entry(path.into()).or_default().insert(source);
        }
    };
    for attribute in &block.attributes {
        let path = format!("{prefix}{}", attribute.name);
        note_sources(config, &path, attribute);
        config.item_names.extend(
            expression::item_names(&attribute.expression).map(|names| (path.clone(), names)),
        );
        config.literal_keys.extend(expression::literal_keys(&attribute.expression));
        config.arguments.insert(path);
    }
    for nested in &block.blocks {
        let path = format!("{prefix}{}", nested.effective_kind());
        let content = nested.nested("content").filter(|_| nested.kind == "dynamic");
        note_arguments(content.unwrap_or(nested), &format!("{path}."), sources_of, config);
        if content.is_some() {
            nested.attributes.iter().for_each(|each| note_sources(config, &path, each));
            config.dynamic_blocks.insert(path);
        }
    }
}

fn runs_on_create(block: &Block) -> bool {
    block.kind == "provisioner"
        && block.attribute("when").is_none_or(|when| when.text.trim_matches('"') != "destroy")
}

fn ignored_paths(block: &Block) -> Vec<Vec<String>> {
    let paths = lifecycle_paths(block, "ignore_changes");
    paths.map(|path| if path == ["all"] { Vec::new() } else { path }).collect()
}

fn lifecycle_paths(block: &Block, name: &str) -> impl Iterator<Item = Path> {
    let list = block.nested("lifecycle").and_then(|lifecycle| lifecycle.attribute(name));
    list.into_iter().flat_map(|list| expression::listed_paths(&list.expression))
}

fn automount(site: &Block, argument: &str) -> Automount {
    match site
        .attribute(argument)
        .map(|attribute| expression::constant(&attribute.expression, &|_, _| None))
    {
        None => {
            Automount::Omitted(site.location(), edit::line_in(site, &format!("{argument} = true")))
        }
        Some(Some(Value::Bool(flag))) => Automount::Literal(flag),
        Some(Some(Value::String(text))) => {
            text.parse().map_or(Automount::Computed, Automount::Literal)
        }
        Some(_) => Automount::Computed,
    }
}

/// The literal strings in `block` and in the blocks just within it, and a mark on each other argument.
fn literals(block: &Block) -> (Value, Value) {
    let own = |block: &Block| {
        let (mut known, mut unknown) = (json!({}), json!({}));
        for Attribute { name, expression, .. } in &block.attributes {
            match expression.as_str() {
                Some(text) => known[name] = text.into(),
                None => unknown[name] = true.into(),
            }
        }
        (known, unknown)
    };
    let (mut known, mut unknown) = own(block);
    for nested in &block.blocks {
        (known[&nested.kind], unknown[&nested.kind]) = own(nested);
    }
    (known, unknown)
}
