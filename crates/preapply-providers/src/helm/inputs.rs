//! The values that go into a release.

use std::sync::Arc;

use preapply_core::unstable::{
    Action, Config, FieldPath, ResourceChange, Step, is_marked, items, text,
};
use preapply_helm::unstable::documents;
use serde_json::{Map, Value, json};

use crate::types::Caveat;

const SETTERS: [&str; 3] = ["set", "set_list", "set_sensitive"];
pub(super) const INPUTS: [&str; 4] = ["values", "set", "set_list", "set_sensitive"];
pub(super) const WRITE_ONLY: &str = "set_wo";
/// Provider 3 sends write-only values only when this grows.
pub(super) const WRITE_ONLY_REVISION: &str = "set_wo_revision";

pub(super) fn with_write_only(step: &Step, config: &Config, value: &str) -> Option<Step> {
    let names = config.resource(&step.address)?.item_names.get(WRITE_ONLY)?;
    let mut step = sends_write_only(step).then(|| step.clone())?;
    Arc::make_mut(&mut step.change).after[WRITE_ONLY] =
        names.iter().map(|name| json!({"name": name, "value": value})).collect();
    Some(step)
}

/// The provider runs Helm only for a change.
pub(super) fn as_upgrade(step: &Step) -> Step {
    let mut step = step.clone();
    if step.change.action == Action::Nothing {
        Arc::make_mut(&mut step.change).action = Action::Update;
    }
    step
}

pub(super) fn with_values(step: &Step, values: &str) -> Step {
    let mut step = as_upgrade(step);
    let after = &mut Arc::make_mut(&mut step.change).after;
    for setter in SETTERS {
        after[setter].as_array_mut().into_iter().for_each(Vec::clear);
    }
    after["values"] = json!([values]);
    forget_old_values(after);
    step
}

/// Given no values, Helm would keep those of the last revision.
pub(super) fn forget_old_values(attributes: &mut Value) {
    (attributes["reset_values"], attributes["reuse_values"]) = (true.into(), false.into());
}

/// Whether an upgrade goes on with the values of the last revision.
pub(super) fn keeps_old_values(ResourceChange { after, unknown, .. }: &ResourceChange) -> bool {
    let gives_values =
        INPUTS.iter().any(|it| after[it][0] != Value::Null || is_marked(&unknown[it]));
    after["reset_values"] != true && (after["reuse_values"] == true || !gives_values)
}

/// An input that `ignore_changes` leaves to others.
pub(super) fn ignored(step: &Step, config: &Config) -> Option<&'static str> {
    let ignored = config.resource(&step.address).into_iter().flat_map(|it| &it.ignore_changes);
    let mut ignored = ignored.map(|path| path.first().map_or("values", String::as_str));
    ignored.find_map(|first| INPUTS.into_iter().find(|it| *it == first))
}

pub(super) fn merged_values(step: &Step, config: &Config) -> Option<Value> {
    let after = &step.change.after;
    if ignored(step, config).is_some() || has_write_only(step, config) {
        return None;
    }
    let mut merged = Value::Object(Map::new());
    for file in items(&after["values"]).filter_map(text) {
        documents(file)?.into_iter().take(1).for_each(|values| merge(&mut merged, values));
    }
    for set in SETTERS.iter().flat_map(|setter| items(&after[setter])) {
        let name = text(&set["name"])?.replace("\\.", "\0");
        let keys: Vec<String> = name.split('.').map(|key| key.replace('\0', ".")).collect();
        let typed = |text: &str| {
            serde_json::from_str(text).ok().filter(|it: &Value| it.is_boolean() || it.is_i64())
        };
        let value = text(&set["value"]).filter(|_| set["type"] != "string").and_then(typed);
        *FieldPath::of(&Vec::from_iter(keys.iter().map(String::as_str))).entry(&mut merged) =
            value.unwrap_or_else(|| set["value"].clone());
    }
    Some(merged)
}

pub(super) fn unsent(step: &Step, config: &Config) -> Option<Caveat> {
    let is_known = step.change.unknown[WRITE_ONLY_REVISION] != true;
    (has_write_only(step, config) && is_known && revision(&step.change.after) == 0).then(|| {
        Caveat {
            what: "Its set_wo is never sent, because set_wo_revision is not set.".into(),
            help: "Add `set_wo_revision = 1`.".into(),
        }
    })
}

pub(super) fn blanked(step: &Step, config: &Config) -> Option<Caveat> {
    let (ResourceChange { action, before, .. }, keeps_old) =
        (&*step.change, keeps_old_values(&step.change));
    let was_sent = has_write_only(step, config) && revision(before) > 0;
    (*action == Action::Update && was_sent && !sends_write_only(step) && !keeps_old).then(|| Caveat {
        what: "The provider sends set_wo only when set_wo_revision grows, so this upgrade would blank \
               those values.".into(),
        help: format!("Raise set_wo_revision to {} with this change", revision(before) + 1),
    })
}

pub(super) fn sends_write_only(step: &Step) -> bool {
    let ResourceChange { before, after, unknown, .. } = &*step.change;
    unknown[WRITE_ONLY_REVISION] == true
        || revision(after) > if step.creates() { 0 } else { revision(before) }
}

pub(super) fn has_write_only(step: &Step, config: &Config) -> bool {
    config.resource(&step.address).is_some_and(|block| block.arguments.contains(WRITE_ONLY))
}

pub(super) fn revision(attributes: &Value) -> u64 {
    attributes[WRITE_ONLY_REVISION].as_u64().unwrap_or_default()
}

fn merge(base: &mut Value, over: Value) {
    match (base, over) {
        (_, Value::Null) => {}
        (Value::Object(base), Value::Object(over)) => {
            over.into_iter()
                .for_each(|(key, value)| merge(base.entry(key).or_insert(Value::Null), value));
        }
        (base, over) => *base = over,
    }
}
