//! What the apply does to each object.

use std::fmt;

use crate::{Address, ObjectId};

/// What the apply does to one object. For a release, the plan does not show that.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// The resource instance that does it.
    pub address: Address,
    /// What it does.
    pub action: ChangeAction,
    /// The object. It is the release itself where that release's objects are not known.
    pub object: ObjectId,
    /// For an update, the fields that will differ from the live object, as far as they are known.
    pub fields: Vec<String>,
    /// Whether the object's pods are replaced.
    pub restarts_pods: bool,
    /// With `--diff`, for an object of a release: lines of YAML, each after `+`, `-` or a space.
    pub diff: Option<String>,
    /// Whether the object is a part of a release.
    pub is_in_release: bool,
    /// Whether it is a hook, which Helm makes before or after the release's other objects.
    pub is_hook: bool,
    /// What a reviewer would ask about it, the most pressing first.
    pub highlights: Vec<Highlight>,
    /// Those of its fields that are no version labels and have no highlight, in a few short paths.
    #[doc(hidden)]
    pub other_fields: Vec<String>,
}

/// One thing that a change means.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Highlight {
    /// What it is about.
    pub topic: Topic,
    /// A phrase such as `image web:1 -> web:2`.
    pub text: String,
}

/// What a [`Highlight`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Topic {
    /// An image that is new, or takes the place of another.
    Image,
    /// Rights that a role or a binding grants.
    Rights,
    /// One of those that reaches far, such as reading Secrets.
    Privilege,
    /// What becomes reachable, cut off or intercepted.
    Traffic,
    /// The versions of a CRD, and the fields that go or become required.
    Definition,
    /// Running pods that will not see the new data of a Secret or a ConfigMap.
    StalePods,
}

impl Highlight {
    /// One that says `text` on `topic`.
    pub fn new(topic: Topic, text: impl Into<String>) -> Self {
        Self { topic, text: text.into() }
    }
}

impl fmt::Display for Topic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Image => "image",
            Self::Rights => "rights",
            Self::Privilege => "privilege",
            Self::Traffic => "traffic",
            Self::Definition => "definition",
            Self::StalePods => "stale-pods",
        })
    }
}

/// What happens to an object, the gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum ChangeAction {
    /// It is deleted.
    Delete,
    /// It is deleted, and created anew.
    Replace,
    /// It is changed in place.
    Update,
    /// It is created.
    Create,
}

impl Change {
    /// One of which no more is known.
    pub fn new(address: Address, action: ChangeAction, object: ObjectId) -> Self {
        Self {
            address,
            action,
            object,
            fields: Vec::new(),
            restarts_pods: false,
            diff: None,
            is_in_release: false,
            is_hook: false,
            highlights: Vec::new(),
            other_fields: Vec::new(),
        }
    }
}

impl fmt::Display for ChangeAction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Delete => "delete",
            Self::Replace => "replace",
            Self::Update => "update",
            Self::Create => "create",
        })
    }
}
