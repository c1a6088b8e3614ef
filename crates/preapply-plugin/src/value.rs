//! Values as the protocol carries them, from and to the JSON of plans and states.

use std::sync::Arc;

use rmpv::Value as Packed;
use serde_json::{Map, Number, Value as Json, json};

use crate::error::Error;
use crate::types::Type;
use crate::wire::Dynamic;

/// The attributes of one resource or provider block. It has no `Debug`: they may be secret.
#[derive(Clone)]
pub struct Value {
    of: Arc<Type>,
    packed: Packed,
}

/// How a dynamically typed value is written in JSON.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Plan,
    State,
}

impl Value {
    /// As a state's `attributes` has it.
    pub fn to_state(&self) -> Result<Json, Error> {
        unpack(&self.of, &self.packed, Form::State).ok_or(Error::Shape)
    }

    /// Whether there is no object at all.
    pub fn is_null(&self) -> bool {
        self.packed.is_nil()
    }

    /// This value, with `attribute` as `other` has it.
    pub fn with(mut self, attribute: &str, other: &Self) -> Self {
        if let Packed::Map(fields) = &mut self.packed {
            for (_, field) in fields.iter_mut().filter(|(key, _)| key.as_str() == Some(attribute)) {
                *field = other.packed[attribute].clone();
            }
        }
        self
    }

    pub(crate) fn new(of: &Arc<Type>, known: &Json, unknown: &Json) -> Result<Self, Error> {
        Ok(Self { of: of.clone(), packed: pack(of, known, unknown).ok_or(Error::Shape)? })
    }

    pub(crate) fn decode(of: &Arc<Type>, wire: &Dynamic) -> Result<Self, Error> {
        let packed = rmpv::decode::read_value(&mut &wire.msgpack[..]).map_err(|_| Error::Shape)?;
        Ok(Self { of: of.clone(), packed })
    }

    pub(crate) fn encode(&self) -> Result<Dynamic, Error> {
        let mut msgpack = Vec::new();
        rmpv::encode::write_value(&mut msgpack, &self.packed).map_err(|_| Error::Shape)?;
        Ok(Dynamic { msgpack })
    }

    pub(crate) fn parts(&self) -> (&Type, &Packed) {
        (&self.of, &self.packed)
    }
}

/// A dynamically typed value is a pair: its type as JSON, then the value.
pub(crate) fn open(packed: &Packed) -> Option<(Type, &Packed)> {
    let [of, value] = &packed.as_array()?[..] else { return None };
    Some((Type::parse(of.as_slice()?)?, value))
}

/// As a plan has it, but with null for what is unknown.
pub(crate) fn plain(of: &Type, packed: &Packed) -> Option<Json> {
    unpack(of, packed, Form::Plan)
}

fn pack(of: &Type, known: &Json, unknown: &Json) -> Option<Packed> {
    if unknown == true {
        return Some(Packed::Ext(0, vec![0]));
    }
    let field = |key: &str, of| Some((key.into(), pack(of, &known[key], &unknown[key])?));
    Some(match (of, known) {
        (_, Json::Null) => Packed::Nil,
        (Type::Dynamic, _) => {
            let of = Type::of(known);
            let name = Packed::Binary(of.to_json().to_string().into());
            Packed::Array(vec![name, pack(&of, known, unknown)?])
        }
        (Type::String, Json::String(text)) => text.as_str().into(),
        (Type::Bool, Json::Bool(flag)) => (*flag).into(),
        // As text, a number of any size or precision arrives unchanged.
        (Type::Number, Json::Number(number)) => {
            number.as_i64().map_or_else(|| number.to_string().into(), Packed::from)
        }
        (Type::List(_) | Type::Set(_) | Type::Tuple(_), Json::Array(items)) => {
            let item = |(index, item)| pack(of.item(index)?, item, &unknown[index]);
            Packed::Array(items.iter().enumerate().map(item).collect::<Option<_>>()?)
        }
        (Type::Map(item), Json::Object(fields)) => {
            // A plan leaves the keys of unknown values out of `after`.
            let unknown_keys = unknown.as_object().into_iter().flat_map(Map::keys);
            let keys = fields.keys().chain(unknown_keys.filter(|key| !fields.contains_key(*key)));
            Packed::Map(keys.map(|key| field(key, item)).collect::<Option<_>>()?)
        }
        (Type::Object(fields), Json::Object(_)) => {
            Packed::Map(fields.iter().map(|(key, of)| field(key, of)).collect::<Option<_>>()?)
        }
        _ => return None,
    })
}

fn unpack(of: &Type, packed: &Packed, form: Form) -> Option<Json> {
    Some(match (of, packed) {
        (_, Packed::Nil | Packed::Ext(..)) => Json::Null,
        (Type::Dynamic, _) => {
            let (of, packed) = open(packed)?;
            let value = unpack(&of, packed, form)?;
            if form == Form::State { json!({"value": value, "type": of.to_json()}) } else { value }
        }
        (Type::String, _) => packed.as_str()?.into(),
        (Type::Bool, _) => packed.as_bool()?.into(),
        (Type::Number, Packed::Integer(whole)) => Json::Number(whole.to_string().parse().ok()?),
        (Type::Number, Packed::String(text)) => Json::Number(text.as_str()?.parse().ok()?),
        (Type::Number, _) => Json::Number(Number::from_f64(packed.as_f64()?)?),
        (_, Packed::Array(items)) => {
            let item = |(index, item)| unpack(of.item(index)?, item, form);
            Json::Array(items.iter().enumerate().map(item).collect::<Option<_>>()?)
        }
        (_, Packed::Map(fields)) => {
            let field = |(key, field): &(Packed, Packed)| {
                let key = key.as_str()?;
                Some((key.to_owned(), unpack(of.field(key)?, field, form)?))
            };
            Json::Object(fields.iter().map(field).collect::<Option<_>>()?)
        }
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn value(of: Json, known: Json, unknown: Json) -> Result<Value, Error> {
        Value::new(&Arc::new(Type::parse(of.to_string().as_bytes()).unwrap()), &known, &unknown)
    }

    #[test]
    fn unknown_values_keep_their_places() {
        let of = json!(["object", {"id": "string", "l": ["list", "number"], "m": ["map", "bool"]}]);
        let known = json!({"l": [1, null], "m": {}, "not in the schema": 1});
        let unknown = json!({"id": true, "l": [false, true], "m": {"k": true}});
        assert_eq!(
            value(of, known, unknown).unwrap().packed.to_string(),
            r#"{"id": [0, [0]], "l": [1, [0, [0]]], "m": {"k": [0, [0]]}}"#
        );
    }

    #[test]
    fn a_state_keeps_the_type_of_a_dynamic_value() {
        let value = value(json!(["object", {"a": "dynamic"}]), json!({"a": [1]}), Json::Null);
        assert_eq!(
            value.unwrap().to_state().unwrap(),
            json!({"a": {"value": [1], "type": ["tuple", ["number"]]}})
        );
    }

    #[test]
    fn a_value_of_another_type_is_refused() {
        assert!(matches!(value(json!("number"), json!("1"), Json::Null), Err(Error::Shape)));
    }

    fn documents() -> impl Strategy<Value = Json> {
        let leaf = prop_oneof![
            Just(Json::Null),
            any::<bool>().prop_map(Json::from),
            any::<i64>().prop_map(Json::from),
            any::<u64>().prop_map(Json::from),
            any::<i16>().prop_map(|tenths| Json::from(f64::from(tenths) / 10.0)),
            ".{0,5}".prop_map(Json::from),
        ];
        leaf.prop_recursive(4, 32, 4, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Json::from),
                prop::collection::btree_map(".{0,3}", inner, 0..4).prop_map(Json::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(Config {
            rng_seed: RngSeed::Fixed(11),
            failure_persistence: None,
            ..Config::default()
        })]

        #[test]
        fn any_document_crosses_the_wire_unchanged(document in documents()) {
            let of = Arc::new(Type::Dynamic);
            let wire = Value::new(&of, &document, &Json::Null).unwrap().encode().unwrap();
            prop_assert_eq!(plain(&of, &Value::decode(&of, &wire).unwrap().packed), Some(document));
        }
    }
}
