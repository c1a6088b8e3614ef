//! What is known of the clusters so far.
//!
//! Rules ask for what they need as they go. A question with no answer yet comes back as a
//! [`Query`]; the caller answers it and runs the rules again. So nothing is read that no rule
//! needs, and "not read" or "forbidden" can never pass for "absent".

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;
use std::time::Duration;

use jiff::Timestamp;
use preapply_core::unstable::{
    Denied, Ignored, Inventory, Live, ProviderRef, Rendered, Scope, Selection, Served, Trial,
    Unknown, Variant,
};
use preapply_core::{Address, ObjectId};
use preapply_helm::unstable::{ChartFiles, History};
use semver::Version;
use serde_json::Value;

/// The cluster behind each provider block that has been asked about.
pub type Snapshot = BTreeMap<ProviderRef, Result<Cluster, Unknown>>;

/// What came of the dry run of each address that has been asked about.
pub type Trials = HashMap<Address, Trial>;

/// The answers from one cluster. It has no `Debug`, because it holds Secrets.
pub struct Cluster {
    /// The API server's URL.
    pub server: String,
    /// Its Kubernetes version.
    pub version: Version,
    /// Whether `--kubeconfig` or `--context` stands in for the provider's own identity.
    pub is_overridden: bool,
    /// The keys that the provider block ignores.
    pub ignored: Ignored,
    /// Objects by id; `None` if absent.
    pub objects: HashMap<ObjectId, Result<Option<Live>, Denied>>,
    /// Whole objects, where more than their metadata is needed.
    pub contents: HashMap<ObjectId, Result<Option<Value>, Denied>>,
    /// Lists of built-in objects.
    pub selections: HashMap<Selection, Result<Vec<Value>, Denied>>,
    /// What the server said to stand-ins for pods.
    pub pods: HashMap<StandIn, Trial>,
    /// When it was first asked.
    pub asked_at: Timestamp,
    /// Further renderings of charts.
    pub renderings: HashMap<(Address, Variant), Rendered>,
    /// The charts in folders; `None` where there is none.
    pub charts: HashMap<String, Option<ChartFiles>>,
    /// The kinds that API groups serve.
    pub groups: HashMap<String, Result<Vec<Served>, Denied>>,
    /// What whole namespaces and kinds hold.
    pub inventories: HashMap<Scope, Inventory>,
    /// The records of releases.
    pub releases: HashMap<ObjectId, Result<History, Denied>>,
    /// The token Secrets of whole namespaces.
    pub tokens: HashMap<String, Result<Vec<Live>, Denied>>,
}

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
    /// What would the server say to the write of this address, and what does its chart render?
    Trial(Address),
    /// What is all of this object?
    Content(ObjectId),
    /// What does the chart of this release render?
    Rendering(Address, Variant),
    /// Which chart is in this folder?
    Chart(String),
    /// Which objects of this kind are there, and what do they hold?
    Selection(Selection),
    /// Would the server admit this pod?
    Pod(StandIn),
}

/// A pod like those that a workload will have.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct StandIn {
    /// Where it goes.
    pub namespace: String,
    /// The pod.
    pub json: String,
}

/// Its environment may be secret.
impl fmt::Debug for StandIn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a pod in {}", self.namespace)
    }
}

impl Query {
    /// Whether the rules can do without the answer, if the cluster cannot be reached. A plan that
    /// leaves an object alone does not fail for that.
    pub fn is_optional(&self) -> bool {
        matches!(self, Self::Release(_) | Self::Content(_) | Self::Selection(_))
    }
}

/// Why a rule cannot go on.
#[derive(Clone, Debug)]
pub enum Unread {
    /// These questions have no answer yet.
    Pending(ProviderRef, Vec<Query>),
    /// The identity may not read it.
    Denied(Denied),
    /// `cluster-unknown` reports this; other rules stay silent.
    Unknown,
}

/// Why the rules have no answer.
#[derive(Debug)]
pub enum Undecided {
    /// Add the answers to the snapshot, and ask again.
    Needs(BTreeMap<ProviderRef, BTreeSet<Query>>),
    /// A rule cannot do without a read that is forbidden.
    Denied(Denied),
}

/// All of `answers` that can be had, or the questions that they have for every cluster.
pub fn gather<T>(
    answers: impl IntoIterator<Item = Result<T, Unread>>,
) -> Result<Vec<T>, Undecided> {
    let (mut found, mut needs) = (Vec::new(), BTreeMap::<_, BTreeSet<_>>::new());
    for answer in answers {
        match answer {
            Ok(answer) => found.push(answer),
            Err(Unread::Pending(provider, asked)) => {
                needs.entry(provider).or_default().extend(asked)
            }
            Err(Unread::Denied(denied)) => return Err(Undecided::Denied(denied)),
            Err(Unread::Unknown) => {}
        }
    }
    if needs.is_empty() { Ok(found) } else { Err(Undecided::Needs(needs)) }
}

/// For reads that a rule can do without.
pub trait Optional<T> {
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
            is_overridden: false,
            ignored,
            objects: HashMap::new(),
            contents: HashMap::new(),
            selections: HashMap::new(),
            pods: HashMap::new(),
            asked_at: Timestamp::now(),
            renderings: HashMap::new(),
            charts: HashMap::new(),
            groups: HashMap::new(),
            inventories: HashMap::new(),
            tokens: HashMap::new(),
            releases: HashMap::new(),
        }
    }

    /// How long ago `time` was, in whole seconds.
    pub fn age(&self, time: &str) -> Option<Duration> {
        Some(Duration::from_secs(
            self.asked_at.duration_since(time.parse().ok()?).as_secs().try_into().ok()?,
        ))
    }

    /// Whether Kubernetes gives each account a token Secret, as it did before 1.24.
    pub fn generates_tokens(&self) -> bool {
        (self.version.major, self.version.minor) < (1, 24)
    }
}

/// All of `answers`, or the questions that they have for one cluster. `?` would ask one at a time.
pub fn all_at_once<T>(
    answers: impl IntoIterator<Item = Result<T, Unread>>,
) -> Result<Vec<T>, Unread> {
    let (mut found, mut unread) = (Vec::new(), None);
    for answer in answers {
        match (answer, &mut unread) {
            (Ok(answer), _) => found.push(answer),
            (Err(Unread::Pending(to, more)), Some(Unread::Pending(same, queries)))
                if to == *same =>
            {
                queries.extend(more)
            }
            (Err(other), unread) => drop(unread.get_or_insert(other)),
        }
    }
    unread.map_or(Ok(found), Err)
}
