//! Reads the output of `show -json`, from Terraform 0.12 on.

use std::collections::HashMap;

use preapply_core::unstable::{Action, Config, Plan, Step};
use preapply_core::{Address, Key, ResourceType};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

#[derive(Deserialize)]
struct Document<'a> {
    format_version: String,
    #[serde(default)]
    variables: Map<String, Value>,
    /// A state, which `show` also takes, has none.
    #[serde(borrow)]
    planned_values: Values<'a>,
    #[serde(default)]
    resource_changes: Vec<ResourceChange>,
    prior_state: Option<PriorState<'a>>,
}

#[derive(Deserialize)]
struct PriorState<'a> {
    #[serde(borrow, default)]
    values: Values<'a>,
}

#[derive(Default, Deserialize)]
struct Values<'a> {
    #[serde(borrow, default)]
    root_module: Module<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Module<'a> {
    address: String,
    #[serde(borrow)]
    resources: Vec<Resource<'a>>,
    child_modules: Vec<Module<'a>>,
}

#[derive(Deserialize)]
struct Resource<'a> {
    mode: String,
    #[serde(rename = "type")]
    resource_type: String,
    name: String,
    index: Option<Key>,
    #[serde(default)]
    schema_version: u64,
    #[serde(borrow)]
    values: Option<&'a RawValue>,
}

/// Its `address` is left aside: releases differ in how they quote keys.
#[derive(Deserialize)]
struct ResourceChange {
    #[serde(default)]
    module_address: String,
    mode: String,
    #[serde(rename = "type")]
    resource_type: String,
    name: String,
    index: Option<Key>,
    deposed: Option<IgnoredAny>,
    change: Change,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Change {
    actions: Vec<String>,
    before: Value,
    after: Value,
    after_unknown: Value,
    replace_paths: Vec<Vec<Value>>,
    importing: Option<IgnoredAny>,
}

/// The plan and the root module's variables. There is no error to show: it could quote a secret.
pub(crate) fn parse(json: &[u8], config: &Config) -> Option<(Plan, Map<String, Value>)> {
    let document: Document<'_> = serde_json::from_slice(json).ok()?;
    if !matches!(document.format_version.split('.').next(), Some("0" | "1")) {
        return None;
    }
    let planned = document.planned_values.root_module.all_resources();
    let managed = planned.iter().filter(|(_, resource)| resource.mode == "managed");
    let schema_versions: HashMap<&str, u64> =
        managed.map(|(_, resource)| (&*resource.resource_type, resource.schema_version)).collect();
    let provider = |address: &Address| {
        config.resource(address).map(|block| block.provider.clone()).unwrap_or_default()
    };

    let mut plan = Plan::default();
    for ResourceChange { module_address, mode, resource_type, name, index, deposed, change } in
        document.resource_changes
    {
        // OpenTofu lists ephemeral resources too.
        if deposed.is_some() || !matches!(&*mode, "managed" | "data") {
            continue;
        }
        let address =
            Address::new(module_address.parse().ok()?, mode == "data", &resource_type, &name)
                .with_key(index);
        let step =
            change.into_step(schema_versions.get(&*resource_type).copied().unwrap_or_default())?;
        plan.insert(address.clone(), provider(&address), step);
    }

    // A data source that was read while planning is no change, and shows only here.
    for (module, resource) in
        document.prior_state.iter().flat_map(|state| state.values.root_module.all_resources())
    {
        if resource.mode != "data" {
            continue;
        }
        let address =
            Address::new(module.parse().ok()?, true, &resource.resource_type, &resource.name)
                .with_key(resource.index.clone());
        if !plan.has(&address) {
            let values =
                resource.values.filter(|_| ResourceType::parse(&resource.resource_type).is_some());
            let after =
                values.map_or(Ok(Value::Null), |values| serde_json::from_str(values.get())).ok()?;
            plan.insert(address.clone(), provider(&address), Step { after, ..Step::default() });
        }
    }
    let variables = document
        .variables
        .into_iter()
        .filter_map(|(name, mut variable)| Some((name, variable.get_mut("value")?.take())));
    Some((plan, variables.collect()))
}

impl Module<'_> {
    /// Each with the address of its module.
    fn all_resources(&self) -> Vec<(&str, &Resource<'_>)> {
        let own = self.resources.iter().map(|resource| (self.address.as_str(), resource));
        own.chain(self.child_modules.iter().flat_map(Self::all_resources)).collect()
    }
}

impl Change {
    fn into_step(self, schema_version: u64) -> Option<Step> {
        let action = match self.actions.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["no-op"] => Action::Nothing,
            ["read"] => Action::Read,
            ["create"] => Action::Create,
            ["update"] => Action::Update,
            ["delete"] => Action::Delete,
            ["forget"] => Action::Forget,
            ["delete", "create"] => Action::Replace { create_first: false },
            // A forgotten object stays, so the new one meets it.
            ["create", "delete" | "forget"] | ["forget", "create"] => {
                Action::Replace { create_first: true }
            }
            _ => return None,
        };
        let dotted =
            |path: &Vec<Value>| path.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(".");
        Some(Step {
            action,
            before: self.before,
            after: self.after,
            unknown: self.after_unknown,
            replace_paths: self.replace_paths.iter().map(dotted).collect(),
            schema_version,
            importing: self.importing.is_some(),
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn plan(document: Value) -> Option<Plan> {
        parse(document.to_string().as_bytes(), &Config::default()).map(|(plan, _)| plan)
    }

    fn with_change(change: Value) -> Value {
        let resource = json!({"mode": "managed", "type": "kubernetes_pod", "name": "a", "index": "k", "schema_version": 1});
        let mut planned = resource.clone();
        planned["module_address"] = json!("module.m[0]");
        planned["change"] = change;
        json!({
            "format_version": "0.1",
            "planned_values": {"root_module": {"child_modules": [{"address": "module.m[0]", "resources": [resource]}]}},
            "resource_changes": [planned],
        })
    }

    #[test]
    fn a_change_has_its_address_and_schema_version() {
        let plan = plan(with_change(
            json!({"actions": ["delete", "create"], "replace_paths": [["spec", 0, "image"]]}),
        ))
        .unwrap();
        let step =
            &plan.change(&r#"module.m[0].kubernetes_pod.a["k"]"#.parse().unwrap()).unwrap().step;
        assert_eq!(
            (step.action, step.schema_version),
            (Action::Replace { create_first: false }, 1)
        );
        assert_eq!(step.replace_paths, ["spec.image"]);
    }

    #[test]
    fn an_ephemeral_resource_is_no_change() {
        let mut document = with_change(json!({"actions": ["open"]}));
        document["resource_changes"][0]["mode"] = json!("ephemeral");
        assert!(
            !plan(document).unwrap().has(&r#"module.m[0].kubernetes_pod.a["k"]"#.parse().unwrap())
        );
    }

    #[test]
    fn what_is_not_understood_is_not_taken_for_an_empty_plan() {
        assert!(plan(with_change(json!({"actions": ["teleport"]}))).is_none());
        assert!(plan(json!({"format_version": "1.0", "values": {}})).is_none());
        assert!(plan(json!({"format_version": "2.0", "planned_values": {}})).is_none());
    }
}
