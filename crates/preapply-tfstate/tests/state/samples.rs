//! States to test on, and a reading of JSON that owes nothing to the code under test.

use std::collections::BTreeMap;

use preapply_tfstate::{Address, State};
use serde_json::value::RawValue;
use serde_json::{Value, json};

pub(crate) const PROVIDER: &str = r#"provider["registry.terraform.io/hashicorp/null"]"#;
pub(crate) const CANARY: &str = "canary-é😀";

/// JSON without its layout. Numbers and strings keep their spelling.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Exact {
    Scalar(String),
    List(Vec<Exact>),
    Object(BTreeMap<String, Exact>),
}

pub(crate) fn exact(text: &str) -> Exact {
    match text.trim().as_bytes()[0] {
        b'[' => {
            let items: Vec<&RawValue> = serde_json::from_str(text).unwrap();
            Exact::List(items.iter().map(|item| exact(item.get())).collect())
        }
        b'{' => {
            let fields: BTreeMap<String, &RawValue> = serde_json::from_str(text).unwrap();
            Exact::Object(
                fields.into_iter().map(|(key, value)| (key, exact(value.get()))).collect(),
            )
        }
        _ => Exact::Scalar(text.trim().into()),
    }
}

pub(crate) fn address(text: &str) -> Address {
    text.parse().unwrap()
}

pub(crate) fn parse(text: &str) -> State {
    State::parse(text.into()).unwrap()
}

pub(crate) fn written(state: &State) -> String {
    String::from_utf8(state.to_bytes()).unwrap()
}

pub(crate) fn value(state: &State) -> Value {
    serde_json::from_str(&written(state)).unwrap()
}

pub(crate) fn resource(resource_type: &str, name: &str, instances: Value) -> Value {
    json!({"mode": "managed", "type": resource_type, "name": name, "provider": PROVIDER, "instances": instances})
}

pub(crate) fn file(resources: &[Value]) -> Value {
    json!({"version": 4, "serial": 5, "lineage": "l", "resources": resources})
}

pub(crate) fn state(resources: &[Value]) -> State {
    parse(&file(resources).to_string())
}

/// A state laid out as Terraform writes it.
pub(crate) const PRETTY: &str = r#"{
  "version": 4,
  "terraform_version": "1.15.5",
  "serial": 5,
  "lineage": "l",
  "outputs": {},
  "resources": [
    {
      "mode": "managed",
      "type": "t",
      "name": "a",
      "provider": "provider[\"registry.terraform.io/hashicorp/null\"]",
      "instances": [
        {
          "status": "tainted",
          "schema_version": 0,
          "attributes": {
            "metadata": [
              {
                "uid": ""
              }
            ],
            "password": "canary-é😀",
            "html": "\u003cb\u003e",
            "size": 1.50
          }
        }
      ]
    }
  ],
  "check_results": null
}
"#;
