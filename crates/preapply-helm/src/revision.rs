//! What Helm's own records say of a release.

use std::fmt;
use std::time::Duration;

use preapply_core::ObjectId;
use preapply_core::unstable::{Hook, Live, Rendering};
use serde::Deserialize;
use serde_json::Value;

use crate::document::{as_stored, documents, identify, without_lists};
use crate::manifest::Manifest;
use crate::source::{ChartFiles, Source};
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
    /// Its hooks.
    pub hooks: Vec<StoredHook>,
    /// Its chart, as JSON.
    pub source: Box<str>,
}

/// A hook, as a record has it.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct StoredHook {
    pub(crate) kind: String,
    pub(crate) events: Vec<String>,
    manifest: String,
    delete_policies: Vec<String>,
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

    /// What its chart made of its values; `None` if that cannot be read.
    pub fn rendering(&self) -> Option<Rendering> {
        let source = Source::parse(&self.source).unwrap_or_default();

        Some(Rendering {
            open_kinds: Default::default(),
            objects: self.manifest.parse_whole()?,
            hooks: self.hooks(),
            definitions: source.definitions(),
            chart: self.chart.clone(),
            subcharts: source.subcharts(),
            files: source.digests(),
            values: self.values.as_json().into(),
            unmentioned: source.unmentioned(&self.values.parse().unwrap_or_default()),
            source: self.source.clone(),
        })
    }

    /// Its hooks.
    pub fn hooks(&self) -> Vec<Hook> {
        let hook = |stored: &StoredHook, content: Value| {
            let content = as_stored(content);
            let policies = &stored.delete_policies;
            Some(Hook {
                object: identify(&content, self.manifest.namespace())?,
                content,
                events: stored.events.clone(),
                replaces_leftover: policies.is_empty()
                    || policies.iter().any(|it| it == "before-hook-creation"),
            })
        };
        let each = self.hooks.iter().flat_map(|stored| {
            let objects = without_lists(documents(&stored.manifest).unwrap_or_default());
            objects.into_iter().filter_map(move |content| hook(stored, content))
        });
        each.collect()
    }

    /// The files of its chart that are not as in `local`.
    pub fn edited_in(&self, local: &ChartFiles) -> Vec<String> {
        let given = self.values.parse().unwrap_or_default();
        Source::parse(&self.source).map(|it| it.edited_in(local, &given)).unwrap_or_default()
    }

    /// Its chart, without the subcharts, and whether it depends on any.
    pub fn chart_files(&self) -> Option<(ChartFiles, bool)> {
        Source::parse(&self.source).map(|source| (source.to_files(), source.has_dependencies()))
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
