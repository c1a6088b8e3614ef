//! What a cluster serves, and what it holds beyond the objects that a plan names.

use crate::ObjectId;
use crate::kinds::BuiltIn;
use crate::live::Live;

/// One kind, at one version of its API group.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Served {
    /// Such as `apps/v1`.
    pub api_version: String,
    /// Such as `Deployment`.
    pub kind: String,
    /// Its name in paths and RBAC rules.
    pub plural: String,
    /// Whether its objects are in namespaces.
    pub is_namespaced: bool,
}

/// A set of objects to list.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scope {
    /// Those of every kind in this namespace.
    Namespace(String),
    /// Those of this kind in one namespace, or in all.
    Kind(Served, Option<String>),
}

/// Objects of one built-in kind, to be listed with their spec and status.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Selection {
    /// Such as `Pod`.
    pub kind: &'static str,
    /// With none, they are listed across the cluster.
    pub namespace: Option<String>,
    /// A label selector.
    pub labels: Option<String>,
}

/// The metadata of the objects in a [`Scope`].
#[derive(Clone, Debug, Default)]
pub struct Inventory {
    /// What was listed.
    pub objects: Vec<(ObjectId, Live)>,
    /// The kinds, or whole API groups, that the identity may not list.
    pub unlisted: Vec<String>,
    /// The aggregated APIs that are down.
    pub unavailable: Vec<String>,
}

impl Served {
    /// The kind that defines custom ones.
    pub fn definitions() -> Self {
        Self {
            api_version: "apiextensions.k8s.io/v1".into(),
            kind: "CustomResourceDefinition".into(),
            plural: "customresourcedefinitions".into(),
            is_namespaced: false,
        }
    }
}

impl From<&BuiltIn> for Served {
    fn from(&BuiltIn { api_version, kind, plural, is_namespaced }: &BuiltIn) -> Self {
        Self {
            api_version: api_version.into(),
            kind: kind.into(),
            plural: plural.into(),
            is_namespaced,
        }
    }
}

impl Inventory {
    /// Whether nothing is missing from it.
    pub fn is_whole(&self) -> bool {
        self.unlisted.is_empty() && self.unavailable.is_empty()
    }
}

impl ObjectId {
    /// The plural and the API group of the kind that this defines, if it is a CRD.
    #[doc(hidden)]
    pub fn defines(&self) -> Option<(&str, &str)> {
        let is_crd =
            self.group() == "apiextensions.k8s.io" && self.kind == "CustomResourceDefinition";
        self.name.split_once('.').filter(|_| is_crd)
    }
}
