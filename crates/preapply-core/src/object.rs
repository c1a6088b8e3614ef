//! Which Kubernetes object something is about.

use std::{cmp::Ordering, fmt, hash};

/// One Kubernetes object. Two ids that differ only in API version are equal.
#[derive(Clone, Debug, serde::Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ObjectId {
    /// The API version to read it with, such as `apps/v1`.
    #[serde(skip)]
    pub api_version: String,
    /// The kind, such as `ServiceAccount`.
    pub kind: String,
    /// The namespace, unless the kind is cluster-scoped.
    pub namespace: Option<String>,
    /// The object's name.
    pub name: String,
}

impl ObjectId {
    /// An object of any kind.
    pub fn new(api_version: &str, kind: &str, namespace: Option<&str>, name: &str) -> Self {
        Self {
            api_version: api_version.into(),
            kind: kind.into(),
            namespace: namespace.map(Into::into),
            name: name.into(),
        }
    }

    /// A Namespace.
    pub fn namespace(name: &str) -> Self {
        Self::new("v1", "Namespace", None, name)
    }

    /// A ServiceAccount.
    pub fn account(namespace: &str, name: &str) -> Self {
        Self::new("v1", "ServiceAccount", Some(namespace), name)
    }

    /// The API group; empty for the core group.
    pub fn group(&self) -> &str {
        self.api_version.rsplit_once('/').map_or("", |(group, _)| group)
    }

    /// The id that the provider stores: `namespace/name`, or `name`.
    pub fn path(&self) -> String {
        match &self.namespace {
            Some(namespace) => format!("{namespace}/{}", self.name),
            None => self.name.clone(),
        }
    }

    /// Whether this is of the given kind in the core group.
    #[doc(hidden)]
    pub fn is_core(&self, kind: &str) -> bool {
        self.group().is_empty() && self.kind == kind
    }

    /// An object of a core kind in the same namespace.
    #[doc(hidden)]
    #[must_use]
    pub fn sibling(&self, kind: &str, name: &str) -> Self {
        Self::new("v1", kind, self.namespace.as_deref(), name)
    }

    /// A Helm release, which is no object of the API but has a name and a namespace like one.
    #[doc(hidden)]
    pub fn release(namespace: &str, name: &str) -> Self {
        Self::new("helm.sh/v3", "Release", Some(namespace), name)
    }

    /// Whether this is a Helm release.
    #[doc(hidden)]
    pub fn is_release(&self) -> bool {
        self.group() == "helm.sh" && self.kind == "Release"
    }

    /// Whether it is the account that Kubernetes puts into every namespace.
    pub fn is_default_account(&self) -> bool {
        self.is_core("ServiceAccount") && self.name == "default"
    }

    /// The namespace that must exist for this object to: its own, or itself.
    #[doc(hidden)]
    pub fn home(&self) -> Option<Self> {
        let itself = self.is_core("Namespace").then_some(&self.name);
        self.namespace.as_ref().or(itself).map(|name| Self::namespace(name))
    }

    /// Whether Kubernetes puts it into every namespace.
    #[doc(hidden)]
    pub fn comes_with_namespace(&self) -> bool {
        self.is_default_account() || (self.is_core("ConfigMap") && self.name == "kube-root-ca.crt")
    }

    /// The object of the same kind and name in another namespace, or in none.
    #[doc(hidden)]
    #[must_use]
    pub fn in_namespace(&self, namespace: Option<&str>) -> Self {
        Self { namespace: namespace.map(Into::into), ..self.clone() }
    }

    fn identity(&self) -> (&str, &str, Option<&str>, &str) {
        (self.group(), &self.kind, self.namespace.as_deref(), &self.name)
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.path())
    }
}

impl PartialEq for ObjectId {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for ObjectId {}

impl hash::Hash for ObjectId {
    fn hash<H: hash::Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

impl Ord for ObjectId {
    fn cmp(&self, other: &Self) -> Ordering {
        self.identity().cmp(&other.identity())
    }
}

impl PartialOrd for ObjectId {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
