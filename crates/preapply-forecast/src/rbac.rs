//! What a role says that its holder may do, which tells what a controller is for.

use std::collections::BTreeSet;

use k8s_openapi::api::rbac::v1::{PolicyRule, RoleRef, Subject};
use preapply_core::ObjectId;
use serde_json::Value;

use crate::read::{each, given, read};

/// Whether `role` allows writes to `plural` in `group`. With `by_name`, a wildcard group does not count.
pub fn grants_writes(role: &Value, group: &str, plural: &str, by_name: bool) -> bool {
    writing_rules(role).any(|rule| {
        each(&rule.api_groups).any(|it| it == group || (!by_name && it == "*"))
            && each(&rule.resources).any(|it| it == "*" || it.split('/').next() == Some(plural))
    })
}

/// The plural and the group of each kind whose status or finalizers `role` lets its holder write.
pub fn reconciled_kinds(role: &Value) -> BTreeSet<(String, String)> {
    let mut found = BTreeSet::new();
    for rule in writing_rules(role) {
        let parts = each(&rule.resources).filter_map(|it| it.split_once('/'));
        for (plural, _) in parts.filter(|(_, part)| ["finalizers", "status"].contains(part)) {
            found.extend(each(&rule.api_groups).map(|group| (plural.into(), group.clone())));
        }
    }
    found
}

/// The role that `binding`, of either kind, gives to the `account` in `namespace`.
pub fn role_for(binding: &Value, namespace: &str, account: &str) -> Option<ObjectId> {
    let subjects: Vec<Subject> = read(&binding["subjects"])?;
    let role: RoleRef = read(&binding["roleRef"])?;
    let is_it = |it: &Subject| {
        (&*it.kind, &*it.name) == ("ServiceAccount", account)
            && given(&it.namespace).is_none_or(|it| it == namespace)
    };
    let home = (role.kind == "Role").then_some(namespace);
    let id = ObjectId::new("rbac.authorization.k8s.io/v1", &role.kind, home, &role.name);
    subjects.iter().any(is_it).then_some(id)
}

fn writing_rules(role: &Value) -> impl Iterator<Item = PolicyRule> {
    let writes = |verb: &String| ["*", "create", "patch", "update"].contains(&&**verb);
    let rules = read::<Vec<PolicyRule>>(&role["rules"]).into_iter().flatten();
    rules.filter(move |rule| rule.verbs.iter().any(writes))
}
