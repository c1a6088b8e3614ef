//! One request to the API server, and its answer.

use std::fmt;

use serde_json::{Value, json};

use crate::ObjectId;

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
