//! Which labels and annotations the provider sees, and what an apply would take off an object.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{World, openshift};
use crate::model::{Cluster, Live, is_marked};
use crate::providers::{Change, Role};

/// The label that the API server puts back on every namespace.
const NAME_LABEL: &str = "kubernetes.io/metadata.name";

/// The labels or annotations that a refresh would store. A hidden key must stay out of state,
/// or the apply deletes it; a configured one must go in, or the apply resends the whole map.
pub(crate) fn stored_keys(
    world: &World<'_>,
    cluster: &Cluster,
    change: &Change,
    live: &Live,
    field: &str,
) -> BTreeMap<String, String> {
    let ignored =
        if field == "labels" { &cluster.ignored.labels } else { &cluster.ignored.annotations };
    let is_stored = |key: &str| {
        is_configured(change, field, key)
            || !(is_internal(world, key) || ignored.iter().any(|pattern| pattern.is_match(key)))
    };
    let stored = live_keys(live, field).iter().filter(|(key, _)| is_stored(key));
    stored.map(|(key, value)| (key.clone(), value.clone())).collect()
}

/// What the first apply after an adoption would remove from `live`, such as "label team".
pub(crate) fn removals(
    world: &World<'_>,
    cluster: &Cluster,
    change: &Change,
    live: &Live,
    token: &str,
) -> Vec<String> {
    if change.role() == Role::Manifest {
        // Server-side apply leaves other managers' fields alone.
        return Vec::new();
    }
    let ignores = |path: &[&str]| world.config.ignores(&change.address, path);
    let mut removed = Vec::new();

    for (field, noun) in [("labels", "label"), ("annotations", "annotation")] {
        if ignores(&["metadata", field]) {
            continue;
        }
        let stored = stored_keys(world, cluster, change, live, field);
        let sets_keys = change.metadata()[field].as_object().is_some_and(|keys| !keys.is_empty())
            || is_marked(&change.resource_type.metadata(&change.step.unknown)[field]);
        // With nothing stored, the provider replaces the whole map, hidden and ignored keys included.
        let is_replaced = stored.is_empty() && sets_keys;
        let is_dropped = |key: &str| {
            (stored.contains_key(key) || hides_few_keys(world))
                && !ignores(&["metadata", field, key])
        };
        let lost = live_keys(live, field).keys().filter(|key| {
            !is_configured(change, field, key)
                && *key != NAME_LABEL
                && !openshift::injects_annotation(key)
                && (is_replaced || is_dropped(key))
        });
        removed.extend(lost.map(|key| format!("{noun} {key}")));
    }

    let lists = [
        ("secret", "secret", &live.secrets),
        ("image_pull_secret", "image pull secret", &live.image_pull_secrets),
    ];
    for (block, noun, names) in lists.into_iter().filter(|(block, ..)| !ignores(&[block])) {
        let kept = change.listed(block);
        let lost = names.iter().filter(|name| {
            *name != token
                && !openshift::injects_secret(&live.metadata.name, name)
                && !kept.contains(&name.as_str())
        });
        removed.extend(lost.map(|name| format!("{noun} {name}")));
    }

    let after = &change.step.after;
    // A Secret with no `data` in the configuration keeps what it has.
    if change.step.unknown["data"] != Value::Bool(true) {
        let lost = live.data.keys().chain(live.binary_data.keys()).filter(|key| {
            ["data", "binary_data"]
                .iter()
                .all(|map| after[map].get(key).is_none() && !ignores(&[map, key]))
        });
        removed.extend(lost.map(|key| format!("data key {key}")));
    }
    removed
}

fn is_configured(change: &Change, field: &str, key: &str) -> bool {
    change.metadata()[field].get(key).is_some()
        || change.resource_type.metadata(&change.step.unknown)[field][key] == true
}

/// Providers 2.3.0 and 2.3.1 hide only a fixed list of keys, so any key may be at risk.
fn hides_few_keys(world: &World<'_>) -> bool {
    let version = world.kubernetes_provider();
    (version.major, version.minor) == (2, 3) && version.patch < 2
}

fn live_keys<'a>(live: &'a Live, field: &str) -> &'a BTreeMap<String, String> {
    if field == "labels" { &live.metadata.labels } else { &live.metadata.annotations }
}

/// The provider's own filter, which grew exceptions over time.
fn is_internal(world: &World<'_>, key: &str) -> bool {
    match key.split('/').next().unwrap_or(key) {
        "app.kubernetes.io" => world.provider_below(2, 3),
        "service.beta.kubernetes.io" => world.provider_below(2, 10),
        prefix => {
            prefix.ends_with("kubernetes.io")
                || key.contains("deprecated.daemonset.template.generation")
        }
    }
}
