//! What a cluster serves, and what it holds beyond the objects that a plan names.

use super::ObjectId;

/// One kind, at one version of its API group.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Served {
    /// Such as `apps/v1`.
    pub api_version: String,
    /// Such as `Deployment`.
    pub kind: String,
    /// Its name in paths and RBAC rules.
    pub plural: String,
}

/// A set of objects to list.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Scope {
    /// Those of every kind in this namespace.
    Namespace(String),
    /// Those of this kind in one namespace, or in all.
    Kind(Served, Option<String>),
}

/// The metadata of the objects in a [`Scope`], up to a limit.
#[derive(Clone, Debug, Default)]
pub struct Inventory {
    /// What was listed.
    pub objects: Vec<(ObjectId, super::Live)>,
    /// Whether a kind has more objects than were asked for.
    pub is_cut_short: bool,
    /// The kinds, or whole API groups, that the server would not list.
    pub unlisted: Vec<String>,
}

impl Served {
    pub(crate) fn claims() -> Self {
        Self {
            api_version: "v1".into(),
            kind: "PersistentVolumeClaim".into(),
            plural: "persistentvolumeclaims".into(),
        }
    }

    /// The kind that defines custom ones.
    pub(crate) fn definitions() -> Self {
        Self {
            api_version: "apiextensions.k8s.io/v1".into(),
            kind: "CustomResourceDefinition".into(),
            plural: "customresourcedefinitions".into(),
        }
    }
}

impl Inventory {
    pub(crate) fn is_whole(&self) -> bool {
        !self.is_cut_short && self.unlisted.is_empty()
    }
}

impl ObjectId {
    /// The plural and the API group of the kind that this defines, if it is a CRD.
    pub(crate) fn defines(&self) -> Option<(&str, &str)> {
        let is_crd =
            self.group() == "apiextensions.k8s.io" && self.kind == "CustomResourceDefinition";
        self.name.split_once('.').filter(|_| is_crd)
    }
}
