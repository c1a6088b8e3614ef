//! What a provider says of a resource type's attributes and blocks.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use prost::Message;
use serde_json::{Value as Json, json};

use crate::error::Error;
use crate::process::Protocol;
use crate::types::Type;
use crate::value::Value;
use crate::wire;

/// The schema of a resource type, or of the provider block.
pub struct Schema {
    /// What a state entry records as its `schema_version`.
    pub version: i64,
    pub(crate) of: Arc<Type>,
    fields: Fields,
}

/// The places at which a planned value is unknown, other than those that only the provider sets.
/// Each is a dotted path of names, without indexes or keys.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Unknowns {
    /// The configuration gives a value here, which is not known yet.
    pub configured: BTreeSet<String>,
    /// The same, or else it gives none and the provider will. A plan shows both alike.
    pub either: BTreeSet<String>,
}

type Fields = BTreeMap<String, Field>;

struct Field {
    of: Type,
    source: Source,
    is_block: bool,
    is_sensitive: bool,
    is_write_only: bool,
    nested: Fields,
}

/// Who gives a field its value.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    Configuration,
    Provider,
    Either,
}

impl Schema {
    /// The value that a plan shows as `known` and `unknown`. What the schema lacks is left out.
    pub fn value(&self, known: &Json, unknown: &Json) -> Result<Value, Error> {
        Value::new(&self.of, known, unknown)
    }

    /// Sorts a plan's `after_unknown` by who is to give each value.
    pub fn unknowns(&self, unknown: &Json) -> Unknowns {
        let mut unknowns = Unknowns::default();
        visit(&self.fields, unknown, "", &mut |path, field, unknown| {
            let is_partly_unknown = field.nested.is_empty() && has_unknown(unknown);
            match field.source {
                Source::Provider => false,
                Source::Either if unknown == true => unknowns.either.insert(path.into()),
                _ if unknown == true || is_partly_unknown => {
                    unknowns.configured.insert(path.into())
                }
                _ => false,
            };
        });
        unknowns
    }

    /// The top-level attributes whose values no plan holds.
    pub fn write_only(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().filter(|(_, field)| field.is_write_only).map(|(name, _)| name.as_str())
    }

    /// The parts of `known` that the provider marks as sensitive.
    pub fn sensitive<'a>(&self, known: &'a Json) -> Vec<&'a Json> {
        let mut found = Vec::new();
        visit(&self.fields, known, "", &mut |_, field, value| {
            found.extend(field.is_sensitive.then_some(value));
        });
        found
    }

    /// A block in which nothing but `arguments` is written.
    pub(crate) fn block(&self, arguments: &Json) -> Result<Value, Error> {
        let field = |(name, field): (&String, &Field)| {
            let is_repeated = field.is_block && field.of.item(0).is_some();
            let omitted = if is_repeated { json!([]) } else { Json::Null };
            (name.clone(), arguments.get(name).cloned().unwrap_or(omitted))
        };
        self.value(&self.fields.iter().map(field).collect(), &Json::Null)
    }

    pub(crate) fn decode(encoded: &[u8], protocol: Protocol) -> Option<Self> {
        let schema = wire::Schema::decode(encoded).ok()?;
        let fields = block(&schema.block, protocol)?;
        Some(Self { version: schema.version, of: Arc::new(object(&fields)), fields })
    }
}

fn visit<'a>(
    fields: &Fields,
    value: &'a Json,
    prefix: &str,
    see: &mut impl FnMut(&str, &Field, &'a Json),
) {
    for (name, value) in value.as_object().into_iter().flatten() {
        let Some(field) = fields.get(name) else { continue };
        let path = format!("{prefix}{name}");
        see(&path, field, value);
        if field.nested.is_empty() || field.source == Source::Provider {
            continue;
        }
        let items: Vec<&Json> = match (&field.of, value) {
            (Type::Map(_), Json::Object(items)) => items.values().collect(),
            (_, Json::Array(items)) => items.iter().collect(),
            _ => vec![value],
        };
        for item in items {
            if item == true {
                see(&path, field, item);
            }
            visit(&field.nested, item, &format!("{path}."), see);
        }
    }
}

fn has_unknown(unknown: &Json) -> bool {
    match unknown {
        Json::Array(items) => items.iter().any(has_unknown),
        Json::Object(fields) => fields.values().any(has_unknown),
        _ => unknown == true,
    }
}

fn block(encoded: &wire::Block, protocol: Protocol) -> Option<Fields> {
    let mut fields = attributes(&encoded.attributes, protocol)?;
    for inner in &encoded.blocks {
        let nested = block(&inner.block, protocol)?;
        let field = Field {
            of: nest(&nested, inner.nesting),
            // The older SDK computes whole blocks, and its schemas do not say which.
            source: Source::Either,
            is_block: true,
            is_sensitive: false,
            is_write_only: false,
            nested,
        };
        fields.insert(inner.name.clone(), field);
    }
    Some(fields)
}

fn attributes(encoded: &[Vec<u8>], protocol: Protocol) -> Option<Fields> {
    encoded.iter().map(|encoded| attribute(encoded, protocol)).collect()
}

fn attribute(encoded: &[u8], protocol: Protocol) -> Option<(String, Field)> {
    let common = wire::Attribute::decode(encoded).ok()?;
    let (nested, is_write_only) = match protocol {
        Protocol::Five => (None, wire::AttributeOf5::decode(encoded).ok()?.write_only),
        Protocol::Six => {
            wire::AttributeOf6::decode(encoded).map(|it| (it.nested, it.write_only)).ok()?
        }
    };
    let (of, nested) = match nested {
        Some(inner) => {
            let nested = attributes(&inner.attributes, protocol)?;
            (nest(&nested, inner.nesting), nested)
        }
        None => (Type::parse(&common.type_json)?, Fields::new()),
    };
    let source = match (common.computed, common.optional) {
        (false, _) => Source::Configuration,
        (true, false) => Source::Provider,
        (true, true) => Source::Either,
    };
    let is_sensitive = common.sensitive;
    Some((common.name, Field { of, source, is_block: false, is_sensitive, is_write_only, nested }))
}

fn nest(fields: &Fields, nesting: i32) -> Type {
    let item = object(fields);
    match nesting {
        2 => Type::List(item.into()),
        3 => Type::Set(item.into()),
        4 => Type::Map(item.into()),
        _ => item,
    }
}

fn object(fields: &Fields) -> Type {
    Type::Object(fields.iter().map(|(name, field)| (name.clone(), field.of.clone())).collect())
}
