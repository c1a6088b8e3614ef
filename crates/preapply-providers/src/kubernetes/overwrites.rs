//! Which of an object's present values an update would replace. Only paths leave this file.

use preapply_core::unstable::{ResourceChange, is_marked};
use serde_json::Value;

use super::types::{ResourceType, Role};

/// What the server or the provider keeps up, and no configuration sets.
const BOOKKEEPING: [&str; 7] = [
    "id",
    "status",
    "timeouts",
    "metadata.generation",
    "metadata.resource_version",
    "metadata.self_link",
    "metadata.uid",
];

/// The maps whose lost keys are named from the live object, where hidden ones show too.
const KEYED: [&str; 4] = ["metadata.labels", "metadata.annotations", "data", "binary_data"];

/// The paths, such as `spec.replicas`, of the values that `change` changes or clears.
pub(super) fn overwritten(resource_type: ResourceType, change: &ResourceChange) -> Vec<String> {
    let mut paths = Vec::new();
    if resource_type.role() == Role::Manifest {
        // Server-side apply touches only the fields that the manifest has.
        let side = Side {
            before: &change.before["object"],
            after: &change.after["manifest"],
            unknown: &change.unknown["manifest"],
        };
        side.compare("", false, &mut paths);
    } else {
        let side = Side { before: &change.before, after: &change.after, unknown: &change.unknown };
        side.compare("", true, &mut paths);
    }
    // A write-only value cannot be compared, and is sent for its revision's sake.
    let named = paths.into_iter().map(|path| path.trim_end_matches("_revision").to_owned());
    named.filter(|path| !path.starts_with("wait_")).collect()
}

/// One attribute before and after.
#[derive(Clone, Copy)]
struct Side<'a> {
    before: &'a Value,
    after: &'a Value,
    unknown: &'a Value,
}

impl Side<'_> {
    /// With `clears`, an attribute that `after` leaves unset is lost.
    fn compare(self, path: &str, clears: bool, paths: &mut Vec<String>) {
        let is_same = self.before == self.after && !is_marked(self.unknown);
        if is_same
            || is_unset(self.before)
            || (is_zero(self.before) && is_zero(self.after))
            || BOOKKEEPING.contains(&path)
        {
            return;
        }
        match (self.before, self.after) {
            (Value::Object(before), Value::Object(after)) => {
                // At the top, an attribute that a plan leaves out is computed.
                let may_be_lost = !path.is_empty() && !KEYED.contains(&path);
                for key in before.keys().filter(|key| {
                    may_be_lost || after.contains_key(*key) || self.unknown[*key] == true
                }) {
                    let within =
                        if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
                    self.at(key).compare(&within, clears, paths);
                }
            }
            (Value::Array(before), Value::Array(after))
                if before.len() == after.len() && before[0].is_object() =>
            {
                for index in 0..before.len() {
                    let within =
                        if before.len() == 1 { path.into() } else { format!("{path}[{index}]") };
                    self.at(index).compare(&within, clears, paths);
                }
            }
            (_, after) => {
                let is_cleared = is_unset(after) && *self.unknown != true;
                let is_named_elsewhere = matches!(path, "secret" | "image_pull_secret")
                    || (is_cleared && KEYED.contains(&path));
                if !is_named_elsewhere && (clears || !after.is_null() || *self.unknown == true) {
                    paths.push(path.into());
                }
            }
        }
    }

    fn at(self, key: impl serde_json::value::Index + Copy) -> Self {
        Self { before: &self.before[key], after: &self.after[key], unknown: &self.unknown[key] }
    }
}

fn is_unset(value: &Value) -> bool {
    value.is_null()
        || *value == ""
        || value.as_array().is_some_and(Vec::is_empty)
        || value.as_object().is_some_and(serde_json::Map::is_empty)
}

/// The provider reads an unset field as its type's zero.
fn is_zero(value: &Value) -> bool {
    is_unset(value) || *value == false || *value == 0
}
