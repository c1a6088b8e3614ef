//! The parts of a provider. Each has the first two, and may have any of the others.

use preapply_core::ObjectId;
use preapply_core::unstable::{
    Config, Environment, Field, FieldPath, Ignored, ProviderRef, Settings, Side, Step, Stored,
    Variant,
};
use preapply_helm::unstable::{Driver, ReleaseOptions};
use semver::Version;
use serde_json::{Map, Value};

use crate::types::{
    AccountSite, Adoption, BlockArguments, Caveat, Context, Conversion, EntryContent, Found, Guide,
    Method, ProbeRequest, Progress,
};
use crate::waits::Wait;

/// How a provider block finds its cluster.
pub trait Connects {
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
}

/// How to drive a provider behind the gate.
pub trait DryRuns {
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
}

/// A provider whose objects can be put into state.
pub trait Adopts {
    /// The id that `terraform import` takes for `object`.
    fn import_id(&self, resource_type: &str, object: &ObjectId) -> Option<String>;

    /// The object that such an id names, if preapply can adopt it.
    fn object_with_id(&self, resource_type: &str, id: &str) -> Option<ObjectId>;

    /// The entry for an object that `step` would create, and that was `found` there.
    fn adoption(&self, step: &Step, found: Found<'_>, context: Context<'_>) -> Option<Adoption>;
}

/// A provider whose plan does not compare with the cluster, and whose entries can be edited so that it writes again.
pub trait Resends {
    /// The edit of an entry that makes the next apply send it again, and change nothing else. Else
    /// it says what must be done first. No field of it holds a secret.
    fn resend(&self, step: &Step, config: &Config) -> Result<Vec<Field>, String>;

    /// The object that its entry says was sent, if a write that fails can leave such an entry.
    fn believed_sent(&self, _step: &Step) -> Option<Value> {
        None
    }

    /// The fields that let an entry follow `step` to another API version, with no replacement.
    fn version_change(&self, _step: &Step) -> Option<Vec<Field>> {
        None
    }
}

/// A provider that runs Helm.
pub trait Releases: Sync {
    /// How `step` runs Helm.
    fn options(&self, step: &Step) -> ReleaseOptions;

    /// The chart of `step` as arguments of the `helm` command, without credentials.
    fn chart_arguments(&self, step: &Step) -> String;

    /// Where its values files define the YAML anchors that they use.
    fn anchored_values(&self, step: &Step) -> Vec<FieldPath>;

    /// All the values that the configuration gives that release, as one text.
    fn given_values(&self, step: &Step) -> String;

    /// Where it keeps the records of releases, unless that is outside the cluster.
    fn storage_driver(
        &self,
        arguments: &Map<String, Value>,
        environment: &Environment,
    ) -> Option<Driver>;

    /// The step with `value` for each write-only input, if it sends any. No plan holds those.
    fn with_write_only(&self, step: &Step, config: &Config, value: &str) -> Option<Step>;

    /// The arguments by which it fetches the chart, even in a plan. None may get a made-up value.
    fn fetching_arguments(&self) -> &'static [&'static str];

    /// Whether it sends the write-only values of `step`, if there are any.
    fn sends_write_only(&self, step: &Step) -> bool;

    /// The step without the checks that take long, and that this provider and cluster never fail.
    fn without_idle_checks(
        &self,
        step: &Step,
        version: Option<&Version>,
        kubernetes: &Version,
    ) -> Option<Step>;

    /// A write that renders the chart of `step` as `variant` says. `chart` is a folder to take that from.
    fn for_rendering(
        &self,
        step: &Step,
        config: &Config,
        variant: &Variant,
        chart: Option<&str>,
    ) -> Step;

    /// The values on one `side` of `step` that go into the chart, and that the plan does not print.
    fn secret_inputs(&self, step: &Step, side: Side) -> Vec<Value>;

    /// Whether those, a write-only value or a post-renderer may have shaped what it renders there.
    fn may_be_shaped_by_a_secret(&self, step: &Step, side: Side) -> bool;

    /// The values that the configuration gives a release, as nearly as is cheap to work out. `None`
    /// if they cannot be known, or the configuration leaves them to others.
    fn merged_values(&self, step: &Step, config: &Config) -> Option<Value>;

    /// The values that the write would blank, because it does not send them again.
    fn blanked_input(&self, step: &Step, config: &Config) -> Option<Caveat>;

    /// How it waits for the hooks of the release of `step`.
    fn hook_wait(&self, step: &Step) -> Wait;
}

/// A provider with several types for one kind of object.
pub trait Converts {
    /// An entry that the provider has yet to read `object` into.
    fn reading(
        &self,
        resource_type: &str,
        object: &ObjectId,
        guide: Guide<'_>,
    ) -> Option<EntryContent>;

    /// The other types that can hold the same object, the newest last.
    fn twins(&self, resource_type: &str) -> Vec<String>;

    /// How an entry of one of its types becomes one of another.
    fn conversion(&self, from: &str, to: &str) -> Option<Conversion>;

    /// Whether this version of Kubernetes no longer serves the API that the type writes.
    fn is_removed_in(&self, resource_type: &str, kubernetes: &Version) -> bool;

    /// The oldest release of the provider that can read `entry`, if the entry shows that.
    fn least_version(&self, entry: &Stored) -> Option<&'static str>;
}

/// A provider with types of its own for namespaces and service accounts, which can be created ahead.
pub trait Accounts {
    /// The entry to record before the object of `step` is created ahead, and that object. Else it
    /// says what stands in the way.
    fn creation(&self, step: &Step) -> Result<(EntryContent, Value), String>;

    /// The fields of an entry that record `progress`. None of them is secret.
    fn record(&self, progress: Progress<'_>) -> Vec<Field>;

    /// Whether `step` waits for its namespace's default account.
    fn waits_for_default_account(&self, step: &Step) -> bool;

    /// Where a block of this type says which account is used, and whether its token is mounted.
    fn account_site(&self, resource_type: &str) -> Option<AccountSite>;

    /// The attribute that names an account's token.
    fn token_attribute(&self) -> Option<&'static str>;
}

/// A provider whose attributes are the fields of an object.
pub trait Fields {
    /// The paths of the live values that the update `step` changes or clears.
    fn overwritten(&self, step: &Step) -> Vec<String>;

    /// The labels and annotations that the plan takes off the object of `step`.
    fn removed_keys(&self, step: &Step) -> Vec<FieldPath>;

    /// The fields of `stored`, the server's answer to a create, that the next plan would take out.
    /// Each comes with its name in `ignore_changes`.
    fn unplanned(
        &self,
        step: &Step,
        stored: &Value,
        ignored: &Ignored,
        context: Context<'_>,
    ) -> Vec<(FieldPath, String)>;

    /// What to put in `ignore_changes` so that the apply leaves `field` alone.
    fn ignore_changes_for(&self, step: &Step, field: &FieldPath) -> Option<String>;

    /// The labels and annotations that its block tells it to overlook.
    fn ignored_keys(&self, arguments: &Map<String, Value>) -> Ignored;
}

/// A provider some of whose writes can be tried in a quicker or a wider way.
pub trait Shortcuts: Sync {
    /// A create whose namespace is not known yet, as if it were.
    fn with_any_namespace(&self, step: &Step) -> Option<Step>;

    /// The field manager and the body of a create, if the provider sends just what the user wrote.
    fn as_written(&self, step: &Step, namespace: Option<&str>) -> Option<(String, Value)>;

    /// Whether `stored`, the server's answer to that, is all that the plan promises.
    fn is_kept_in(&self, step: &Step, stored: &Value) -> bool;
}
