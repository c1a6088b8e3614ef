//! How the provider's entries look, and the edits that make it upgrade.

use preapply_core::unstable::{Action, Config, Field, Step, is_marked};
use serde_json::{Value, json};

use crate::attributes::{child, text};

/// Provider 3 sends write-only values only when this grows.
const WRITE_ONLY_REVISION: &str = "set_wo_revision";
/// A refresh fills these with the live values, or with what was rendered from them.
const REVEALING: [&str; 4] = ["manifest", "metadata", "resources", "values"];

/// Whether the entry is as an install left it that failed. A release that was tainted on purpose
/// is deployed, or has been upgraded since.
pub(super) fn is_failed_install(attributes: &Value) -> bool {
    let is_first = *child(&attributes["metadata"], "revision") == 1
        || attributes["replace"] == true
        || attributes["upgrade_install"] == true;
    is_first && matches!(text(&attributes["status"]), Some("failed" | "pending-install"))
}

/// The attributes of an entry from which the next plan is an upgrade that sends every value.
/// The provider never compares with the live ones, so the entry must differ from the plan.
pub(super) fn adopted_release(step: &Step, config: &Config) -> Value {
    let is_minded = |name| !config.ignores(&step.address, &[name]);
    let mut attributes = step.change.after.clone();
    attributes["id"] = json!(step.name());
    if is_minded("values") {
        let known = attributes["values"].as_array().into_iter().flatten();
        let mut values: Vec<Value> = known.filter(|it| it.is_string()).cloned().collect();
        values.push("# adopted".into());
        attributes["values"] = values.into();
    } else if let Some(name) = ["repository", "chart"].into_iter().find(|&it| is_minded(it)) {
        attributes[name] = "(adopted)".into();
    }
    if let Some(revision) = attributes.get_mut(WRITE_ONLY_REVISION) {
        *revision = Value::Null;
    }
    attributes
}

/// The attributes of that entry which a plan must not print.
pub(super) fn secret_attributes(step: &Step) -> Vec<String> {
    let Some(marks) = step.change.after_sensitive.as_object() else {
        return ["metadata", "values"].map(Into::into).into();
    };
    let has = |name: &&str| step.change.unknown[name] == true || !step.change.after[name].is_null();
    let marked = marks.iter().filter(|(_, mark)| is_marked(mark)).map(|(name, _)| &**name);
    let always = ["metadata", "values"].into_iter().chain(REVEALING.into_iter().filter(has));
    let names: std::collections::BTreeSet<&str> = always.chain(marked).collect();
    names.into_iter().map(Into::into).collect()
}

/// Whether provider 3 will upgrade, and then be refused by Terraform for changing `metadata`.
pub fn changes_only_status(step: &Step) -> bool {
    step.change.action == Action::Update
        && step.change.before["status"] != step.change.after["status"]
        && step.change.after["metadata"].is_object()
        && !is_marked(&step.change.unknown["metadata"])
}

/// An edit that means nothing, but makes provider 3 expect new `metadata`: a list that is
/// unset becomes empty. It goes into the undo record, so it must not touch a value.
pub fn meaningless_edit(step: &Step, config: &Config) -> Option<Vec<Field>> {
    let at = |name: &str| vec!["attributes".to_owned(), name.to_owned()];
    let unset = ["set_list", "set_sensitive", "set", "values"].into_iter().find(|name| {
        step.change.after[name].is_null() && !config.ignores(&step.address, &[name])
    })?;
    let mut fields = vec![(at(unset), Some(json!([])))];
    if step.change.after[WRITE_ONLY_REVISION].is_number() {
        fields.push((at(WRITE_ONLY_REVISION), Some(Value::Null)));
    }
    Some(fields)
}
