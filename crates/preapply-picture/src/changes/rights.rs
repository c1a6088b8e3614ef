//! The rights that a role or a binding newly grants.

use std::collections::{BTreeMap, BTreeSet};

use preapply_core::unstable::{items, listing, short_listing, text};
use preapply_core::{Highlight, Topic};
use serde_json::Value;

use super::versions::Versions;

/// How many resources, and how many sets of verbs, are named for one role.
const NAMED: usize = 4;
const WRITES: &[&str] = &["create", "patch", "update"];
/// Rights by which their holder can get others: the words, a group, its resources and verbs.
const PRIVILEGES: [(&str, &str, &[&str], &[&str]); 7] = [
    ("read Secrets", "", &["secrets"], &["get", "list", "watch"]),
    ("write Secrets", "", &["secrets"], WRITES),
    ("run pods", "", &["pods", "pods/exec"], &["create"]),
    ("act as others", "", &["users", "groups", "serviceaccounts"], &["impersonate"]),
    ("make tokens", "", &["serviceaccounts/token"], &["create"]),
    (
        "grant any right",
        "rbac.authorization.k8s.io",
        &["roles", "clusterroles"],
        &["bind", "escalate"],
    ),
    (
        "change webhooks",
        "admissionregistration.k8s.io",
        &["mutatingwebhookconfigurations", "validatingwebhookconfigurations"],
        WRITES,
    ),
];

/// One verb on one resource or URL.
struct Grant<'v> {
    group: &'v str,
    resource: &'v str,
    verb: &'v str,
    /// The objects to which it is limited, if it is.
    names: Vec<&'v str>,
}

pub(super) fn highlights(object: &Versions<'_>) -> Vec<Highlight> {
    if object.is("Role") || object.is("ClusterRole") {
        of_role(object)
    } else if object.is("RoleBinding") || object.is("ClusterRoleBinding") {
        of_binding(object)
    } else {
        Vec::new()
    }
}

fn of_role(object: &Versions<'_>) -> Vec<Highlight> {
    let (held, mut granted) = (grants(object.present()), grants(object.new));
    granted.retain(|new| !held.iter().any(|it| it.covers(new)));
    let mut verbs = BTreeMap::<_, BTreeSet<_>>::new();
    for grant in &granted {
        let some = if grant.names.is_empty() { "" } else { "certain " };
        let resource = format!("{some}{}", (object.show)(grant.resource));
        // A wildcard says nothing without its group.
        let group = (grant.resource == "*" && !grant.group.is_empty())
            .then(|| format!(".{}", (object.show)(grant.group)));
        let is_plain = !PRIVILEGES.iter().any(|it| grant.is(it));
        let key = resource + &group.unwrap_or_default();
        verbs.entry(key).or_default().insert(((object.show)(grant.verb), is_plain));
    }
    let mut resources = BTreeMap::<_, Vec<_>>::new();
    for (resource, verbs) in verbs {
        let is_plain = verbs.iter().all(|(_, is_plain)| *is_plain);
        let verbs = BTreeSet::from_iter(verbs.into_iter().map(|(verb, _)| verb));
        resources.entry((is_plain, Vec::from_iter(verbs).join("/"))).or_default().push(resource);
    }
    let each = resources
        .iter()
        .map(|((_, verbs), all)| format!("{verbs} on {}", short_listing(all, NAMED)));
    let more = resources.values().skip(NAMED).map(Vec::len).sum::<usize>();
    let more = (more > 0).then(|| format!("rights on {more} more"));
    let all = Vec::from_iter(each.take(NAMED).chain(more)).join(", ");

    let is_total = |it: &Grant<'_>| [it.group, it.resource, it.verb] == ["*"; 3];
    let reached = PRIVILEGES.iter().filter(|privilege| granted.iter().any(|it| it.is(privilege)));
    let privileges = match granted.iter().any(is_total) {
        true => vec!["do anything"],
        false => reached.map(|(words, ..)| *words).collect(),
    };
    let rights = (!all.is_empty()).then(|| Highlight::new(Topic::Rights, format!("grants {all}")));
    rights
        .into_iter()
        .chain(privileges.into_iter().map(|it| Highlight::new(Topic::Privilege, it)))
        .collect()
}

/// A new binding of the release's own role to an account says no more than that role does.
fn of_binding(object: &Versions<'_>) -> Vec<Highlight> {
    let (present, role) = (object.present(), &object.new["roleRef"]);
    let show = |value| (object.show)(text(value).unwrap_or_default());
    let is_own = text(&role["name"]).is_some_and(object.has_role);
    let is_bound = |subject: &Value| {
        let is_same =
            |it: &Value| ["kind", "name", "namespace"].iter().all(|key| it[key] == subject[key]);
        present["roleRef"]["name"] == role["name"] && items(&present["subjects"]).any(is_same)
    };
    let is_plain = |it: &Value| is_own && present.is_null() && it["kind"] == "ServiceAccount";
    let added = items(&object.new["subjects"]).filter(|it| !is_bound(it) && !is_plain(it));
    let subjects = listing(added.map(|it| format!("{} {}", show(&it["kind"]), show(&it["name"]))));
    if subjects.is_empty() {
        return Vec::new();
    }
    let name = show(&role["name"]);
    let rights = Highlight::new(Topic::Rights, format!("grants the role {name} to {subjects}"));
    let foreign = (!is_own).then(|| Highlight::new(Topic::Privilege, format!("act as {name}")));
    [rights].into_iter().chain(foreign).collect()
}

fn grants(role: &Value) -> Vec<Grant<'_>> {
    let mut all = Vec::new();
    for rule in items(&role["rules"]) {
        let list = |key: &str| Vec::from_iter(items(&rule[key]).filter_map(Value::as_str));
        let resources = list("apiGroups")
            .into_iter()
            .flat_map(|group| list("resources").into_iter().map(move |resource| (group, resource)));
        let urls = list("nonResourceURLs").into_iter().map(|url| ("", url));
        for (group, resource) in resources.chain(urls) {
            let grant = |verb| Grant { group, resource, verb, names: list("resourceNames") };
            all.extend(list("verbs").into_iter().map(grant));
        }
    }
    all
}

impl Grant<'_> {
    fn covers(&self, other: &Grant<'_>) -> bool {
        let parts =
            [(self.group, other.group), (self.resource, other.resource), (self.verb, other.verb)];
        let has_names =
            !other.names.is_empty() && other.names.iter().all(|it| self.names.contains(it));
        parts.iter().all(|(own, other)| own == other || *own == "*")
            && (self.names.is_empty() || has_names)
    }

    fn is(&self, (_, group, resources, verbs): &(&str, &str, &[&str], &[&str])) -> bool {
        let covers =
            |resource, verb| self.covers(&Grant { group, resource, verb, names: Vec::new() });
        resources.iter().any(|resource| verbs.iter().any(|verb| covers(resource, verb)))
    }
}
