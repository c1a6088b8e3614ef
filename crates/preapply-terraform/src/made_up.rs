//! State entries for resources that are not applied yet, with a made-up value in each unknown place.

use std::collections::HashMap;

use preapply_core::unstable::{MADE_UP, ResourceChange, fields, items};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use crate::error::Error;
use crate::process::Streams;
use crate::terraform::Terraform;

/// Providers check an ARN's form when they plan, and modules take it apart.
const ARNS: [&str; 2] = ["arn:aws:iam::111111111111:role/", "arn:aws-cn:sts::222222222222:user/"];

/// The schemas of the installed providers. A plan does not say which type an unknown value has.
#[derive(Deserialize)]
pub struct Schemas {
    #[serde(default)]
    provider_schemas: HashMap<String, ProviderSchema>,
}

#[derive(Deserialize)]
struct ProviderSchema {
    /// A cloud provider's are many megabytes, of which few are needed.
    #[serde(default)]
    resource_schemas: HashMap<String, Box<RawValue>>,
}

/// Makes up the first or the second of the two values for each place.
#[derive(Clone, Copy)]
struct Maker(usize);

impl Terraform {
    /// Asks each provider for its schema.
    pub async fn schemas(&self) -> Result<Schemas, Error> {
        let mut command = self.command("providers schema");
        command.arg("-json");
        serde_json::from_slice(&self.succeed(command, Streams::Capture).await?)
            .map_err(|_| Error::Setup("the providers' schemas cannot be read".into()))
    }
}

impl Schemas {
    /// The provider of `resource_type` as a state spells it, and the two entries that `change` may leave.
    pub fn entries(
        &self,
        resource_type: &str,
        change: &ResourceChange,
    ) -> Option<(String, [Value; 2])> {
        let all = self.provider_schemas.iter();
        let having =
            all.filter_map(|(name, it)| Some((name, it.resource_schemas.get(resource_type)?)));
        let (provider, schema) = having.min_by_key(|(name, _)| *name)?;
        let schema: Value = serde_json::from_str(schema.get()).ok()?;
        let entry = |maker: Maker| {
            let mut attributes =
                maker.fill(&type_of(&schema["block"]), "", &change.after, &change.unknown);
            // `terraform_data` passes its input on, and what refers to its output expects that shape.
            if change.unknown["output"] == true && resource_type == "terraform_data" {
                attributes["output"] = typed(maker.like(&attributes["input"]["value"]));
            }
            json!({"schema_version": schema["version"], "attributes": attributes})
        };
        // Terraform 0.12 knows no source addresses.
        let provider = match provider.contains('/') {
            true => format!("provider[\"{provider}\"]"),
            false => format!("provider.{provider}"),
        };
        Some((provider, [Maker(0), Maker(1)].map(entry)))
    }
}

impl Maker {
    /// The `known` value of the attribute `name` as a state has it, with something for each `unknown` part.
    fn fill(self, of_type: &Value, name: &str, known: &Value, unknown: &Value) -> Value {
        let inner = &of_type[1];
        match (of_type.as_str().or(of_type[0].as_str()).unwrap_or_default(), known) {
            ("dynamic", _) => typed(self.fill(&Value::Null, name, known, unknown)),
            (kind, _) if *unknown == true => self.make_up(kind, inner, name),
            ("object", Value::Object(_)) => Value::from_iter(
                fields(inner)
                    .map(|(key, it)| (key, self.fill(it, key, &known[key], &unknown[key]))),
            ),
            (_, Value::Object(values)) => Value::from_iter(
                (values.keys().chain(fields(unknown).map(|(key, _)| key)))
                    .map(|key| (key, self.fill(inner, name, &known[key], &unknown[key]))),
            ),
            (_, Value::Array(values)) => (0..values.len())
                .map(|at| self.fill(inner, name, &values[at], &unknown[at]))
                .collect(),
            _ => known.clone(),
        }
    }

    fn make_up(self, kind: &str, inner: &Value, name: &str) -> Value {
        let within = |of_type, name| self.fill(of_type, name, &Value::Null, &true.into());
        match kind {
            "bool" => (self.0 == 0).into(),
            "number" => (self.0 + 1).into(),
            "object" => Value::from_iter(fields(inner).map(|(key, it)| (key, within(it, key)))),
            "tuple" => items(inner).map(|it| within(it, name)).collect(),
            "map" => json!({MADE_UP[self.0]: within(inner, name)}),
            "list" if inner.is_string() => vec![within(inner, name); self.0 + 1].into(),
            "list" | "set" => json!([within(inner, name)]),
            _ if name == "arn" || name.ends_with("_arn") => {
                [ARNS[self.0], MADE_UP[self.0]].concat().into()
            }
            _ => MADE_UP[self.0].into(),
        }
    }

    /// A value of the same shape as `model`.
    fn like(self, model: &Value) -> Value {
        match model {
            Value::Object(all) => {
                Value::from_iter(all.iter().map(|(key, it)| (key, self.like(it))))
            }
            Value::Array(all) => all.iter().map(|it| self.like(it)).collect(),
            Value::Null => Value::Null,
            _ => self.make_up(implied_type(model).as_str().unwrap_or_default(), &Value::Null, ""),
        }
    }
}

/// The type of a schema's block, or of an attribute's nested type, in the notation of its attributes.
fn type_of(block: &Value) -> Value {
    let nested = |mode: &Value, object| match mode.as_str() {
        Some(mode @ ("list" | "map" | "set")) => json!([mode, object]),
        _ => object,
    };
    let attributes = fields(&block["attributes"]).map(|(name, it)| match &it["nested_type"] {
        Value::Null => (name.clone(), it["type"].clone()),
        inner => (name.clone(), nested(&inner["nesting_mode"], type_of(inner))),
    });
    let blocks = fields(&block["block_types"])
        .map(|(name, it)| (name.clone(), nested(&it["nesting_mode"], type_of(&it["block"]))));
    json!(["object", Map::from_iter(attributes.chain(blocks))])
}

/// A state keeps the type beside a value that may have any.
fn typed(value: Value) -> Value {
    if value.is_null() { value } else { json!({"type": implied_type(&value), "value": value}) }
}

fn implied_type(value: &Value) -> Value {
    match value {
        Value::Bool(_) => "bool".into(),
        Value::Number(_) => "number".into(),
        Value::String(_) | Value::Null => "string".into(),
        Value::Array(all) => json!(["tuple", Value::from_iter(all.iter().map(implied_type))]),
        Value::Object(all) => {
            json!(["object", Value::from_iter(all.iter().map(|(key, it)| (key, implied_type(it))))])
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entries(resource_type: &str, block: Value, after: Value, unknown: Value) -> [Value; 2] {
        let types = json!({resource_type: {"version": 2, "block": block}});
        let schemas = json!({"provider_schemas": {"a/b/c": {"resource_schemas": types}}});
        let schemas: Schemas = serde_json::from_str(&schemas.to_string()).unwrap();
        let change = ResourceChange { after, unknown, ..ResourceChange::default() };
        let (provider, entries) = schemas.entries(resource_type, &change).unwrap();
        assert_eq!((&*provider, &entries[0]["schema_version"]), ("provider[\"a/b/c\"]", &json!(2)));
        entries.map(|mut it| it["attributes"].take())
    }

    #[test]
    fn each_unknown_place_gets_two_values_of_its_type() {
        let endpoint = json!({"attributes": {"port": {"type": "number"}, "tls": {"type": "bool"}}});
        let block = json!({
            "attributes": {
                "arn": {"type": "string"}, "name": {"type": "string"}, "note": {"type": "string"},
                "zones": {"type": ["list", "string"]},
            },
            "block_types": {"endpoint": {"nesting_mode": "list", "block": endpoint}},
        });
        let after = json!({"name": "db", "endpoint": [{"tls": true}]});
        let unknown = json!({"arn": true, "zones": true, "endpoint": [{"port": true}]});
        let expected = [0, 1].map(|at| {
            json!({
                "arn": format!("{}{}", ARNS[at], MADE_UP[at]), "name": "db", "note": null,
                "zones": vec![MADE_UP[at]; at + 1], "endpoint": [{"port": at + 1, "tls": true}],
            })
        });
        assert_eq!(entries("cloud_database", block, after, unknown), expected);
    }

    #[test]
    fn an_output_of_any_type_has_the_shape_of_its_input() {
        let block =
            json!({"attributes": {"input": {"type": "dynamic"}, "output": {"type": "dynamic"}}});
        let unknown = json!({"input": {"host": true}, "output": true});
        let [_, second] = entries("terraform_data", block, json!({"input": {"port": 80}}), unknown);
        let of_type = json!(["object", {"host": "string", "port": "number"}]);
        assert_eq!(
            second["input"],
            json!({"type": of_type, "value": {"host": MADE_UP[1], "port": 80}})
        );
        assert_eq!(
            second["output"],
            json!({"type": of_type, "value": {"host": MADE_UP[1], "port": 2}})
        );
    }
}
