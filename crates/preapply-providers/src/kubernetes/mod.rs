//! hashicorp/kubernetes.

mod additions;
mod connection;
mod entries;
mod new_entries;
mod overwrites;
mod subjects;
mod trials;
mod types;
mod visibility;
mod waits;

use std::time::Duration;

use preapply_core::ObjectId;
use preapply_core::unstable::{
    Config, Environment, Field, FieldPath, Ignored, OnExisting, ProviderName, ProviderRef, Segment,
    Settings, Side, Step, Stored, Subject, fields, hcl_string, items,
};
use semver::Version;
use serde_json::{Map, Value, json};

use crate::block::FILE_ARGUMENTS;
use crate::parts::{Accounts, Adopts, Connects, Converts, DryRuns, Fields, Shortcuts};
use crate::provider::Provider;
use crate::types::{
    AccountSite, Adoption, BlockArguments, Caveat, Comparison, Context, Conversion, EntryContent,
    Found, Guide, Method, ProbeRequest, Progress, RawEntry, is_below,
};
use crate::waits::Wait;
use types::{PREFIX, Role};

pub use subjects::{listed_names, planned_metadata};
pub use types::{AUTOMOUNT, ResourceType};

/// Its name.
pub const KUBERNETES: ProviderName = ProviderName("kubernetes");

pub(crate) struct Kubernetes;

impl Provider for Kubernetes {
    fn name(&self) -> ProviderName {
        KUBERNETES
    }

    fn newest_major(&self) -> u64 {
        3
    }

    fn has_type(&self, resource_type: &str) -> bool {
        resource_type.starts_with(PREFIX)
    }

    fn subject(&self, resource_type: &str, attributes: &Value, unknown: &Value) -> Subject {
        subjects::subject(resource_type, attributes, unknown)
    }

    fn comparison(&self) -> Comparison {
        Comparison {
            identity: &[
                "/kind",
                "/metadata/0/namespace",
                "/metadata/0/name",
                "/metadata/0/uid",
                "/object/kind",
                "/object/metadata/namespace",
                "/object/metadata/name",
                "/object/metadata/uid",
            ],
            is_adoptable: true,
            ..Comparison::default()
        }
    }

    fn name_paths(&self) -> &'static [&'static [&'static str]] {
        &[
            &["metadata", "name"],
            &["metadata", "namespace"],
            &["manifest", "metadata", "name"],
            &["manifest", "metadata", "namespace"],
        ]
    }

    fn content(&self, step: &Step, config: &Config) -> Value {
        subjects::content(step, config)
    }

    fn read_entry(&self, stored: Stored, entry: &RawEntry<'_>) -> serde_json::Result<Stored> {
        entries::read_entry(stored, entry)
    }

    fn secrets(&self, step: &Step, side: Side) -> Vec<Value> {
        trials::secrets(step, side)
    }

    fn unsent_input(&self, step: &Step, config: &Config) -> Option<Caveat> {
        let (block, change) = (config.resource(&step.address)?, &step.change);
        let is_unsent = |name: &&str| {
            let revision = format!("{name}_revision");
            block.arguments.contains(*name)
                && change.unknown[&revision] != true
                && change.after[&revision].as_u64().unwrap_or_default() == 0
        };
        ["data_wo", "binary_data_wo"].into_iter().find(is_unsent).map(|name| Caveat {
            what: format!("Its {name} is never sent, because {name}_revision is not set."),
            help: format!("Add `{name}_revision = 1`."),
        })
    }

    fn applies_server_side(&self, step: &Step) -> bool {
        trials::is_manifest(step)
    }

    fn force_argument(&self, step: &Step) -> Option<&'static str> {
        Some(if trials::is_manifest(step) {
            "field_manager { force_conflicts = true }"
        } else {
            "force = true"
        })
    }

    fn wait(&self, step: &Step, object: &Value, context: Context<'_>) -> Option<Wait> {
        waits::after_write(step, object, context)
    }

    fn delete_wait(&self, step: &Step, _: Context<'_>) -> Option<Duration> {
        waits::after_delete(step)
    }

    fn adopts(&self) -> Option<&dyn Adopts> {
        Some(self)
    }

    fn converts(&self) -> Option<&dyn Converts> {
        Some(self)
    }

    fn accounts(&self) -> Option<&dyn Accounts> {
        Some(self)
    }

    fn fields(&self) -> Option<&dyn Fields> {
        Some(self)
    }

    fn shortcuts(&self) -> Option<&dyn Shortcuts> {
        Some(self)
    }
}

impl Connects for Kubernetes {
    fn settings(
        &self,
        block: &ProviderRef,
        arguments: &Map<String, Value>,
        version: Option<&Version>,
        environment: &Environment,
    ) -> Settings {
        let read =
            if block.is_second { connection::manifest_settings } else { connection::settings };
        read(arguments, version, environment)
    }

    fn block_arguments(&self) -> BlockArguments {
        BlockArguments {
            settings: &["ignore_annotations", "ignore_labels"],
            files: FILE_ARGUMENTS,
            nested: &["exec"],
            connection: None,
        }
    }

    fn probe(&self, version: Option<&Version>, _: &str) -> ProbeRequest {
        ProbeRequest {
            start: if is_below(version, 2, 0) { "load_config_file = true" } else { "" },
            data_type: "kubernetes_secret",
            data_arguments: "metadata {\nname = \"probe\"\n}".into(),
            ..ProbeRequest::default()
        }
    }

    /// On 2.x a `KUBE_*` variable beats the block for manifests, and the block wins for all else.
    fn has_second_connection(&self, resource_type: &str, version: Option<&Version>) -> bool {
        version.is_some_and(|it| it.major == 2)
            && ResourceType::parse(resource_type).is_some_and(|it| it.role() == Role::Manifest)
    }
}

impl DryRuns for Kubernetes {
    fn gate_block(&self, url: &str, _: &Map<String, Value>, _: Option<&Version>) -> Value {
        json!({"host": url, "load_config_file": false})
    }

    fn method(&self, resource_type: &str) -> Option<Method> {
        match ResourceType::parse(resource_type).map(ResourceType::role) {
            Some(Role::Manifest) => Some(Method::PlanAndApply { result: trials::RESULT }),
            _ => ResourceType::is_known(resource_type).then_some(Method::FirstWrite),
        }
    }

    fn trial_attributes(&self, step: &Step, namespace: Option<&str>) -> Value {
        trials::attributes(step, namespace)
    }

    fn trial_unknowns(&self, step: &Step) -> Value {
        trials::unknowns(step)
    }
}

impl Adopts for Kubernetes {
    fn import_id(&self, resource_type: &str, object: &ObjectId) -> Option<String> {
        Some(ResourceType::parse(resource_type)?.import_id(object))
    }

    fn object_with_id(&self, resource_type: &str, id: &str) -> Option<ObjectId> {
        ResourceType::parse(resource_type)?.object_with_id(id)
    }

    fn adoption(&self, step: &Step, found: Found<'_>, context: Context<'_>) -> Option<Adoption> {
        new_entries::adoption(type_of(step)?, step, found, context)
    }
}

impl Converts for Kubernetes {
    fn reading(
        &self,
        resource_type: &str,
        object: &ObjectId,
        guide: Guide<'_>,
    ) -> Option<EntryContent> {
        Some(new_entries::reading(ResourceType::parse(resource_type)?, object, guide))
    }

    fn twins(&self, resource_type: &str) -> Vec<String> {
        ResourceType::parse(resource_type).into_iter().flat_map(ResourceType::twins).collect()
    }

    fn conversion(&self, from: &str, to: &str) -> Option<Conversion> {
        let is_shared = ResourceType::parse(from)?.shares_implementation(ResourceType::parse(to)?);
        Some(if is_shared { Conversion::Rename } else { Conversion::Reread })
    }

    fn is_removed_in(&self, resource_type: &str, kubernetes: &Version) -> bool {
        ResourceType::parse(resource_type).is_some_and(|it| it.is_removed_in(kubernetes))
    }

    fn least_version(&self, entry: &Stored) -> Option<&'static str> {
        if entry.has_identity {
            Some("2.38.0")
        } else {
            (entry.schema_version == 1).then_some("2.0.0")
        }
    }
}

impl Accounts for Kubernetes {
    fn creation(&self, step: &Step) -> Result<(EntryContent, Value), String> {
        new_entries::creation(type_of(step).ok_or("it holds no whole object")?, step)
    }

    fn record(&self, progress: Progress<'_>) -> Vec<Field> {
        entries::record(progress)
    }

    fn waits_for_default_account(&self, step: &Step) -> bool {
        step.subject.on_existing == OnExisting::TakesOver
            || step.change.after["wait_for_default_service_account"] == true
    }

    fn account_site(&self, resource_type: &str) -> Option<AccountSite> {
        Some(AccountSite {
            path: ResourceType::parse(resource_type)?.automount_path()?,
            automount: AUTOMOUNT,
            account: "service_account_name",
        })
    }

    fn token_attribute(&self) -> Option<&'static str> {
        Some(entries::TOKEN)
    }
}

impl Fields for Kubernetes {
    fn overwritten(&self, step: &Step) -> Vec<String> {
        type_of(step).map(|it| overwrites::overwritten(it, &step.change)).unwrap_or_default()
    }

    fn removed_keys(&self, step: &Step) -> Vec<FieldPath> {
        let [before, after] = [&step.change.before, &step.change.after].map(subjects::metadata_in);
        let removed = ["annotations", "labels"].into_iter().flat_map(|map| {
            let lost = fields(&before[map]).filter(move |(key, _)| after[map][key].is_null());
            lost.map(move |(key, _)| FieldPath::of(&["metadata", map, key]))
        });
        removed.filter(|_| !trials::is_manifest(step)).collect()
    }

    fn unplanned(
        &self,
        step: &Step,
        stored: &Value,
        ignored: &Ignored,
        context: Context<'_>,
    ) -> Vec<(FieldPath, String)> {
        let is_typed = type_of(step).is_some_and(|it| it.role() != Role::Manifest);
        if is_typed { additions::unplanned(step, stored, ignored, context) } else { Vec::new() }
    }

    fn ignore_changes_for(&self, step: &Step, field: &FieldPath) -> Option<String> {
        match field.segments() {
            _ if trials::is_manifest(step) || step.subject.is_patch => None,
            [_, Segment::Key(map), Segment::Key(key)] if field.is_under(&["metadata"]) => {
                Some(format!("metadata[0].{map}[{}]", hcl_string(key)))
            }
            [_, Segment::Key(key)] if field.is_under(&["data"]) => {
                Some(format!("data[{}]", hcl_string(key)))
            }
            _ => field.is_under(&["spec", "replicas"]).then(|| "spec[0].replicas".into()),
        }
    }

    fn ignored_keys(&self, arguments: &Map<String, Value>) -> Ignored {
        let patterns = |name| -> Vec<_> {
            arguments
                .get(name)
                .into_iter()
                .flat_map(items)
                .filter_map(|it| Some(it.as_str()?.to_owned()))
                .collect()
        };
        Ignored::new(&patterns("ignore_annotations"), &patterns("ignore_labels"))
    }
}

impl Shortcuts for Kubernetes {
    fn with_any_namespace(&self, step: &Step) -> Option<Step> {
        trials::with_any_namespace(step)
    }

    fn as_written(&self, step: &Step, namespace: Option<&str>) -> Option<(String, Value)> {
        trials::as_written(step, namespace)
    }

    fn is_kept_in(&self, step: &Step, stored: &Value) -> bool {
        trials::is_kept_in(step, stored)
    }
}

fn type_of(step: &Step) -> Option<ResourceType> {
    ResourceType::parse(step.address.resource_type())
}
