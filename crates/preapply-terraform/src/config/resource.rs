//! What the rules need to know of each `resource` and `data` block.

use std::collections::{BTreeMap, BTreeSet};

use preapply_core::unstable::entry::AUTOMOUNT;
use preapply_core::unstable::{Automount, ResourceConfig, provider_of};
use preapply_core::{Address, ObjectId, ResourceType};
use serde_json::Value;

use super::clock::Clock;
use super::graph::{self, Graph};
use super::reads::{self, Reads};
use super::syntax::{Attribute, Block};
use super::{Modules, edit, expression, provider};

pub(super) fn describe_all(modules: &Modules) -> BTreeMap<Address, ResourceConfig> {
    let graph = Graph::new(modules);
    let secret_name_reads = reads::of(&graph, "default_secret_name");
    let clock = Clock::new(&graph);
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
            config.provider = provider::used_by(modules, address.module(), block, provider);
            note_arguments(block, "", &|it| graph.sources(address.module(), it), &mut config);
        }
        if let Some(resource_type) = ResourceType::parse(address.resource_type()) {
            let site = resource_type
                .automount_path()
                .and_then(|path| path.iter().try_fold(block, |block, kind| block.nested(kind)));
            config.automount = site.map(automount).unwrap_or_default();
            config.names_account =
                site.is_some_and(|spec| spec.attribute("service_account_name").is_some());
            config.object = literal_object(resource_type, block);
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

fn lifecycle_paths(block: &Block, name: &str) -> impl Iterator<Item = expression::Path> {
    let list = block.nested("lifecycle").and_then(|lifecycle| lifecycle.attribute(name));
    list.into_iter().flat_map(|list| expression::listed_paths(&list.expression))
}

fn automount(site: &Block) -> Automount {
    match site
        .attribute(AUTOMOUNT)
        .map(|attribute| expression::constant(&attribute.expression, &|_, _| None))
    {
        None => {
            Automount::Omitted(site.location(), edit::line_in(site, &format!("{AUTOMOUNT} = true")))
        }
        Some(Some(Value::Bool(flag))) => Automount::Literal(flag),
        Some(Some(Value::String(text))) => {
            text.parse().map_or(Automount::Computed, Automount::Literal)
        }
        Some(_) => Automount::Computed,
    }
}

fn literal_object(resource_type: ResourceType, block: &Block) -> Option<ObjectId> {
    let metadata = block.nested("metadata")?;
    let name = metadata.attribute("name")?.expression.as_str()?;
    let namespace = metadata
        .attribute("namespace")
        .map_or(Some("default"), |namespace| namespace.expression.as_str())?;
    resource_type
        .object_with_id(&format!("{namespace}/{name}"))
        .or_else(|| resource_type.object_with_id(name))
}
