//! What a role says that its holder may do, which tells what a controller is for.

use preapply_core::unstable::{items, text};
use serde_json::Value;

/// Whether `role` allows writes to `plural` in `group`. With `by_name`, a wildcard group does not count.
pub fn grants_writes(role: &Value, group: &str, plural: &str, by_name: bool) -> bool {
    let lists = |list: &Value, wanted: &str| items(list).any(|it| it == wanted);
    items(&role["rules"]).any(|rule| {
        ["*", "create", "patch", "update"].iter().any(|verb| lists(&rule["verbs"], verb))
            && (lists(&rule["apiGroups"], group) || (!by_name && lists(&rule["apiGroups"], "*")))
            && items(&rule["resources"])
                .filter_map(text)
                .any(|it| it == "*" || it.split('/').next() == Some(plural))
    })
}
