//! All that the rest of preapply may ask of a provider.

use std::time::Duration;

use preapply_core::ObjectId;
use preapply_core::unstable::{
    Config, Environment, Field, FieldPath, Ignored, ProviderName, ProviderRef, Redaction, Settings,
    Step, Stored, Subject, is_marked, text,
};
use preapply_helm::unstable::{Driver, ReleaseOptions};
use semver::Version;
use serde_json::{Map, Value};

use crate::attributes::child;
use crate::types::{
    AccountSite, Adoption, BlockArguments, Caveat, Comparison, Context, Conversion, EntryContent,
    Found, Guide, Method, ProbeRequest, Progress, RawEntry,
};
use crate::waits::Wait;

/// A Terraform provider whose resources end up as objects in a cluster.
///
/// The methods without a default are enough for every rule about holders and refusals. Each
/// default says that the provider has no such feature.
pub trait Provider: Sync {
    /// The last part of its source address.
    fn name(&self) -> ProviderName;

    // Its steps

    /// Whether this is one of its resource or data types.
    fn has_type(&self, resource_type: &str) -> bool;

    /// What one set of `attributes` is about. `unknown` marks those that are not known yet. With
    /// no attributes, it is what the type alone says.
    fn subject(&self, resource_type: &str, attributes: &Value, unknown: &Value) -> Subject;

    /// How two plans of one of its resources are compared.
    fn comparison(&self) -> Comparison;

    /// Where the attributes have an object's name and namespace.
    fn name_paths(&self) -> &'static [&'static [&'static str]];

    /// The object after the step in Kubernetes' own shape, as far as the plan tells.
    fn content(&self, _step: &Step, _config: &Config) -> Value {
        Value::Null
    }

    /// How the step of a release runs Helm.
    fn release_options(&self, _step: &Step) -> ReleaseOptions {
        ReleaseOptions::default()
    }

    /// All the values that the configuration gives that release, as one text.
    fn given_values(&self, _step: &Step) -> String {
        String::new()
    }

    // Its entries

    /// Adds to `stored` what only this provider's attributes say.
    fn read_entry(&self, stored: Stored, entry: &RawEntry<'_>) -> serde_json::Result<Stored> {
        let subject =
            self.subject(stored.address.resource_type(), &entry.attributes()?, &Value::Null);
        Ok(Stored { object: subject.object(), uid: subject.uid, ..stored })
    }

    /// The id that `terraform import` takes for `object`.
    fn import_id(&self, _resource_type: &str, _object: &ObjectId) -> Option<String> {
        None
    }

    /// The object that such an id names, if preapply can adopt it.
    fn object_with_id(&self, _resource_type: &str, _id: &str) -> Option<ObjectId> {
        None
    }

    /// The entry for an object that `step` would create, and that was `found` there.
    fn adoption(&self, _step: &Step, _found: Found<'_>, _context: Context<'_>) -> Option<Adoption> {
        None
    }

    /// The paths of the live values that the update `step` changes or clears.
    fn overwritten(&self, _step: &Step) -> Vec<String> {
        Vec::new()
    }

    /// An entry that the provider has yet to read `object` into.
    fn reading(
        &self,
        _resource_type: &str,
        _object: &ObjectId,
        _guide: Guide<'_>,
    ) -> Option<EntryContent> {
        None
    }

    /// The entry to record before the object of `step` is created ahead, and that object. Else it
    /// says what stands in the way.
    fn creation(&self, _step: &Step) -> Result<(EntryContent, Value), String> {
        Err("it is a manifest".into())
    }

    /// The fields of an entry that record `progress`. None of them is secret.
    fn record(&self, _progress: Progress<'_>) -> Vec<Field> {
        Vec::new()
    }

    /// The fields that let an entry follow `step` to another API version, with no replacement.
    fn version_change(&self, _step: &Step) -> Option<Vec<Field>> {
        None
    }

    /// The other types that can hold the same object, the newest last.
    fn twins(&self, _resource_type: &str) -> Vec<String> {
        Vec::new()
    }

    /// How an entry of one of its types becomes one of another.
    fn conversion(&self, _from: &str, _to: &str) -> Option<Conversion> {
        None
    }

    /// Whether this version of Kubernetes no longer serves the API that the type writes.
    fn is_removed_in(&self, _resource_type: &str, _kubernetes: &Version) -> bool {
        false
    }

    /// The oldest release of the provider that can read `entry`, if the entry shows that.
    fn least_version(&self, _entry: &Stored) -> Option<&'static str> {
        None
    }

    // Its connection

    /// What `version` of it makes of its block's `arguments`. `None` is a current one.
    fn settings(
        &self,
        block: &ProviderRef,
        arguments: &Map<String, Value>,
        version: Option<&Version>,
        environment: &Environment,
    ) -> Settings;

    /// What the arguments of its block are for.
    fn block_arguments(&self) -> BlockArguments;

    /// How to have Terraform evaluate its block. `chart` is the HCL string of a folder with an empty chart.
    fn probe(&self, version: Option<&Version>, chart: &str) -> ProbeRequest;

    /// Whether resources of this type connect by rules of their own, and so maybe to another cluster.
    fn has_second_connection(&self, _resource_type: &str, _version: Option<&Version>) -> bool {
        false
    }

    /// The labels and annotations that its block tells it to overlook.
    fn ignored_keys(&self, _arguments: &Map<String, Value>) -> Ignored {
        Ignored::default()
    }

    /// Where it keeps the records of releases, unless that is outside the cluster.
    fn storage_driver(
        &self,
        _arguments: &Map<String, Value>,
        _environment: &Environment,
    ) -> Option<Driver> {
        None
    }

    // Its dry run

    /// The block that leads to `url` and to no other server. `arguments` are the user's own.
    fn gate_block(
        &self,
        url: &str,
        arguments: &Map<String, Value>,
        version: Option<&Version>,
    ) -> Value;

    /// How to drive it through a write of this type; `None` if no dry run covers that.
    fn method(&self, resource_type: &str) -> Option<Method>;

    /// The planned attributes with no wait in them, and in `namespace` if that is given.
    fn trial_attributes(&self, step: &Step, namespace: Option<&str>) -> Value;

    /// What the plan marks as unknown, less what the provider works out itself.
    fn trial_unknowns(&self, step: &Step) -> Value {
        step.change.unknown.clone()
    }

    /// A create whose namespace is not known yet, as if it were.
    fn with_any_namespace(&self, _step: &Step) -> Option<Step> {
        None
    }

    /// The field manager and the body of a create, if the provider sends just what the user wrote.
    fn as_written(&self, _step: &Step, _namespace: Option<&str>) -> Option<(String, Value)> {
        None
    }

    /// Whether `stored`, the server's answer to that, is all that the plan promises.
    fn is_kept_in(&self, _step: &Step, _stored: &Value) -> bool {
        false
    }

    /// Adds the values of `step` that no message about it may show.
    fn add_secrets(&self, step: &Step, redaction: &mut Redaction) {
        redaction.add_marked_in(&step.change);
    }

    /// Adds those of them that the plan does not print either. A name that a finding reads from the
    /// object is hidden only for these.
    fn add_hidden_inputs(&self, step: &Step, redaction: &mut Redaction) {
        redaction.add_marked_in(&step.change);
    }

    /// The argument that makes `step` take fields from other managers.
    fn force_argument(&self, _step: &Step) -> Option<&'static str> {
        None
    }

    /// The step with `stand_in` for each input that is not known yet, if those are all single values.
    fn with_stand_in(&self, _step: &Step, _config: &Config, _stand_in: &str) -> Option<Step> {
        None
    }

    /// Whether it sends the write-only values of `step`, if there are any.
    fn sends_write_only(&self, _step: &Step) -> bool {
        true
    }

    /// The step without the checks that take long, and that this provider and cluster never fail.
    fn without_idle_checks(
        &self,
        _step: &Step,
        _version: Option<&Version>,
        _kubernetes: &Version,
    ) -> Option<Step> {
        None
    }

    /// A write of the release of `step` that renders its chart, with other `values` if those are given.
    fn for_rendering(&self, step: &Step, _values: Option<&str>) -> Step {
        step.clone()
    }

    // What its plan does not show

    /// The values that the configuration gives a release, as nearly as is cheap to work out. `None`
    /// if they cannot be known, or the configuration leaves them to others.
    fn merged_values(&self, _step: &Step, _config: &Config) -> Option<Value> {
        None
    }

    /// Whether something sensitive or write-only goes into the step, or went into the last one.
    fn has_secret_input(&self, step: &Step) -> bool {
        is_marked(&step.change.before_sensitive) || is_marked(&step.change.after_sensitive)
    }

    /// What is configured and never sent.
    fn unsent_input(&self, _step: &Step, _config: &Config) -> Option<Caveat> {
        None
    }

    /// The values that the write would blank, because it does not send them again.
    fn blanked_input(&self, _step: &Step, _config: &Config) -> Option<Caveat> {
        None
    }

    /// The object that its entry says was sent, if a write that fails can leave such an entry.
    fn believed_sent(&self, _step: &Step) -> Option<Value> {
        None
    }

    /// The edit of an entry that makes the next apply send it again, and change nothing else. Else
    /// it says what must be done first. No field of it holds a secret.
    fn resend(&self, _step: &Step, _config: &Config) -> Result<Vec<Field>, String> {
        Err("Change the resource, so that the apply sends it again.".into())
    }

    /// The field managers that the configuration has named for the writes of `step`.
    fn field_managers<'s>(&self, step: &'s Step) -> Vec<&'s str> {
        let named = [&step.change.before, &step.change.after].map(|it| &it["field_manager"]);
        named.into_iter().filter_map(|it| text(it).or(text(child(it, "name")))).collect()
    }

    /// The labels and annotations that the plan takes off the object of `step`.
    fn removed_keys(&self, _step: &Step) -> Vec<FieldPath> {
        Vec::new()
    }

    /// What to put in `ignore_changes` so that the apply leaves `field` alone.
    fn ignore_changes_for(&self, _step: &Step, _field: &FieldPath) -> Option<String> {
        None
    }

    // Its waits

    /// What it waits for once `step` has written `object`, which is of a built-in kind.
    fn wait(&self, _step: &Step, _object: &Value, _context: Context<'_>) -> Option<Wait> {
        None
    }

    /// How it waits for the hooks of the release of `step`.
    fn hook_wait(&self, _step: &Step) -> Option<Wait> {
        None
    }

    /// How long it waits for the object that `step` deletes to be gone.
    fn delete_wait(&self, _step: &Step, _context: Context<'_>) -> Option<Duration> {
        None
    }

    /// Whether `step` waits for its namespace's default account.
    fn waits_for_default_account(&self, _step: &Step) -> bool {
        false
    }

    // Its configuration

    /// Where a block of this type says which account is used, and whether its token is mounted.
    fn account_site(&self, _resource_type: &str) -> Option<AccountSite> {
        None
    }

    /// The attribute that names an account's token.
    fn token_attribute(&self) -> Option<&'static str> {
        None
    }
}
