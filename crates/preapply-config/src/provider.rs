//! Finds the `provider` block that a resource uses, and what its arguments are.

use std::path::PathBuf;

use hcl_edit::expr::{Expression, ObjectKey};
use preapply_core::Location;
use preapply_core::unstable::{ModulePath, ProviderName, ProviderRef};
use preapply_providers::unstable::{Arguments, Provider, provider_for, provider_named};
use serde_json::{Map, Value};

use crate::expression;
use crate::module::{Module, Modules};
use crate::syntax::{Attribute, Block, Path};

/// How many locals may lead to one another before Terraform is asked, which also ends a cycle.
const MAX_HOPS: u8 = 4;

/// What the files alone say of a provider block's arguments.
pub enum Evaluation {
    /// Their values.
    Done(Map<String, Value>),
    /// The block has a `for_each`.
    ForEach,
    /// They are computed.
    Needs(Probe),
}

/// An expression that only Terraform can evaluate.
pub struct Probe {
    /// The folder of its module, relative to the root module.
    pub dir: PathBuf,
    /// What that module calls the provider.
    pub local_name: String,
    /// An object of the wanted arguments.
    pub expression: String,
}

pub(crate) fn block_of<'a>(
    modules: &'a Modules,
    provider: &ProviderRef,
) -> Option<(&'a Module, &'a Block)> {
    let module = modules.get(&provider.module)?;
    Some((module, find(module, provider)?))
}

pub(crate) fn evaluate(
    modules: &Modules,
    provider: &ProviderRef,
    wanted: Arguments,
    variables: &Map<String, Value>,
) -> Evaluation {
    let Some((module, block)) = block_of(modules, provider) else {
        return Evaluation::Done(Map::new());
    };
    if block.attribute("for_each").is_some() {
        return Evaluation::ForEach;
    }
    let known = provider_for(provider);
    let scope = Scope {
        provider: known,
        module,
        variables: provider.module.is_root().then_some(variables),
    };
    match scope.arguments(block, wanted) {
        Some(values) => Evaluation::Done(values),
        None => Evaluation::Needs(Probe {
            dir: module.dir.clone(),
            local_name: block.name().into(),
            expression: object(known, block, wanted),
        }),
    }
}

pub(crate) fn locations(path: &ModulePath, module: &Module) -> Vec<(ProviderRef, Location)> {
    let locate = |block: &Block| {
        let provider = behind(module, block.name())
            .filter(|it| path.is_root() || !is_placeholder(*it, block))?;
        let (name, module, alias) = (provider.name(), path.clone(), alias(block).map(Into::into));
        Some((ProviderRef { name, module, alias, is_second: false }, block.location()))
    };
    module.blocks("provider").filter_map(locate).collect()
}

/// Follows `provider` and `providers` arguments, and inheritance, up to the block that counts.
pub(crate) fn used_by(
    modules: &Modules,
    path: &ModulePath,
    resource: &Block,
    name: ProviderName,
) -> ProviderRef {
    let named =
        resource.attribute("provider").and_then(|provider| expression::path(&provider.expression));
    let alias = named.and_then(|path| path.get(1).cloned());
    let mut used = ProviderRef { name, module: path.clone(), alias, is_second: false };
    while let Some((parent, call)) = used.module.parent()
        && let Some(module) = modules.get(&used.module)
    {
        let call = modules.get(&parent).and_then(|parent| parent.call(call));
        used.alias = match (call.and_then(|call| passed(call, module, &used)), find(module, &used))
        {
            (Some(path), _) => path.get(1).cloned(),
            (None, None) if used.alias.is_none() => None,
            (None, _) => break,
        };
        used.module = parent;
    }
    used
}

/// What `call` passes for the provider that `module` knows as `wanted`.
fn passed(call: &Block, module: &Module, wanted: &ProviderRef) -> Option<Path> {
    call.attribute("providers")?.expression.as_object()?.iter().find_map(|(key, value)| {
        let key = match key {
            ObjectKey::Ident(name) => vec![name.as_str().to_owned()],
            ObjectKey::Expression(key) => expression::path(key)?,
        };
        let is_wanted = behind(module, key.first()?)?.name() == wanted.name
            && key.get(1) == wanted.alias.as_ref();
        expression::path(value.expr()).filter(|_| is_wanted)
    })
}

fn find<'a>(module: &'a Module, wanted: &ProviderRef) -> Option<&'a Block> {
    module.blocks("provider").find(|block| {
        behind(module, block.name()).is_some_and(|it| it.name() == wanted.name)
            && alias(block) == wanted.alias.as_deref()
    })
}

fn alias(block: &Block) -> Option<&str> {
    block.attribute("alias")?.expression.as_str()
}

fn is_placeholder(provider: &dyn Provider, block: &Block) -> bool {
    block.blocks.is_empty()
        && !block
            .attributes
            .iter()
            .any(|attribute| Arguments::All.include(provider, &attribute.name))
}

/// The provider that `module` calls `local_name`. `required_providers` may give it any name.
fn behind(module: &Module, local_name: &str) -> Option<&'static dyn Provider> {
    let required = module
        .blocks("terraform")
        .filter_map(|settings| settings.nested("required_providers")?.attribute(local_name));
    let values =
        required.filter_map(|entry| entry.expression.as_object()).flat_map(|fields| fields.iter());
    let sources = values.filter_map(|(_, value)| value.expr().as_str());
    sources.chain([local_name]).find_map(provider_named)
}

/// The names that can be evaluated without Terraform.
struct Scope<'a> {
    provider: &'a dyn Provider,
    module: &'a Module,
    variables: Option<&'a Map<String, Value>>,
}

impl Scope<'_> {
    fn arguments(&self, block: &Block, wanted: Arguments) -> Option<Map<String, Value>> {
        let value = |attribute: &Attribute| {
            Some((attribute.name.clone(), self.value(&attribute.expression, MAX_HOPS)?))
        };
        let mut values: Map<_, _> = block
            .attributes
            .iter()
            .filter(|attribute| wanted.include(self.provider, &attribute.name))
            .map(value)
            .collect::<Option<_>>()?;
        for &kind in self.provider.block_arguments().nested {
            for (inner, wanted) in nested(self.provider, block, kind, wanted) {
                let fields = self.arguments(inner, wanted).filter(|_| inner.kind != "dynamic")?;
                let list = values.entry(kind).or_insert_with(|| Value::Array(Vec::new()));
                list.as_array_mut()?.push(fields.into());
            }
        }
        Some(values)
    }

    fn value(&self, expression: &Expression, hops: u8) -> Option<Value> {
        expression::constant(expression, &|scope, name| match scope {
            // For an ephemeral variable, a plan holds the default.
            "var"
                if self.module.blocks("variable").any(|block| {
                    block.name() == name && block.attribute("ephemeral").is_some()
                }) =>
            {
                None
            }
            // A plan holds variables as given, before their conversion and their optional defaults.
            "var" => self
                .variables?
                .get(name)
                .filter(|value| !(value.is_null() || value.is_object()))
                .cloned(),
            "local" => self.value(
                &self.module.locals().filter(|local| local.name == name).last()?.expression,
                hops.checked_sub(1)?,
            ),
            _ => None,
        })
    }
}

/// The blocks of one `kind`, if that is wanted, each with what is wanted of it.
fn nested<'a>(
    provider: &'a dyn Provider,
    block: &'a Block,
    kind: &'a str,
    wanted: Arguments,
) -> impl Iterator<Item = (&'a Block, Arguments)> {
    let within =
        if provider.block_arguments().connection == Some(kind) { wanted } else { Arguments::All };
    let blocks = block.blocks.iter().filter(move |block| block.effective_kind() == kind);
    blocks.filter(move |_| wanted.include(provider, kind)).map(move |block| (block, within))
}

/// The wanted arguments of `block`, as one object in HCL.
fn object(provider: &dyn Provider, block: &Block, wanted: Arguments) -> String {
    // The line breaks keep a heredoc or a trailing comment whole.
    let attributes =
        block.attributes.iter().filter(|attribute| wanted.include(provider, &attribute.name));
    let mut fields: Vec<String> = attributes
        .map(|attribute| format!("{} = (\n{}\n)", attribute.name, attribute.text))
        .collect();
    for kind in provider.block_arguments().nested {
        let lists: Vec<String> = nested(provider, block, kind, wanted)
            .filter_map(|(inner, wanted)| list(provider, inner, wanted))
            .collect();
        if !lists.is_empty() {
            fields.push(format!("{kind} = flatten([{}])", lists.join(", ")));
        }
    }
    format!("{{\n{}\n}}", fields.join("\n"))
}

fn list(provider: &dyn Provider, block: &Block, wanted: Arguments) -> Option<String> {
    if block.kind != "dynamic" {
        return Some(object(provider, block, wanted));
    }
    let iterator = block.attribute("iterator").map_or(block.name(), |iterator| &iterator.text);
    let (collection, content) =
        (&block.attribute("for_each")?.text, object(provider, block.nested("content")?, wanted));
    Some(format!(
        "[for {iterator} in [for k, v in (\n{collection}\n) : {{ key = k, value = v }}] : {content}]"
    ))
}
