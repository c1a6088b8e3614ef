//! hashicorp/helm. A resource holds a release, and through it every object in its manifest.

mod charts;
mod entries;
mod inputs;
mod secrets;
mod waits;

use std::sync::Arc;
use std::time::Duration;

use preapply_core::ObjectId;
use preapply_core::unstable::{
    Config, Environment, Field, FieldPath, OnExisting, Origin, ProviderName, ProviderRef,
    ResourceChange, Settings, Side, Step, Stored, Subject, Taint, Variant, items, text,
};
use preapply_helm::unstable::{Driver, ReleaseOptions, anchored_paths};
use semver::Version;
use serde_json::{Map, Value, json};

use crate::block::{Block, FILE_ARGUMENTS, Insecure, nested};
use crate::parts::{Adopts, Connects, DryRuns, Releases, Resends};
use crate::provider::Provider;
use crate::types::{
    Adoption, BlockArguments, Caveat, Comparison, Context, EntryContent, Found, Method,
    ProbeRequest, RawEntry, is_below,
};
use crate::waits::Wait;

pub use entries::{changes_only_status, meaningless_edit};

/// Its name.
pub const HELM: ProviderName = ProviderName("helm");

const DRIVER: &str = "helm_driver";
/// The arguments of its block that say where charts come from, and where records go.
const SETTINGS: &[&str] = &[
    DRIVER,
    "plugins_path",
    "registries",
    "registry",
    "registry_config_path",
    "repository_cache",
    "repository_config_path",
];

/// Helm sends a few requests for each object, mostly one after the other.
const UNTHROTTLED: u32 = 100_000;

pub(crate) struct Helm;

impl Provider for Helm {
    fn name(&self) -> ProviderName {
        HELM
    }

    fn newest_major(&self) -> u64 {
        3
    }

    fn has_type(&self, resource_type: &str) -> bool {
        resource_type == "helm_release"
    }

    fn subject(&self, _: &str, attributes: &Value, unknown: &Value) -> Subject {
        let awaits_namespace = unknown["namespace"] == true;
        let upgrades = attributes["upgrade_install"] == true || unknown["upgrade_install"] == true;
        Subject {
            name: text(&attributes["name"]).map(Into::into),
            namespace: (!awaits_namespace)
                .then(|| text(&attributes["namespace"]).unwrap_or("default").into()),
            awaits_namespace,
            on_existing: if upgrades { OnExisting::Overwrites } else { OnExisting::Fails },
            ..Subject::of(&ObjectId::release("", ""))
        }
    }

    fn comparison(&self) -> Comparison {
        Comparison {
            identity: &[
                "/namespace",
                "/name",
                "/metadata/0/first_deployed",
                "/metadata/first_deployed",
            ],
            renewed: &["id", "metadata"],
            refreshed: Some(&["status", "version"]),
            is_adoptable: true,
        }
    }

    fn name_paths(&self) -> &'static [&'static [&'static str]] {
        &[&["name"], &["namespace"]]
    }

    fn read_entry(&self, stored: Stored, entry: &RawEntry<'_>) -> serde_json::Result<Stored> {
        let attributes = entry.attributes()?;
        let object = self.subject("", &attributes, &Value::Null).object();
        let has_failed = entries::is_failed_install(&attributes);
        let taint = stored.taint.map(|taint| if has_failed { Taint::FailedCreate } else { taint });
        Ok(Stored { object, taint, ..stored })
    }

    fn secrets(&self, step: &Step, side: Side) -> Vec<Value> {
        secrets::all(step, side)
    }

    fn unsent_input(&self, step: &Step, config: &Config) -> Option<Caveat> {
        inputs::unsent(step, config)
    }

    fn wait(&self, step: &Step, object: &Value, _: Context<'_>) -> Option<Wait> {
        waits::after_write(step, object)
    }

    fn delete_wait(&self, step: &Step, context: Context<'_>) -> Option<Duration> {
        waits::after_delete(step, context)
    }

    fn adopts(&self) -> Option<&dyn Adopts> {
        Some(self)
    }

    fn resends(&self) -> Option<&dyn Resends> {
        Some(self)
    }

    fn releases(&self) -> Option<&dyn Releases> {
        Some(self)
    }
}

impl Connects for Helm {
    fn settings(
        &self,
        _: &ProviderRef,
        arguments: &Map<String, Value>,
        version: Option<&Version>,
        environment: &Environment,
    ) -> Settings {
        let empty = Map::new();
        let block =
            Block { arguments: nested(arguments, "kubernetes").unwrap_or(&empty), environment };
        let files = if is_below(version, 3, 0) {
            block.files()
        } else {
            let both = block.path(&["KUBE_CONFIG_PATH"], None).into_iter().chain(block.paths());
            let merged = both.reduce(|(one, origin), (more, _)| ([one, more].concat(), origin));
            block.paths_from_variable().or(merged)
        };
        block.settings(files, Insecure::MeansHttps)
    }

    fn block_arguments(&self) -> BlockArguments {
        BlockArguments {
            settings: SETTINGS,
            files: FILE_ARGUMENTS,
            nested: &["exec", "kubernetes", "registry"],
            connection: Some("kubernetes"),
        }
    }

    fn probe(&self, version: Option<&Version>, chart: &str) -> ProbeRequest {
        ProbeRequest {
            start: if is_below(version, 3, 0) { "kubernetes {" } else { "kubernetes = {" },
            end: "}",
            data_type: "helm_template",
            data_arguments: format!("name = \"probe\"\nchart = {chart}\nvalidate = true"),
            withheld: &["KUBE_CONFIG_PATHS"],
        }
    }
}

impl DryRuns for Helm {
    /// The provider fetches charts as in the apply, so it gets those parts of the user's block.
    fn gate_block(
        &self,
        url: &str,
        arguments: &Map<String, Value>,
        version: Option<&Version>,
    ) -> Value {
        let mut block = if is_below(version, 3, 0) {
            json!({"kubernetes": [{"host": url, "exec": []}], "burst_limit": UNTHROTTLED})
        } else {
            json!({"kubernetes": {"host": url}, "burst_limit": UNTHROTTLED, "qps": UNTHROTTLED})
        };
        let kept = arguments.iter().filter(|(name, _)| SETTINGS.contains(&name.as_str()));
        kept.for_each(|(name, value)| block[name] = value.clone());
        block
    }

    fn method(&self, _: &str) -> Option<Method> {
        Some(Method::Chart)
    }

    fn trial_attributes(&self, step: &Step, _: Option<&str>) -> Value {
        let mut attributes = step.change.after.clone();
        make_harmless(&mut attributes);
        attributes
    }
}

impl Adopts for Helm {
    fn import_id(&self, _: &str, release: &ObjectId) -> Option<String> {
        Some(release.path())
    }

    fn object_with_id(&self, _: &str, id: &str) -> Option<ObjectId> {
        let (namespace, name) = id.split_once('/').unwrap_or(("default", id));
        let is_valid = [namespace, name].iter().all(|part| !part.is_empty() && !part.contains('/'));
        is_valid.then(|| ObjectId::release(namespace, name))
    }

    fn adoption(&self, step: &Step, _: Found<'_>, context: Context<'_>) -> Option<Adoption> {
        let entry = EntryContent {
            origin: Origin::Planned { sensitive: entries::secret_attributes(step) },
            schema_version: step.change.schema_version,
            attributes: entries::adopted_release(step, context.config),
        };
        Some(Adoption { entry, removals: Vec::new(), overwrites: Vec::new(), replacement: None })
    }
}

impl Resends for Helm {
    fn resend(&self, step: &Step, config: &Config) -> Result<Vec<Field>, String> {
        entries::resend(step, config)
    }
}

impl Releases for Helm {
    fn options(&self, step: &Step) -> ReleaseOptions {
        let ResourceChange { before, after, unknown, .. } = &*step.change;
        let is_set = |flag| after[flag] == true || unknown[flag] == true;
        let seconds = after["timeout"]
            .as_u64()
            .unwrap_or(waits::DEFAULT_TIMEOUT)
            .max(before["timeout"].as_u64().unwrap_or_default());
        ReleaseOptions {
            takes_ownership_on_install: is_set("take_ownership"),
            // A create that finds the release, and upgrades it, does not pass the flag on.
            takes_ownership_on_upgrade: is_set("take_ownership") && !step.change.action.creates(),
            replaces: is_set("replace"),
            upgrades_or_installs: is_set("upgrade_install"),
            is_atomic: is_set("atomic"),
            prunes_history: after["max_history"] != 0,
            reuses_values: after["reuse_values"] == true,
            updates_dependencies: step.change.after["dependency_update"] == true,
            skips_crds: is_set("skip_crds"),
            forces_update: after["force_update"] == true,
            local_chart: entries::local_chart(if after.is_null() { before } else { after }),
            shadowing_folder: charts::shadowing_folder(&step.change),
            keeps_old_values: inputs::keeps_old_values(&step.change),
            runs_hooks: if after.is_null() { before } else { after }["disable_webhooks"] != true,
            timeout: (unknown["timeout"] != true).then(|| Duration::from_secs(seconds)),
        }
    }

    fn chart_arguments(&self, step: &Step) -> String {
        charts::arguments(step)
    }

    fn anchored_values(&self, step: &Step) -> Vec<FieldPath> {
        items(&step.change.after["values"]).filter_map(text).flat_map(anchored_paths).collect()
    }

    fn given_values(&self, step: &Step) -> String {
        ["values", "set", "set_list"].map(|name| step.change.after[name].to_string()).concat()
    }

    fn storage_driver(
        &self,
        arguments: &Map<String, Value>,
        environment: &Environment,
    ) -> Option<Driver> {
        let named = arguments.get(DRIVER).and_then(Value::as_str);
        Driver::named(named.or_else(|| environment.get("HELM_DRIVER")).unwrap_or_default())
    }

    fn with_write_only(&self, step: &Step, config: &Config, value: &str) -> Option<Step> {
        inputs::with_write_only(step, config, value)
    }

    fn fetching_arguments(&self) -> &'static [&'static str] {
        &["chart", "repository", "repository_password", "repository_username", "version"]
    }

    fn sends_write_only(&self, step: &Step) -> bool {
        inputs::sends_write_only(step)
    }

    /// For each object Helm parses the server's schema anew, only to learn that the server can
    /// validate fields itself, and then validates nothing.
    fn without_idle_checks(
        &self,
        step: &Step,
        version: Option<&Version>,
        kubernetes: &Version,
    ) -> Option<Step> {
        let mut change = (kubernetes.minor >= 27 && !is_below(version, 2, 12))
            .then(|| ResourceChange::clone(&step.change))?;
        change.after["disable_openapi_validation"] = true.into();
        Some(Step { change: change.into(), ..step.clone() })
    }

    fn for_rendering(
        &self,
        step: &Step,
        config: &Config,
        variant: &Variant,
        chart: Option<&str>,
    ) -> Step {
        let mut step = match variant {
            Variant::Configured => inputs::as_upgrade(step),
            Variant::Definitions => charts::as_first_install(step),
            Variant::With(values) => inputs::with_values(step, values),
            Variant::MadeUp { side, kept } => secrets::made_up(step, config, *side, kept),
        };
        if let Some(folder) = chart {
            let after = &mut Arc::make_mut(&mut step.change).after;
            (after["chart"], after["repository"], after["verify"]) =
                (folder.into(), Value::Null, false.into());
        }
        step
    }

    fn secret_inputs(&self, step: &Step, side: Side) -> Vec<Value> {
        secrets::inputs(step, side)
    }

    fn may_be_shaped_by_a_secret(&self, step: &Step, side: Side) -> bool {
        secrets::may_shape(step, side)
    }

    fn merged_values(&self, step: &Step, config: &Config) -> Option<Value> {
        inputs::merged_values(step, config)
    }

    fn blanked_input(&self, step: &Step, config: &Config) -> Option<Caveat> {
        inputs::blanked(step, config)
    }

    fn hook_wait(&self, step: &Step) -> Wait {
        waits::for_hook(step)
    }
}

/// Turns off all that waits, deletes, or writes outside the cluster.
fn make_harmless(attributes: &mut Value) {
    let off = ["atomic", "cleanup_on_fail", "dependency_update", "recreate_pods"];
    for flag in off.into_iter().chain(["wait", "wait_for_jobs"]) {
        attributes[flag] = false.into();
    }
    attributes["disable_webhooks"] = true.into();
    attributes["max_history"] = 0.into();
    // Only Helm's check of ownership shows which objects would pass to the release.
    attributes["take_ownership"] = false.into();
}
