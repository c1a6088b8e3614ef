//! What each provider's resources stand for: the only place that knows a type's name, or where
//! in its attributes an object's name is.

mod claims;
mod helm;
mod holdings;
mod kubectl;
mod kubernetes;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;

pub use claims::Claims;
pub(crate) use claims::{Claim, Verb};
pub(crate) use helm::{may_list, release_of};
pub use helm::{ownership_marks, release_with_id};
pub use holdings::Holding;
pub(crate) use kubernetes::{AUTOMOUNT, Rollout, mounts_claim, seed};
pub use kubernetes::{
    Change, Changes, MANIFEST_RESULT, ResourceType, Role, Style, Write, plural, provider_arguments,
};

use crate::model::{
    Address, ObjectId, Plan, Provider, ProviderRef, SensitiveNames, Step, Stored, StoredState,
};

/// What one set of a resource's attributes, planned or refreshed, is about.
struct Subject {
    object: ObjectId,
    /// Whether the resource only writes some fields of it.
    is_patched: bool,
    /// Whether destroying the resource leaves the object.
    is_kept: bool,
    /// The uid that the provider's refresh found.
    uid: Option<String>,
}

/// The parts of a state entry that are the same for every provider.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry<'a> {
    status: Option<String>,
    deposed: Option<String>,
    schema_version: u64,
    #[serde(borrow)]
    attributes: Option<&'a RawValue>,
    attributes_flat: serde_json::Map<String, Value>,
    identity: Option<serde_json::Map<String, Value>>,
    sensitive_attributes: Value,
}

/// The provider that has `resource_type`, if it is one that preapply knows.
pub fn provider_of(resource_type: &str) -> Option<Provider> {
    match resource_type {
        helm::RELEASE => Some(Provider::Helm),
        kubectl::MANIFEST => Some(Provider::Kubectl),
        other => ResourceType::is_known(other).then_some(Provider::Kubernetes),
    }
}

/// Whether applying `block` can change a cluster in ways that no plan shows.
pub(crate) fn may_do_anything(block: &Address) -> bool {
    const HARMLESS: [&str; 6] = ["local", "null", "random", "terraform", "time", "tls"];
    let name = block.resource_type();
    let is_harmless = name.split_once('_').is_some_and(|(owner, _)| HARMLESS.contains(&owner));
    !block.is_data() && !is_harmless && provider_of(name) != Some(Provider::Kubernetes)
}

/// Whether Kubernetes itself defines the kind of `object`, or once did.
pub(crate) fn is_built_in(object: &ObjectId) -> bool {
    const GROUPS: [&str; 13] = [
        "admissionregistration",
        "apiextensions",
        "apiregistration",
        "certificates",
        "coordination",
        "discovery",
        "events",
        "flowcontrol.apiserver",
        "networking",
        "node",
        "rbac.authorization",
        "scheduling",
        "storage",
    ];
    let group = object.group();
    !group.contains('.') || group.strip_suffix(".k8s.io").is_some_and(|it| GROUPS.contains(&it))
}

/// What the rules use of the entry `json`, if the resource at `address` holds an object.
pub fn read_entry(
    address: Address,
    provider: ProviderRef,
    json: &str,
) -> serde_json::Result<Option<Stored>> {
    let Some(owner) = provider_of(address.resource_type()).filter(|_| !address.is_data()) else {
        return Ok(None);
    };
    let entry: Entry<'_> = serde_json::from_str(json)?;
    let stored = Stored {
        deposed: entry.deposed.is_some(),
        schema_version: entry.schema_version,
        has_identity: entry.identity.is_some(),
        tainted: entry.status.as_deref() == Some("tainted"),
        ..Stored::new(address, ProviderRef { provider: owner, ..provider })
    };
    match owner {
        Provider::Kubernetes => kubernetes::read_entry(stored, &entry),
        Provider::Helm | Provider::Kubectl => {
            let attributes = entry.attributes()?;
            let found = subjects(&stored.address, &attributes, &Value::Null).pop();
            let is_failed_install = owner == Provider::Helm && helm::is_failed_install(&attributes);
            let (object, uid) = found.map(|subject| (subject.object, subject.uid)).unzip();
            Ok(Some(Stored { object, uid: uid.flatten(), is_failed_install, ..stored }))
        }
    }
}

/// The names and namespaces that `plan` or `state` marks as sensitive.
pub fn sensitive_names(plan: &Plan, state: &StoredState) -> SensitiveNames {
    let mut names = Vec::new();
    for (address, step) in plan.steps() {
        for (values, marks) in
            [(&step.before, &step.before_sensitive), (&step.after, &step.after_sensitive)]
        {
            for path in name_paths(address) {
                // A mark on a block or a map covers all within it.
                let mark = path.iter().try_fold(marks, |marks, step| {
                    if *marks == true { None } else { Some(child(marks, step)) }
                });
                let value = path.iter().fold(values, |value, step| child(value, step));
                names.extend(value.as_str().filter(|_| mark.is_none_or(|mark| *mark == true)));
            }
        }
    }
    // A plan that fails may have no step for an entry.
    let marked = state.all().filter(|entry| entry.has_sensitive_name && !plan.has(&entry.address));
    for object in marked.filter_map(Stored::object) {
        names.extend(object.namespace.as_deref().into_iter().chain([object.name.as_str()]));
    }
    // Every cluster has it, and half of what the rules say is about it.
    names.into_iter().filter(|name| *name != "default").map(str::to_owned).collect()
}

/// Whether the resource at `address` writes the data of a ConfigMap or Secret that is not its own.
pub(crate) fn patches_data(address: &Address) -> bool {
    matches!(address.resource_type(), "kubernetes_config_map_v1_data" | "kubernetes_secret_v1_data")
}

/// The objects that the resource at `address` will be about, as far as they are known.
pub(crate) fn objects_of(address: &Address, step: &Step) -> Vec<ObjectId> {
    subjects(address, &step.after, &step.unknown).into_iter().map(|it| it.object).collect()
}

/// `unknown` marks what `attributes` lacks because it is not known yet.
fn subjects(address: &Address, attributes: &Value, unknown: &Value) -> Vec<Subject> {
    match provider_of(address.resource_type()).filter(|_| !address.is_data()) {
        Some(Provider::Kubernetes) => {
            Vec::from_iter(kubernetes::subject(address.resource_type(), attributes, unknown))
        }
        Some(Provider::Helm) => Vec::from_iter(helm::subject(attributes, unknown)),
        Some(Provider::Kubectl) => kubectl::subjects(attributes),
        None => Vec::new(),
    }
}

fn name_paths(address: &Address) -> &'static [&'static [&'static str]] {
    match provider_of(address.resource_type()) {
        Some(Provider::Kubernetes) => kubernetes::NAME_PATHS,
        Some(Provider::Helm | Provider::Kubectl) => &[&["name"], &["namespace"]],
        None => &[],
    }
}

/// A field of an object, or of the one block in a list.
fn child<'a>(value: &'a Value, name: &str) -> &'a Value {
    match value.get(0) {
        Some(all @ Value::Bool(true)) => all,
        block => &block.unwrap_or(value)[name],
    }
}

fn text(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

impl Subject {
    fn whole(object: ObjectId) -> Self {
        Self { object, is_patched: false, is_kept: false, uid: None }
    }
}

impl Entry<'_> {
    fn attributes<T: DeserializeOwned + Default>(&self) -> serde_json::Result<T> {
        self.attributes.map_or_else(|| Ok(T::default()), |json| serde_json::from_str(json.get()))
    }
}
