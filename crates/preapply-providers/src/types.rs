//! What a provider is told, and what it answers.

use preapply_core::ObjectId;
use preapply_core::unstable::{Config, Field, Ignored, Live, Origin, ResourceChange, Stored};
use semver::Version;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

/// What surrounds a resource.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// The configuration.
    pub config: &'a Config,
    /// The provider's installed version. `None` is a current one.
    pub version: Option<&'a Version>,
}

/// A live object that is to be adopted. For a release, it is the newest record.
#[derive(Clone, Copy)]
pub struct Found<'a> {
    /// The object.
    pub live: &'a Live,
    /// The name of its token, if it is an account that has one.
    pub token: &'a str,
    /// The keys that the provider block ignores.
    pub ignored: &'a Ignored,
}

/// An entry for a live object, and what the first apply would then do to that.
pub struct Adoption {
    /// The entry.
    pub entry: EntryContent,
    /// What it would remove, such as "label team".
    pub removals: Vec<String>,
    /// The paths that it would overwrite, as far as is known before the provider has read the object.
    pub overwrites: Vec<String>,
    /// A sentence on why the next plan would replace the object, if that is known already.
    pub replacement: Option<String>,
}

/// The provider's part of a new entry.
pub struct EntryContent {
    /// Where its attributes come from.
    pub origin: Origin,
    /// The version of the schema that they follow.
    pub schema_version: u64,
    /// The attributes.
    pub attributes: Value,
}

/// What tells a provider which keys and versions of an object to read.
#[derive(Clone, Copy)]
pub enum Guide<'a> {
    /// The values that the entry's block plans.
    Planned(&'a ResourceChange),
    /// The entry that it replaces.
    Stored(&'a Stored),
}

/// How far the making of an object has got.
#[derive(Clone, Copy)]
#[expect(missing_docs)]
pub enum Progress<'a> {
    /// This field manager is about to create it.
    Announced { manager: &'a str },
    /// It is there, with this token if it is an account.
    Created { object: &'a ObjectId, live: &'a Live, token: &'a str },
    /// The account has this token now.
    Token(&'a str),
}

/// How an entry changes its type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conversion {
    /// The two share an implementation, so the attributes stay.
    Rename,
    /// The new type must read the object itself.
    Reread,
}

/// How a dry run drives a provider.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// It applies, and is stopped at its first write.
    FirstWrite,
    /// It plans and applies to the end, and its result is held to its plan.
    PlanAndApply {
        /// The attribute that holds the result.
        result: &'static str,
    },
    /// It applies to the end, and its last write is what counts.
    LastWrite,
    /// It has Helm install or upgrade a chart.
    Chart,
}

/// The arguments of a provider block that are more than a part of the connection.
#[derive(Clone, Copy, Default)]
pub struct BlockArguments {
    /// Those that count whichever cluster a flag names.
    pub settings: &'static [&'static str],
    /// Those that name kubeconfig files.
    pub files: &'static [&'static str],
    /// The blocks within it.
    pub nested: &'static [&'static str],
    /// The block or object that holds the connection, if that is not at the top.
    pub connection: Option<&'static str>,
}

/// HCL that makes a provider send one request to the `host` of its block.
#[derive(Default)]
pub struct ProbeRequest {
    /// What comes before the connection's arguments.
    pub start: &'static str,
    /// What comes after them.
    pub end: &'static str,
    /// The type of a data source.
    pub data_type: &'static str,
    /// Its arguments.
    pub data_arguments: String,
    /// The variables that would beat the block.
    pub withheld: &'static [&'static str],
}

/// The block within a resource that speaks of a service account.
#[derive(Clone, Copy)]
pub struct AccountSite {
    /// The nested blocks that lead to it.
    pub path: &'static [&'static str],
    /// The argument that says whether the token is mounted.
    pub automount: &'static str,
    /// The argument that names the account.
    pub account: &'static str,
}

/// The parts of a state entry that are the same for every provider.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RawEntry<'a> {
    pub(crate) status: Option<String>,
    pub(crate) deposed: Option<String>,
    pub(crate) schema_version: u64,
    #[serde(borrow)]
    attributes: Option<&'a RawValue>,
    pub(crate) attributes_flat: Map<String, Value>,
    pub(crate) identity: Option<Map<String, Value>>,
    pub(crate) sensitive_attributes: Value,
    #[serde(borrow)]
    pub(crate) dependencies: Option<&'a RawValue>,
}

impl RawEntry<'_> {
    pub(crate) fn attributes<T: DeserializeOwned + Default>(&self) -> serde_json::Result<T> {
        self.attributes.map_or_else(|| Ok(T::default()), |json| serde_json::from_str(json.get()))
    }
}

impl Context<'_> {
    /// Whether the provider is older than `major.minor`.
    pub fn is_below(&self, major: u64, minor: u64) -> bool {
        is_below(self.version, major, minor)
    }
}

/// The field of an entry at `path`, with its new value.
pub fn field(path: &[&str], value: Option<Value>) -> Field {
    (path.iter().map(|&key| key.to_owned()).collect(), value)
}

/// Why a resource is not sent again whose `ignore_changes` covers `attribute`.
pub(crate) fn left_to_others(attribute: &str) -> String {
    format!(
        "Restore it by hand. --reconcile would overwrite its `{attribute}`, which `ignore_changes` \
         leaves to others."
    )
}

pub(crate) fn is_below(version: Option<&Version>, major: u64, minor: u64) -> bool {
    version.is_some_and(|version| (version.major, version.minor) < (major, minor))
}

/// What the judge must know of a type, to compare two plans of one resource.
#[derive(Clone, Copy, Default)]
pub struct Comparison {
    /// JSON pointers to the attributes that tell one object from another.
    pub identity: &'static [&'static str],
    /// The attributes that each write gives anew, whether or not the plan says so.
    pub renewed: &'static [&'static str],
    /// The attributes that a refresh reads from the object, unless it reads them all.
    pub refreshed: Option<&'static [&'static str]>,
    /// Whether a repair can turn its create into an update.
    pub is_adoptable: bool,
}

/// Something that a provider does without a word.
pub struct Caveat {
    /// A sentence on it.
    pub what: String,
    /// The edit that prevents it.
    pub help: String,
}
