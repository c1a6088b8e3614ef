//! Reads the output of `show -json`, from Terraform 0.12 on.

use std::collections::HashMap;

use preapply_core::unstable::{Action, Invocation, Plan, ResourceChange};
use preapply_core::{Address, Key};
use preapply_providers::unstable::subject_of_type;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

#[derive(Deserialize)]
struct Document<'a> {
    format_version: String,
    #[serde(default)]
    terraform_version: String,
    #[serde(default)]
    variables: Map<String, Value>,
    /// A state, which `show` also takes, has none.
    #[serde(borrow)]
    planned_values: Values<'a>,
    #[serde(default)]
    resource_changes: Vec<ChangedResource>,
    #[serde(default)]
    action_invocations: Vec<ActionInvocation>,
    timestamp: Option<String>,
    #[serde(default)]
    output_changes: HashMap<String, Actions>,
    #[serde(default)]
    errored: bool,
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
    #[serde(borrow)]
    sensitive_values: Option<&'a RawValue>,
}

/// Its `address` is left aside: releases differ in how they quote keys.
#[derive(Deserialize)]
struct ChangedResource {
    #[serde(default)]
    module_address: String,
    mode: String,
    #[serde(rename = "type")]
    resource_type: String,
    name: String,
    index: Option<Key>,
    deposed: Option<String>,
    action_reason: Option<String>,
    previous_address: Option<String>,
    change: Change,
}

#[derive(Deserialize)]
struct Actions {
    actions: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ActionInvocation {
    address: String,
    config_values: Value,
    config_unknown: Value,
    lifecycle_action_trigger: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Change {
    actions: Vec<String>,
    before: Value,
    after: Value,
    after_unknown: Value,
    before_sensitive: Value,
    after_sensitive: Value,
    replace_paths: Vec<Vec<Value>>,
    importing: Option<IgnoredAny>,
}

/// There is no error to show: it could quote a secret. serde_json stops at 128 levels of nesting.
pub(crate) fn parse(json: &[u8]) -> Option<Plan> {
    let document: Document<'_> = serde_json::from_slice(json).ok()?;
    if !matches!(document.format_version.split('.').next(), Some("0" | "1")) {
        return None;
    }
    let planned = document.planned_values.root_module.all_resources();
    let managed = planned.iter().filter(|(_, resource)| resource.mode == "managed");
    let schema_versions: HashMap<&str, u64> =
        managed.map(|(_, resource)| (&*resource.resource_type, resource.schema_version)).collect();

    let mut plan = Plan::default();
    plan.failure = document.errored.then(String::new);
    plan.has_changes = document.output_changes.values().any(|change| change.actions != ["no-op"]);
    for resource in document.resource_changes {
        let ChangedResource { module_address, mode, resource_type, name, index, .. } = &resource;
        // OpenTofu lists ephemeral resources too.
        if !matches!(&**mode, "managed" | "data") {
            continue;
        }
        let address =
            Address::new(module_address.parse().ok()?, mode == "data", resource_type, name)
                .with_key(index.clone());
        let mut change = ResourceChange {
            schema_version: schema_versions.get(&**resource_type).copied().unwrap_or_default(),
            moved_from: resource.previous_address.as_ref().and_then(|it| it.parse().ok()),
            is_replace_requested: resource.action_reason.as_deref() == Some("replace_by_request"),
            ..resource.change.into_change()?
        };
        // These have no sensitive variables. 0.14 has, and does not mark where they end up.
        if ["0.12.", "0.13."].iter().any(|it| document.terraform_version.starts_with(it)) {
            (change.before_sensitive, change.after_sensitive) = (false.into(), false.into());
        }
        plan.has_changes |= change.action != Action::Nothing
            || change.importing
            || resource.previous_address.is_some();
        match resource.deposed {
            Some(key) => plan.deposed.extend(change.action.destroys().then_some((address, key))),
            None => plan.insert(address, change),
        }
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
            let is_read =
                subject_of_type(&resource.resource_type).is_some_and(|it| !it.kind.is_empty());
            let read = |json: Option<&RawValue>| {
                json.filter(|_| is_read)
                    .map_or(Ok(Value::Null), |json| serde_json::from_str(json.get()))
                    .ok()
            };
            let (after, after_sensitive) =
                (read(resource.values)?, read(resource.sensitive_values)?);
            plan.insert(
                address,
                ResourceChange { after, after_sensitive, ..ResourceChange::default() },
            );
        }
    }
    let variables = document
        .variables
        .into_iter()
        .filter_map(|(name, mut variable)| Some((name, variable.get_mut("value")?.take())));
    plan.variables = variables.collect();
    plan.invocations = document.action_invocations.into_iter().map(Into::into).collect();
    plan.timestamp = document.timestamp;
    Some(plan)
}

impl From<ActionInvocation> for Invocation {
    fn from(invocation: ActionInvocation) -> Self {
        let trigger = invocation.lifecycle_action_trigger["triggering_resource_address"].as_str();
        Self {
            trigger: trigger.and_then(|address| address.parse().ok()),
            action: invocation.address,
            arguments: invocation.config_values,
            unknown: invocation.config_unknown,
        }
    }
}

impl Module<'_> {
    /// Each with the address of its module.
    fn all_resources(&self) -> Vec<(&str, &Resource<'_>)> {
        let own = self.resources.iter().map(|resource| (self.address.as_str(), resource));
        own.chain(self.child_modules.iter().flat_map(Self::all_resources)).collect()
    }
}

impl Change {
    fn into_change(self) -> Option<ResourceChange> {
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
        Some(ResourceChange {
            action,
            keeps_old: action.creates() && self.actions.iter().any(|it| it == "forget"),
            before: self.before,
            after: self.after,
            unknown: self.after_unknown,
            replace_paths: self.replace_paths.iter().map(dotted).collect(),
            before_sensitive: self.before_sensitive,
            after_sensitive: self.after_sensitive,
            importing: self.importing.is_some(),
            ..ResourceChange::default()
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn plan(document: Value) -> Option<Plan> {
        parse(document.to_string().as_bytes())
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
        let change = plan.change(&r#"module.m[0].kubernetes_pod.a["k"]"#.parse().unwrap()).unwrap();
        assert_eq!(
            (change.action, change.schema_version),
            (Action::Replace { create_first: false }, 1)
        );
        assert_eq!(change.replace_paths, ["spec.image"]);
    }

    #[test]
    fn a_replacement_that_forgets_keeps_the_old_object() {
        for (actions, keeps_old) in [
            (["forget", "create"], true),
            (["create", "forget"], true),
            (["create", "delete"], false),
        ] {
            let plan = plan(with_change(json!({"actions": actions}))).unwrap();
            assert_eq!(plan.changes().next().unwrap().1.keeps_old, keeps_old);
        }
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
    fn a_deposed_object_is_apart_from_the_current_one() {
        let mut document = with_change(json!({"actions": ["delete"]}));
        document["resource_changes"][0]["deposed"] = json!("0badc0de");
        let plan = plan(document).unwrap();
        assert_eq!((plan.changes().count(), plan.deposed.len()), (0, 1));
    }

    #[test]
    fn nesting_is_limited() {
        let nested = |depth| {
            let change = with_change(json!({"actions": ["create"], "after": "here"})).to_string();
            parse(change.replace("\"here\"", &("[".repeat(depth) + &"]".repeat(depth))).as_bytes())
        };
        assert!(nested(120).is_some() && nested(1_000_000).is_none());
    }

    #[test]
    fn what_is_not_understood_is_not_taken_for_an_empty_plan() {
        assert!(plan(with_change(json!({"actions": ["teleport"]}))).is_none());
        assert!(plan(json!({"format_version": "1.0", "values": {}})).is_none());
        assert!(plan(json!({"format_version": "2.0", "planned_values": {}})).is_none());
    }
}
