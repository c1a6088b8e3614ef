//! Which inputs of a release are secret, and the release without them.

use std::collections::BTreeSet;

use preapply_core::unstable::{
    Action, Config, MADE_UP, ResourceChange, Side, Step, Subject, Verb, fields, is_marked, items,
    make_up, marked, text,
};
use preapply_helm::unstable::documents;
use serde_json::{Value, json};

use super::inputs::{
    INPUTS, WRITE_ONLY, WRITE_ONLY_REVISION, as_upgrade, forget_old_values, keeps_old_values,
    revision,
};
use crate::attributes::child;

/// An adopted entry marks these, which a refresh fills in with public values too.
const REFRESHED: [&str; 3] = ["manifest", "metadata", "resources"];

pub(super) fn all(step: &Step, side: Side) -> Vec<Value> {
    let (attributes, marks) = step.change.on(side);
    let others = fields(marks)
        .filter(|(name, _)| !INPUTS.contains(&&***name) && !REFRESHED.contains(&&***name));
    others
        .flat_map(|(name, marks)| marked(&attributes[name], marks))
        .chain(inputs(step, side))
        .collect()
}

/// A values file is given parsed, if it can be.
pub(super) fn inputs(step: &Step, side: Side) -> Vec<Value> {
    let (attributes, marks) = step.change.on(side);
    let each = hidden_items(&step.change, side).map(|(name, at)| match &attributes[name][at] {
        file @ Value::String(_) => parse(file).unwrap_or_else(|| file.clone()),
        set if marks[name][at]["name"] == true => {
            json!({text(&set["name"]).unwrap_or_default(): set["value"]})
        }
        set => set["value"].clone(),
    });
    each.filter(|it| !it.is_null()).collect()
}

pub(super) fn may_shape(step: &Step, side: Side) -> bool {
    let (attributes, _) = step.change.on(side);
    let has_earlier_ones = || may_shape(step, Side::Before) && keeps_old_values(&step.change);
    !inputs(step, side).is_empty()
        || text(child(&attributes["postrender"], "binary_path")).is_some()
        || if side == Side::Before { revision(attributes) > 0 } else { has_earlier_ones() }
}

/// A write of the release as it is on `side`, from nothing that the plan hides.
pub(super) fn made_up(step: &Step, config: &Config, side: Side, kept: &BTreeSet<String>) -> Step {
    let mut write = match side {
        Side::Before => as_it_was(step),
        Side::After => as_upgrade(step),
    };
    let mut change = ResourceChange::clone(&write.change);
    let after = &mut change.after;
    for (name, at) in hidden_items(&step.change, side) {
        match &mut after[name][at] {
            file @ Value::String(_) => match parse(file) {
                Some(values) => *file = made_up_value(values, kept).to_string().into(),
                None => *file = made_up_value(file.take(), kept),
            },
            Value::Object(set) => {
                set.entry("value").and_modify(|it| *it = made_up_value(it.take(), kept));
            }
            _ => {}
        }
    }
    if revision(after) > 0 {
        let names = config.resource(&step.address).and_then(|it| it.item_names.get(WRITE_ONLY));
        let sets = names
            .into_iter()
            .flatten()
            .map(|name| json!({"name": name, "value": MADE_UP[0], "type": ""}));
        after["set"] = items(&after["set"]).cloned().chain(sets).collect();
        (after[WRITE_ONLY], after[WRITE_ONLY_REVISION]) = (Value::Null, Value::Null);
    }
    after["postrender"] = if after["postrender"].is_array() { json!([]) } else { Value::Null };
    forget_old_values(after);
    write.change = change.into();
    write
}

/// An upgrade to what the entry says.
fn as_it_was(step: &Step) -> Step {
    let (before, object) = (&step.change.before, step.replaces.clone().or(step.object.clone()));
    let (before, after) = (before.clone(), before.clone());
    let change =
        ResourceChange { action: Action::Update, before, after, ..ResourceChange::default() };
    let subject = object.as_ref().map(Subject::of).unwrap_or_default();
    Step {
        verb: Verb::Updates,
        object,
        subject,
        replaces: None,
        change: change.into(),
        ..step.clone()
    }
}

/// The attribute and the position of each input on `side` that the plan does not print.
fn hidden_items(
    change: &ResourceChange,
    side: Side,
) -> impl Iterator<Item = (&'static str, usize)> {
    // A plan of Terraform 0.14 has no marks, so there any input may be secret.
    let has_no_marks = change.before_sensitive.is_null() && change.after_sensitive.is_null();
    let is_hidden = move |side, name: &str, at: usize| {
        let marks = &change.on(side).1[name];
        has_no_marks || name == "set_sensitive" || *marks == true || is_marked(&marks[at])
    };
    // An adoption marks all values, though the plan prints the same ones as its new side.
    let is_printed = move |name: &str, item: &Value| {
        items(&change.on(Side::After).0[name])
            .enumerate()
            .any(|(at, it)| it == item && !is_hidden(Side::After, name, at))
    };
    INPUTS.into_iter().flat_map(move |name| {
        let all = items(&change.on(side).0[name]).enumerate();
        let hidden =
            all.filter(move |(at, item)| is_hidden(side, name, *at) && !is_printed(name, item));
        hidden.map(move |(at, _)| (name, at))
    })
}

/// An empty file is null.
fn parse(file: &Value) -> Option<Value> {
    Some(documents(file.as_str()?)?.into_iter().next().unwrap_or_default())
}

fn made_up_value(value: Value, kept: &BTreeSet<String>) -> Value {
    match value {
        // `set` makes a switch of these, and a chart's structure hangs on its switches.
        Value::String(text) if ["true", "false", "null"].contains(&&*text) => text.into(),
        Value::String(text) => make_up(&text, kept).into(),
        Value::Number(number) => make_up(&number.to_string(), kept).parse().unwrap_or(7.into()),
        Value::Array(items) => items.into_iter().map(|it| made_up_value(it, kept)).collect(),
        Value::Object(fields) => {
            fields.into_iter().map(|(key, it)| (key, made_up_value(it, kept))).collect()
        }
        other => other,
    }
}
