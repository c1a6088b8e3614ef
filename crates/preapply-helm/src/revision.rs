//! What Helm's own records say of a release.

use std::fmt;
use std::time::Duration;

use preapply_core::ObjectId;
use preapply_core::unstable::Live;

use crate::manifest::Manifest;
use crate::values::ReleaseValues;

/// The records of one release, as far as the rules need them.
#[derive(Clone, Debug)]
pub enum History {
    /// There are none.
    Absent,
    /// The highest revision.
    Latest(Box<Revision>),
    /// The record of the highest revision is not as Helm writes it, for this reason.
    Unreadable(ObjectId, String),
    /// The storage driver keeps them outside the cluster.
    Elsewhere,
}

/// One revision of a release.
#[derive(Clone, Default)]
pub struct Revision {
    /// The Secret or ConfigMap that holds it.
    pub record: Live,
    /// Its number, from 1.
    pub number: u64,
    /// Such as `deployed` or `pending-upgrade`.
    pub status: String,
    /// The time since its operation began, by the server's clock or the writer's: whichever is less.
    pub age: Duration,
    /// The chart's name and version.
    pub chart: String,
    /// The values that it was given.
    pub values: ReleaseValues,
    /// Its objects.
    pub manifest: Manifest,
    /// Those of the revision that is deployed, if that is an earlier one. An upgrade starts from it.
    pub deployed: Option<Manifest>,
    /// Whether a hook runs a pod before the objects are written.
    pub has_early_hook: bool,
}

/// Where a provider block keeps the records of its releases.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs)]
pub enum Driver {
    Secret,
    ConfigMap,
}

impl Revision {
    /// Whether Helm takes an operation to be under way.
    pub fn is_pending(&self) -> bool {
        self.status.starts_with("pending-")
    }

    /// Whether only its history is left, or soon will be.
    pub fn is_uninstalled(&self) -> bool {
        self.status.starts_with("uninstall")
    }
}

/// The values and the manifest are secret, so they are not shown.
impl fmt::Debug for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "revision {}, {}", self.number, self.status)
    }
}

impl Driver {
    /// The driver that `helm_driver` names, unless it keeps its records outside the cluster.
    pub fn named(name: &str) -> Option<Self> {
        match &*name.to_lowercase() {
            "" | "secret" | "secrets" => Some(Self::Secret),
            "configmap" | "configmaps" => Some(Self::ConfigMap),
            _ => None,
        }
    }

    /// The kind of its records.
    pub fn kind(self) -> &'static str {
        match self {
            Self::Secret => "Secret",
            Self::ConfigMap => "ConfigMap",
        }
    }

    /// That kind in API paths.
    pub fn plural(self) -> &'static str {
        match self {
            Self::Secret => "secrets",
            Self::ConfigMap => "configmaps",
        }
    }
}
