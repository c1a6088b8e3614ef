//! What the server said when a planned write was put to it as a dry run.

use std::fmt;

use serde_json::{Value, json};

use crate::chart::ChartTrial;
use crate::{Address, ObjectId};

/// A planned write that the server did not judge.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Unchecked {
    /// The resource instance.
    pub address: Address,
    /// Why its fate cannot be known before the apply.
    pub reason: String,
}

/// How much of a plan the server judged.
#[derive(Clone, Debug, Default)]
pub struct Coverage {
    /// The number of resource instances that it did.
    pub checked: usize,
    /// Those that it did not.
    pub unchecked: Vec<Unchecked>,
}

/// All that was learnt about one planned write. It has no `Debug`: replies quote values.
#[derive(Clone, Default)]
pub struct Trial {
    /// How far it got.
    pub result: Tried,
    /// The server's reply in another namespace, if the object's own is absent.
    pub stand_in: Option<Reply>,
    /// Attributes that were sent as if omitted, though the configuration may yet give a value.
    pub doubts: Vec<String>,
    /// The planned values that the server would not keep.
    pub rewrites: Vec<Rewrite>,
    /// What else the apply must do, and an access review says that it may not.
    pub withheld: Vec<Operation>,
    /// For a workload, the reply to a dry run of one of its pods.
    pub pod: Option<Reply>,
    /// For a claim, its live storage class.
    pub class: Option<Value>,
    /// Sensitive values that the plan does not mark.
    pub secrets: Vec<Value>,
    /// For a release, all that Helm sent.
    pub chart: Option<ChartTrial>,
}

/// How far a write got.
#[derive(Clone, Default)]
pub enum Tried {
    /// It only destroys, and the access review was answered.
    #[default]
    Reviewed,
    /// The server was not asked, or did not answer, for this reason.
    Not(String),
    /// The provider gave up with this error before it sent anything.
    ProviderFailed(String),
    /// The reply to the write, or to a read that had to succeed first.
    Replied(Reply),
}

/// One reply of the API server.
#[derive(Clone)]
pub struct Reply {
    /// What was asked.
    pub operation: Operation,
    /// The HTTP status code.
    pub code: u16,
    /// The object or a `Status`; null if it was not JSON.
    pub body: Value,
    /// The `Warning` headers.
    pub warnings: Vec<String>,
}

/// A request, in RBAC's terms.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[expect(missing_docs)]
pub struct Operation {
    pub namespace: Option<String>,
    pub group: String,
    pub version: String,
    pub plural: String,
    pub verb: &'static str,
}

/// A place where the apply's result would differ from its plan.
#[derive(Clone)]
pub struct Rewrite {
    /// Within the object, such as `spec.hard["cpu"]`.
    pub path: String,
    /// Null if the server adds it.
    pub planned: Value,
    /// Null if the server drops it.
    pub actual: Value,
}

impl Unchecked {
    /// The write to `address`, unchecked for `reason`.
    pub fn new(address: Address, reason: impl Into<String>) -> Self {
        Self { address, reason: reason.into() }
    }
}

impl Coverage {
    /// Counts these writes as unchecked after all.
    pub fn doubt(&mut self, writes: Vec<Unchecked>) {
        for write in writes {
            if self.unchecked.iter().all(|other| other.address != write.address) {
                self.checked = self.checked.saturating_sub(1);
                self.unchecked.push(write);
            }
        }
    }
}

impl Trial {
    /// A write that the server was not asked about. `reason` completes "It is unchecked because".
    pub fn not(reason: impl Into<String>) -> Self {
        Tried::Not(reason.into()).into()
    }

    /// The reply that holds the object as the server would store it.
    pub fn accepted(&self) -> Option<&Reply> {
        let Tried::Replied(reply) = &self.result else { return None };
        Some(self.stand_in.as_ref().unwrap_or(reply)).filter(|reply| reply.is_success())
    }
}

impl From<Tried> for Trial {
    fn from(result: Tried) -> Self {
        Self { result, ..Self::default() }
    }
}

impl Reply {
    /// What stands for the reply to a write that a client gave up on, as its kind is not served.
    pub fn unserved(object: &ObjectId) -> Self {
        let ObjectId { kind, api_version, .. } = object;
        let message = format!("no matches for kind \"{kind}\" in version \"{api_version}\"");
        Self { code: 404, ..Self::of_helm(object, &message) }
    }

    /// What stands for a reply where Helm gave up on `object` with `error`.
    pub fn of_helm(object: &ObjectId, error: &str) -> Self {
        let operation = Operation {
            namespace: object.namespace.clone(),
            group: object.group().into(),
            version: object.api_version.rsplit('/').next().unwrap_or_default().into(),
            plural: object.kind.clone(),
            verb: "create",
        };
        Self { operation, code: 400, body: json!({"message": error}), warnings: Vec::new() }
    }

    /// The kind that a client could not find in discovery, as an object with no name.
    pub fn missing_kind(&self) -> Option<ObjectId> {
        let (_, rest) = self.message().split_once("no matches for kind \"")?;
        let (kind, rest) = rest.split_once("\" in version \"")?;
        Some(ObjectId::new(rest.split_once('"')?.0, kind, None, ""))
    }

    /// Whether the server would go along.
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.code)
    }

    /// Whether the write was turned away only because its namespace is not there.
    pub fn lacks_namespace(&self) -> bool {
        self.code == 404
            && self.body["details"]["kind"] == "namespaces"
            && self.operation.namespace.is_some()
    }

    /// Whether RBAC turned it away. Admission answers 403 too.
    pub fn lacks_permission(&self) -> bool {
        // An apply to an absent object needs `create` as well.
        let names = |verb: &&str| self.message().contains(&format!("cannot {verb} resource"));
        self.code == 403 && [self.operation.verb, "create"].iter().any(names)
    }

    /// Whether it is a 404 that is about no object.
    pub fn lacks_api(&self) -> bool {
        self.code == 404 && self.body["details"]["name"].is_null()
    }

    /// The server's reason. It may quote a sensitive value.
    pub fn message(&self) -> &str {
        self.body["message"].as_str().unwrap_or_default()
    }

    /// Each field at fault, with what is wrong with it.
    pub fn causes(&self) -> impl Iterator<Item = (&str, &str)> {
        let causes = self.body["details"]["causes"].as_array().into_iter().flatten();
        causes.filter_map(|cause| cause["field"].as_str().zip(cause["message"].as_str()))
    }
}

impl Operation {
    /// Such as `apps/v1`.
    pub fn api_version(&self) -> String {
        format!("{}/{}", self.group, self.version).trim_start_matches('/').to_owned()
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.verb, self.plural)?;
        if !self.group.is_empty() {
            write!(f, ".{}", self.group)?;
        }
        self.namespace.iter().try_for_each(|namespace| write!(f, " in namespace {namespace}"))
    }
}
