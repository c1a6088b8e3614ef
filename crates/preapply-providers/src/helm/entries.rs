//! How the provider's entries look, and the edits that make it upgrade.

use preapply_core::unstable::{Action, Config, Field, Step, Stored, is_marked, text};
use serde_json::{Value, json};

use super::inputs::{WRITE_ONLY_REVISION, has_write_only, ignored};
use crate::attributes::child;
use crate::types::{field, left_to_others};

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

/// The folder of the chart, unless it comes from a repository. `repo/name` may be either.
pub(super) fn local_chart(attributes: &Value) -> Option<String> {
    let chart = text(&attributes["chart"])?;
    let path =
        text(&attributes["repository"]).map_or(chart.into(), |folder| format!("{folder}/{chart}"));
    (!path.contains("://")).then_some(path)
}

/// The provider upgrades when `chart` differs, and provider 3 then expects new `metadata` too.
pub(super) fn resend(step: &Step, config: &Config) -> Result<Vec<Field>, String> {
    if has_write_only(step, config) {
        return Err(
            "Restore it by hand, or raise set_wo_revision. --reconcile does not: an upgrade \
                    either blanks set_wo or sends it anew, which may rotate a password."
                .into(),
        );
    } else if let Some(input) = ignored(step, config) {
        return Err(left_to_others(input));
    }
    let after = &step.change.after;
    let chart = text(&after["chart"]).unwrap_or_default();
    let is_one_chart = local_chart(after)
        .is_some_and(|path| path.starts_with(['.', '/']) || path.matches('/').count() != 1)
        || chart.ends_with(".tgz");
    if !is_one_chart
        && config.resource(&step.address).is_none_or(|it| !it.arguments.contains("version"))
    {
        return Err(format!(
            "First set `version = {}`: without it, an upgrade also takes the newest chart.",
            after["version"]
        ));
    }
    // The old value goes into the undo record, and a URL may hold credentials.
    if chart.contains(['@', '?']) || config.ignores(&step.address, &["chart"]) {
        return Err("Change its `description`, so that the apply upgrades it.".into());
    }
    Ok(vec![field(&["attributes", "chart"], Some(Stored::DRIFT_MARK.into()))])
}
