//! Which labels and annotations the provider sees, and what an apply would take off an object.

use std::collections::BTreeMap;

use preapply_core::unstable::{Live, OpenShift, Step, is_marked};
use serde_json::Value;

use super::subjects::{listed_names, metadata_in, planned_metadata};
use crate::types::{Context, Found};

/// The label that the API server puts back on every namespace.
const NAME_LABEL: &str = "kubernetes.io/metadata.name";

/// The labels or annotations that a refresh would store. A hidden key must stay out of state,
/// or the apply deletes it; a configured one must go in, or the apply resends the whole map.
pub(super) fn stored_keys(
    step: &Step,
    Found { live, ignored, .. }: Found<'_>,
    context: Context<'_>,
    field: &str,
) -> BTreeMap<String, String> {
    let ignored = if field == "labels" { &ignored.labels } else { &ignored.annotations };
    let is_stored = |key: &str| {
        is_configured(step, field, key)
            || !(is_internal(context, key) || ignored.iter().any(|pattern| pattern.is_match(key)))
    };
    let stored = live_keys(live, field).iter().filter(|(key, _)| is_stored(key));
    stored.map(|(key, value)| (key.clone(), value.clone())).collect()
}

/// What the first apply after an adoption would remove from the object, such as "label team".
pub(super) fn removals(step: &Step, found: Found<'_>, context: Context<'_>) -> Vec<String> {
    let Found { live, token, .. } = found;
    let ignores = |path: &[&str]| context.config.ignores(&step.address, path);
    let mut removed = Vec::new();

    for (field, noun) in [("labels", "label"), ("annotations", "annotation")] {
        if ignores(&["metadata", field]) {
            continue;
        }
        let stored = stored_keys(step, found, context, field);
        let sets_keys =
            planned_metadata(step)[field].as_object().is_some_and(|keys| !keys.is_empty())
                || is_marked(&metadata_in(&step.change.unknown)[field]);
        // With nothing stored, the provider replaces the whole map, hidden and ignored keys included.
        let is_replaced = stored.is_empty() && sets_keys;
        let is_dropped = |key: &str| {
            (stored.contains_key(key) || hides_few_keys(context))
                && !ignores(&["metadata", field, key])
        };
        let lost = live_keys(live, field).keys().filter(|key| {
            !is_configured(step, field, key)
                && *key != NAME_LABEL
                && !OpenShift::injects_annotation(key)
                && (is_replaced || is_dropped(key))
        });
        removed.extend(lost.map(|key| format!("{noun} {key}")));
    }

    let lists = [
        ("secret", "secret", &live.secrets),
        ("image_pull_secret", "image pull secret", &live.image_pull_secrets),
    ];
    for (block, noun, names) in lists.into_iter().filter(|(block, ..)| !ignores(&[block])) {
        let kept = listed_names(step, block);
        let lost = names.iter().filter(|name| {
            *name != token
                && !OpenShift::injects_secret(&live.metadata.name, name)
                && !kept.contains(&name.as_str())
        });
        removed.extend(lost.map(|name| format!("{noun} {name}")));
    }

    let after = &step.change.after;
    // A Secret with no `data` in the configuration keeps what it has.
    if step.change.unknown["data"] != Value::Bool(true) {
        let lost = live.data.keys().chain(live.binary_data.keys()).filter(|key| {
            ["data", "binary_data"]
                .iter()
                .all(|map| after[map].get(key).is_none() && !ignores(&[map, key]))
        });
        removed.extend(lost.map(|key| format!("data key {key}")));
    }
    removed
}

fn is_configured(step: &Step, field: &str, key: &str) -> bool {
    planned_metadata(step)[field].get(key).is_some()
        || metadata_in(&step.change.unknown)[field][key] == true
}

/// Providers 2.3.0 and 2.3.1 hide only a fixed list of keys, so any key may be at risk.
fn hides_few_keys(context: Context<'_>) -> bool {
    context.version.is_some_and(|it| (it.major, it.minor) == (2, 3) && it.patch < 2)
}

fn live_keys<'a>(live: &'a Live, field: &str) -> &'a BTreeMap<String, String> {
    if field == "labels" { &live.metadata.labels } else { &live.metadata.annotations }
}

/// The provider's own filter, which grew exceptions over time.
pub(super) fn is_internal(context: Context<'_>, key: &str) -> bool {
    match key.split('/').next().unwrap_or(key) {
        "app.kubernetes.io" => context.is_below(2, 3),
        "service.beta.kubernetes.io" => context.is_below(2, 10),
        prefix => {
            prefix.ends_with("kubernetes.io")
                || key.contains("deprecated.daemonset.template.generation")
        }
    }
}
