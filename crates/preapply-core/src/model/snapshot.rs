//! What is known of the clusters so far.
//!
//! Rules ask for what they need as they go. A question with no answer yet comes back as a
//! [`Query`]; the caller answers it and runs the rules again. So nothing is read that no rule
//! needs, and "not read" or "forbidden" can never pass for "absent".

use std::collections::{BTreeMap, HashMap};

use regex::Regex;
use semver::Version;

use super::{History, Inventory, Live, ObjectId, ProviderRef, Scope, Served};

/// The cluster behind each provider block that has been asked about.
pub type Snapshot = BTreeMap<ProviderRef, Result<Cluster, Unknown>>;

/// The answers from one cluster.
#[derive(Debug)]
pub struct Cluster {
    /// The API server's URL.
    pub server: String,
    /// Its Kubernetes version.
    pub version: Version,
    /// The keys that the provider block ignores.
    pub ignored: Ignored,
    /// Objects by id; `None` if absent.
    pub objects: HashMap<ObjectId, Result<Option<Live>, Denied>>,
    /// The kinds that API groups serve.
    pub groups: HashMap<String, Result<Vec<Served>, Denied>>,
    /// What whole namespaces and kinds hold.
    pub inventories: HashMap<Scope, Inventory>,
    /// The records of releases.
    pub releases: HashMap<ObjectId, Result<History, Denied>>,
    /// The token Secrets of whole namespaces.
    pub tokens: HashMap<String, Result<Vec<Live>, Denied>>,
}

/// A provider block's `ignore_annotations` and `ignore_labels`.
#[derive(Clone, Debug, Default)]
pub struct Ignored {
    pub(crate) annotations: Vec<Regex>,
    pub(crate) labels: Vec<Regex>,
}

/// Why a provider block leads to no cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unknown {
    /// Its values are known only after the apply.
    UntilApply,
    /// It has `for_each`, and stands for many.
    ForEach,
    /// Part of the configuration could not be read, and the block may be in it.
    Unread,
    /// The server rejects its credentials. For the kubernetes provider, that is an error.
    Unauthorized,
    /// It cannot be worked out, or nothing answers. For the kubernetes provider, that is an error.
    Unreachable,
}

/// A refusal to answer, with the permission that is missing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Denied(pub String);

/// A question for the cluster behind a provider block.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Query {
    /// Which cluster is it?
    Cluster,
    /// Is this object there?
    Object(ObjectId),
    /// Which tokens does this namespace hold?
    Tokens(String),
    /// What do the records of this release say?
    Release(ObjectId),
    /// Which kinds does this API group serve?
    Group(String),
    /// What is in this namespace, or of this kind?
    Inventory(Scope),
}

/// Why a rule cannot go on.
#[derive(Clone, Debug)]
pub(crate) enum Unread {
    Pending(ProviderRef, Vec<Query>),
    Denied(Denied),
    /// `cluster-unknown` reports this; other rules stay silent.
    Unknown,
}

/// For reads that a rule can do without.
pub(crate) trait Optional<T> {
    /// `None` if the read is forbidden.
    fn if_allowed(self) -> Result<Option<T>, Unread>;
}

impl<T> Optional<T> for Result<T, Unread> {
    fn if_allowed(self) -> Result<Option<T>, Unread> {
        match self {
            Err(Unread::Denied(_)) => Ok(None),
            other => other.map(Some),
        }
    }
}

impl Cluster {
    /// A cluster of which nothing has been read.
    pub fn new(server: String, version: Version, ignored: Ignored) -> Self {
        Self {
            server,
            version,
            ignored,
            objects: HashMap::new(),
            groups: HashMap::new(),
            inventories: HashMap::new(),
            tokens: HashMap::new(),
            releases: HashMap::new(),
        }
    }

    /// Whether Kubernetes gives each account a token Secret, as it did before 1.24.
    pub(crate) fn generates_tokens(&self) -> bool {
        (self.version.major, self.version.minor) < (1, 24)
    }
}

impl Ignored {
    /// Compiles the patterns. Like the provider, takes an invalid one to match nothing.
    pub fn new(annotations: &[String], labels: &[String]) -> Self {
        let compile =
            |patterns: &[String]| patterns.iter().filter_map(|p| Regex::new(p).ok()).collect();
        Self { annotations: compile(annotations), labels: compile(labels) }
    }
}
