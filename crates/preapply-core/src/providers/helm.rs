//! hashicorp/helm. A resource holds a release, and through it every object that Helm has marked.

use std::time::Duration;

use regex::Regex;
use serde_json::{Value, json};

use super::{Holding, Subject, text};
use crate::model::{Action, Address, Config, Field, Live, ObjectId, Revision, is_marked};

pub(super) const RELEASE: &str = "helm_release";
const NAME_MARK: &str = "meta.helm.sh/release-name";
const NAMESPACE_MARK: &str = "meta.helm.sh/release-namespace";
const MANAGER_MARK: &str = "app.kubernetes.io/managed-by";
const DEFAULT_TIMEOUT: u64 = 300;
/// Provider 3 sends write-only values only when this grows.
const WRITE_ONLY_REVISION: &str = "set_wo_revision";
/// A refresh fills these with the live values, or with what was rendered from them.
const REVEALING: [&str; 4] = ["manifest", "metadata", "resources", "values"];

/// The release that `live` belongs to. No plan lists a release's objects; Helm marks them.
pub(crate) fn release_of(live: &Live) -> Option<ObjectId> {
    let annotation = |key| live.metadata.annotations.get(key);
    Some(ObjectId::release(annotation(NAMESPACE_MARK)?, annotation(NAME_MARK)?))
}

/// The labels and annotations by which Helm knows an object of `release`.
pub fn ownership_marks(release: &ObjectId) -> Value {
    json!({
        "labels": {MANAGER_MARK: "Helm"},
        "annotations": {NAME_MARK: release.name, NAMESPACE_MARK: release.namespace},
    })
}

/// The release that `id` names for the resource at `address`, as `terraform import` reads it.
pub fn release_with_id(address: &Address, id: &str) -> Option<ObjectId> {
    let (namespace, name) = id.split_once('/').unwrap_or(("default", id));
    let is_valid = [namespace, name].iter().all(|part| !part.is_empty() && !part.contains('/'));
    (is_valid && address.resource_type() == RELEASE && !address.is_data())
        .then(|| ObjectId::release(namespace, name))
}

pub(super) fn subject(attributes: &Value, unknown: &Value) -> Option<Subject> {
    let name = text(&attributes["name"]).filter(|_| unknown["namespace"] != true)?;
    let namespace = text(&attributes["namespace"]).unwrap_or("default");
    Some(Subject::whole(ObjectId::release(namespace, name)))
}

/// Whether the entry is as an install left it that failed. A release that was tainted on purpose
/// is deployed, or has been upgraded since.
pub(super) fn is_failed_install(attributes: &Value) -> bool {
    let is_first = *super::child(&attributes["metadata"], "revision") == 1
        || attributes["replace"] == true
        || attributes["upgrade_install"] == true;
    is_first && matches!(text(&attributes["status"]), Some("failed" | "pending-install"))
}

/// Turns off all that waits, deletes, or writes outside the cluster.
pub(super) fn make_harmless(attributes: &mut Value) {
    let off = ["atomic", "cleanup_on_fail", "dependency_update", "recreate_pods"];
    for flag in off.into_iter().chain(["wait", "wait_for_jobs"]) {
        attributes[flag] = false.into();
    }
    attributes["disable_webhooks"] = true.into();
    attributes["max_history"] = 0.into();
    // Only Helm's check of ownership shows which objects would pass to the release.
    attributes["take_ownership"] = false.into();
}

/// Whether the manifest of `revision` may list `object`. It errs towards yes.
pub(crate) fn may_list(revision: &Revision, object: &ObjectId) -> bool {
    let says = |key: &str, value: &str| {
        let pattern = format!(r#"{key}["']?\s*:\s*["']?{}(["'\s,}}]|$)"#, regex::escape(value));
        let pattern = Regex::new(&pattern).ok();
        move |document: &str| pattern.as_ref().is_none_or(|it| it.is_match(document))
    };
    let (has_kind, has_name) = (says("kind", &object.kind), says("name", &object.name));
    revision.manifest.split("\n---\n").any(|document| has_kind(document) && has_name(document))
}

impl Holding<'_> {
    /// The longer of the stored and the planned `timeout`, unless the planned one is not known yet.
    pub(crate) fn release_timeout(&self) -> Option<Duration> {
        let planned = self.step.after["timeout"].as_u64().unwrap_or(DEFAULT_TIMEOUT);
        let seconds = planned.max(self.step.before["timeout"].as_u64().unwrap_or_default());
        (self.step.unknown["timeout"] != true).then(|| Duration::from_secs(seconds))
    }

    /// Whether the provider's create is told to go on over a release that ends in `latest`.
    pub(crate) fn installs_over(&self, latest: &Revision) -> bool {
        let is_set = |flag| self.step.after[flag] == true || self.step.unknown[flag] == true;
        let is_spent = latest.is_pending() || matches!(&*latest.status, "failed" | "uninstalled");
        (is_set("replace") && is_spent) || (is_set("upgrade_install") && !latest.is_uninstalled())
    }

    /// The attributes of an entry from which the next plan is an upgrade that sends every value.
    /// The provider never compares with the live ones, so the entry must differ from the plan.
    pub(crate) fn adopted_release(&self, config: &Config) -> Value {
        let is_minded = |name| !config.ignores(self.address, &[name]);
        let mut attributes = self.step.after.clone();
        attributes["id"] = json!(self.object.name);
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
    pub(crate) fn secret_attributes(&self) -> Vec<String> {
        let Some(marks) = self.step.after_sensitive.as_object() else {
            return ["metadata", "values"].map(Into::into).into();
        };
        let has = |name: &&str| self.step.unknown[name] == true || !self.step.after[name].is_null();
        let marked = marks.iter().filter(|(_, mark)| is_marked(mark)).map(|(name, _)| &**name);
        let always = ["metadata", "values"].into_iter().chain(REVEALING.into_iter().filter(has));
        let names: std::collections::BTreeSet<&str> = always.chain(marked).collect();
        names.into_iter().map(Into::into).collect()
    }

    /// Whether provider 3 will upgrade, and then be refused by Terraform for changing `metadata`.
    pub(crate) fn changes_only_status(&self) -> bool {
        self.step.action == Action::Update
            && self.step.before["status"] != self.step.after["status"]
            && self.step.after["metadata"].is_object()
            && !is_marked(&self.step.unknown["metadata"])
    }

    /// An edit that means nothing, but makes provider 3 expect new `metadata`: a list that is
    /// unset becomes empty. It goes into the undo record, so it must not touch a value.
    pub(crate) fn difference(&self, config: &Config) -> Option<Vec<Field>> {
        let at = |name: &str| vec!["attributes".to_owned(), name.to_owned()];
        let unset = ["set_list", "set_sensitive", "set", "values"].into_iter().find(|name| {
            self.step.after[name].is_null() && !config.ignores(self.address, &[name])
        })?;
        let mut fields = vec![(at(unset), Some(json!([])))];
        if self.step.after[WRITE_ONLY_REVISION].is_number() {
            fields.push((at(WRITE_ONLY_REVISION), Some(Value::Null)));
        }
        Some(fields)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_manifest_lists_an_object_by_kind_and_whole_name_in_one_document() {
        let manifest = "---\nkind: ConfigMap\nmetadata: {name: app}\n---\n\
                        {\"kind\": \"Secret\", \"metadata\": {\"name\": \"app-tls\"}}";
        let revision = Revision { manifest: manifest.into(), ..Revision::default() };
        for (kind, name, expected) in [
            ("ConfigMap", "app", true),
            ("Secret", "app-tls", true),
            ("Secret", "app", false),
            ("Config", "app", false),
        ] {
            let object = ObjectId::new("v1", kind, Some("a"), name);
            assert_eq!(may_list(&revision, &object), expected, "{object}");
        }
    }
}
