//! What a role says that its holder may do, which tells what a controller is for.

use k8s_openapi::api::rbac::v1::PolicyRule;
use serde_json::Value;

use crate::read::{each, read};

/// Whether `role` allows writes to `plural` in `group`. With `by_name`, a wildcard group does not count.
pub fn grants_writes(role: &Value, group: &str, plural: &str, by_name: bool) -> bool {
    each(&read::<Vec<PolicyRule>>(&role["rules"])).any(|rule| {
        rule.verbs.iter().any(|it| ["*", "create", "patch", "update"].contains(&&**it))
            && each(&rule.api_groups).any(|it| it == group || (!by_name && it == "*"))
            && each(&rule.resources).any(|it| it == "*" || it.split('/').next() == Some(plural))
    })
}
