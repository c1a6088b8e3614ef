//! Terraform's types, and their JSON form.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Type {
    String,
    Number,
    Bool,
    /// Each value brings its own type.
    Dynamic,
    List(Box<Type>),
    Set(Box<Type>),
    Map(Box<Type>),
    Tuple(Vec<Type>),
    Object(BTreeMap<String, Type>),
}

impl Type {
    pub(crate) fn parse(json: &[u8]) -> Option<Self> {
        Self::from_json(&serde_json::from_slice(json).ok()?)
    }

    /// The type that a literal of this shape has. Plan JSON keeps no better one.
    pub(crate) fn of(value: &Json) -> Self {
        match value {
            Json::Null => Self::Dynamic,
            Json::Bool(_) => Self::Bool,
            Json::Number(_) => Self::Number,
            Json::String(_) => Self::String,
            Json::Array(items) => Self::Tuple(items.iter().map(Self::of).collect()),
            Json::Object(fields) => {
                Self::Object(fields.iter().map(|(key, it)| (key.clone(), Self::of(it))).collect())
            }
        }
    }

    pub(crate) fn to_json(&self) -> Json {
        match self {
            Self::String => json!("string"),
            Self::Number => json!("number"),
            Self::Bool => json!("bool"),
            Self::Dynamic => json!("dynamic"),
            Self::List(item) => json!(["list", item.to_json()]),
            Self::Set(item) => json!(["set", item.to_json()]),
            Self::Map(item) => json!(["map", item.to_json()]),
            Self::Tuple(items) => {
                json!(["tuple", Json::from_iter(items.iter().map(Self::to_json))])
            }
            Self::Object(fields) => {
                let fields = fields.iter().map(|(name, field)| (name, field.to_json()));
                json!(["object", Json::from_iter(fields)])
            }
        }
    }

    /// The type of a sequence's item.
    pub(crate) fn item(&self, index: usize) -> Option<&Self> {
        match self {
            Self::List(item) | Self::Set(item) => Some(item),
            Self::Tuple(items) => items.get(index),
            _ => None,
        }
    }

    /// The type of a map's or an object's field.
    pub(crate) fn field(&self, key: &str) -> Option<&Self> {
        match self {
            Self::Map(item) => Some(item),
            Self::Object(fields) => fields.get(key),
            _ => None,
        }
    }

    fn from_json(json: &Json) -> Option<Self> {
        let (name, inner) = (json.as_str().or(json[0].as_str())?, &json[1]);
        let item = || Self::from_json(inner).map(Box::new);
        Some(match name {
            "string" => Self::String,
            "number" => Self::Number,
            "bool" => Self::Bool,
            "dynamic" => Self::Dynamic,
            "list" => Self::List(item()?),
            "set" => Self::Set(item()?),
            "map" => Self::Map(item()?),
            "tuple" => {
                Self::Tuple(inner.as_array()?.iter().map(Self::from_json).collect::<Option<_>>()?)
            }
            "object" => {
                let field =
                    |(name, field): (&String, _)| Some((name.clone(), Self::from_json(field)?));
                Self::Object(inner.as_object()?.iter().map(field).collect::<Option<_>>()?)
            }
            _ => return None,
        })
    }
}
