//! Compares the changes that a report lists with those that the apply has made.

use std::collections::BTreeSet;

use preapply_tests::{items, text};
use serde_json::Value;

use super::settle::NUDGE;
use super::situation::{Situation, is_hook};
use super::snapshot::View;

/// Keys whose values the server, a controller or a client keeps for itself.
const BOOKKEEPING: [&str; 9] = [
    "creationTimestamp",
    "deployment.kubernetes.io/revision",
    "deprecated.daemonset.template.generation",
    "generation",
    "kubectl.kubernetes.io/last-applied-configuration",
    "managedFields",
    "resourceVersion",
    "status",
    NUDGE,
];

/// How the `listed` changes of a finished apply differ from the real ones.
pub(super) fn differences(
    situation: &Situation,
    listed: &[&Value],
    views: [View; 2],
) -> Vec<String> {
    let declared = situation.declared().filter(|it| !is_hook(it));
    let compare = |id: (String, String)| {
        let is_it = |it: &&&Value| it["object"]["kind"] == id.0 && it["object"]["name"] == id.1;
        let listed = listed.iter().find(is_it).map_or(&Value::Null, |it| *it);
        let [old, new] = views.map(|it| it.get(&id));
        let mut fields = BTreeSet::new();
        let action = match (old, new.filter(|it| it["metadata"]["deletionTimestamp"].is_null())) {
            (None, None) => "",
            (None, Some(_)) => "create",
            (Some(_), None) => "delete",
            (Some(old), Some(new)) if old["metadata"]["uid"] != new["metadata"]["uid"] => "replace",
            (Some(old), Some(new)) => {
                compare(old, new, "", &mut fields);
                // Terraform also calls it an update if only an argument of its own changes.
                if fields.is_empty() && listed["action"] != "update" { "" } else { "update" }
            }
        };
        let problem = match text(&listed["action"]) {
            said if said != action => {
                format!("listed as {said:?}, but it was {action:?} {fields:?}")
            }
            "update" => {
                wrong_fields(listed, &fields).or_else(|| wrong_restart(listed, new?, views))?
            }
            _ => return None,
        };
        Some(format!("{} {}: {problem}", id.0, id.1))
    };
    BTreeSet::from_iter(declared.map(|it| situation.identify(it)))
        .into_iter()
        .filter_map(compare)
        .collect()
}

/// Adds the paths at which `old` and `new` differ, without the items of lists.
fn compare(old: &Value, new: &Value, path: &str, found: &mut BTreeSet<String>) {
    match (old, new) {
        _ if old == new => {}
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            old.iter().zip(new).for_each(|(old, new)| compare(old, new, path, found));
        }
        (Value::Object(_) | Value::Null, Value::Object(_) | Value::Null) => {
            let keys = [old, new].into_iter().filter_map(Value::as_object).flat_map(|it| it.keys());
            for key in keys.filter(|it| !BOOKKEEPING.contains(&it.as_str())) {
                compare(&old[key], &new[key], &format!("{path}{key}."), found);
            }
        }
        _ => drop(found.insert(path.into())),
    }
}

fn wrong_fields(listed: &Value, real: &BTreeSet<String>) -> Option<String> {
    let said = BTreeSet::from_iter(items(&listed["fields"]).map(|it| without_items(text(it))));
    let uncovered = |some: &BTreeSet<String>, others: &BTreeSet<String>| {
        let overlap = |a: &String, b: &String| a.starts_with(&**b) || b.starts_with(&**a);
        Vec::from_iter(some.iter().filter(|a| !others.iter().any(|b| overlap(a, b))).cloned())
    };
    let (missing, invented) = (uncovered(real, &said), uncovered(&said, real));
    (!missing.is_empty() || !invented.is_empty())
        .then(|| format!("not listed {missing:?}, listed and unchanged {invented:?}"))
}

/// A listed path in the form of [`compare`]. It ends where a key is hidden.
fn without_items(path: &str) -> String {
    let (shown, _) = path.split_once("[\"(sensitive value)").unwrap_or((path, ""));
    let parts =
        shown.split(['[', ']']).enumerate().filter_map(|(position, part)| match position % 2 {
            0 => Some(part.trim_start_matches('.')),
            _ => part.strip_prefix('"')?.strip_suffix('"'),
        });
    parts.filter(|it| !it.is_empty()).map(|it| format!("{it}.")).collect()
}

fn wrong_restart(listed: &Value, workload: &Value, views: [View; 2]) -> Option<String> {
    let app = workload["spec"]["selector"]["matchLabels"]["app"].as_str()?;
    let [old, new] = views.map(|view| {
        let own = view.all("Pod").filter(|it| it["metadata"]["labels"]["app"] == app);
        BTreeSet::from_iter(own.map(|it| text(&it["metadata"]["uid"])))
    });
    let restarted = old.intersection(&new).count() < old.len().min(new.len());
    (!old.is_empty() && !new.is_empty() && listed["restarts_pods"] != restarted)
        .then(|| format!("restarts_pods should be {restarted}"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_listed_field_must_lead_to_a_real_change_and_cover_each() {
        let object = |image: &str, team: &str| json!({"metadata": {"generation": image, "labels": {"a.b/team": team}}, "spec": {"containers": [{"image": image}]}});
        let mut real = BTreeSet::new();
        compare(&object("a", "x"), &object("b", "y"), "", &mut real);
        let wrong = |fields: &[&str]| wrong_fields(&json!({"fields": fields}), &real);
        let (image, label) = ("spec.containers[web].image", "metadata.labels[\"a.b/team\"]");
        assert_eq!(wrong(&[image, label]), None);
        assert_eq!(wrong(&["spec", "metadata.labels[\"(sensitive value)\"]"]), None);
        assert!(wrong(&[image]).unwrap().contains("not listed [\"metadata.labels.a.b/team.\"]"));
        assert!(wrong(&[image, label, "spec.replicas"]).unwrap().ends_with("[\"spec.replicas.\"]"));
    }
}
