//! What the apply does to one object.

use std::borrow::Cow;

use preapply_core::unstable::{FieldPath, Reply, Step, Subject, Trial, UNKNOWN, Verb};
use preapply_core::{Address, ObjectId};
use preapply_providers::unstable::Wait;
use serde_json::Value;

use crate::unknown_places::open_place;

/// One write. An object that a chart renders as it is has one too, since Helm waits for it.
pub struct Write<'a> {
    /// What really happens: a create that meets its object is an update here.
    pub step: Step,
    /// The step of the plan that it is, or is a part of.
    pub planned: &'a Step,
    /// The dry run of that step.
    pub trial: Option<&'a Trial>,
    /// The object, with `(known after apply)` for a name that is not known yet.
    pub object: ObjectId,
    /// What it comes from.
    pub source: Source,
    /// When it comes.
    pub timing: Timing,
    /// The live object.
    pub before: Known<&'a Value>,
    /// The object as the server would store it, or else as it is written.
    pub after: Known<Cow<'a, Value>>,
    /// The object as its chart or its resource gives it, as far as that is known; else null.
    pub written: Cow<'a, Value>,
    /// The server's answer. It is absent for a delete, which no dry run may try.
    pub answer: Known<&'a Reply>,
    /// The fields in which an update changes the live object.
    pub fields: Vec<FieldPath>,
    /// What the provider then waits for.
    pub wait: Option<Wait>,
    /// For a custom object, what the CRD that the same apply brings makes of it.
    pub validation: Option<Validation>,
}

/// What the server would answer once it has a CRD that the apply writes.
pub struct Validation {
    /// What writes that CRD.
    pub by: Address,
    /// Whether the CRD is sure to be there first.
    pub comes_first: bool,
    /// That answer.
    pub reply: Reply,
    /// Whether a refusal is sure to be the server's too.
    pub is_certain: bool,
    /// Whether all of the CRD's rules could be evaluated.
    pub is_complete: bool,
}

/// One thing about a write.
#[derive(Clone)]
pub enum Known<T> {
    /// It is this.
    Is(T),
    /// There is none.
    Absent,
    /// It cannot be told. The reason completes "It is unchecked because".
    Unknown(String),
}

/// What a write comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// The plan itself. For a release, this write stands for the whole.
    Plan,
    /// A release's stored manifest, or its new rendering.
    Manifest,
    /// A chart's `crds/`, or `create_namespace`.
    Prerequisite,
    /// The Secret or ConfigMap in which Helm records the revision.
    Record,
    /// A chart's hook.
    Hook,
}

/// When an object comes, among those of its release.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[expect(missing_docs)]
pub enum Timing {
    EarlyHook,
    Main,
    LateHook,
}

impl<T> Known<T> {
    /// What it is, if there is one that is known.
    pub fn get(&self) -> Option<&T> {
        if let Self::Is(value) = self { Some(value) } else { None }
    }

    /// Why it is not known.
    pub fn reason(&self) -> Option<&str> {
        if let Self::Unknown(reason) = self { Some(reason) } else { None }
    }
}

impl<'a> Write<'a> {
    /// One of which only `step` is filled in.
    pub(super) fn new(step: Step, planned: &'a Step, source: Source) -> Self {
        let Subject { api_version, kind, .. } = &step.subject;
        let unnamed = || ObjectId::new(api_version, kind, step.namespace(), UNKNOWN);
        Self {
            object: step.object.clone().unwrap_or_else(unnamed),
            step,
            planned,
            trial: None,
            source,
            timing: Timing::Main,
            before: Known::Absent,
            after: Known::Absent,
            written: Cow::Owned(Value::Null),
            answer: Known::Absent,
            fields: Vec::new(),
            wait: None,
            validation: None,
        }
    }

    /// The object is not known as long as a value is not that may decide its fate.
    pub(super) fn leave_open(&mut self) {
        let after = self.after.get().filter(|_| self.trial.is_some_and(|it| it.has_made_up_values));
        let Some((after, place)) = after.and_then(|it| Some((it, open_place(it)?))) else { return };
        if self.source == Source::Plan {
            self.written = after.clone();
        }
        self.after = Known::Unknown(format!(
            "{place} of its {} will not be known until the apply",
            self.object.kind
        ));
    }

    /// The most that is known of the object afterwards.
    pub fn content(&self) -> &Value {
        self.after.get().unwrap_or(&self.written)
    }

    /// The live object; null unless there is one that is known.
    pub fn live(&self) -> &'a Value {
        self.before.get().copied().unwrap_or(&Value::Null)
    }

    /// The object's namespace; empty if it has none.
    pub fn namespace(&self) -> &str {
        self.object.namespace.as_deref().unwrap_or_default()
    }

    /// Whether it installs a CRD, or changes what that defines.
    pub fn brings_definition(&self) -> bool {
        let changes_it = self.fields.iter().any(|it| it.is_under(&["spec"]));
        self.object.defines().is_some()
            && !self.step.destroys()
            && (self.step.creates() || changes_it)
    }

    /// Whether it is an update that changes the template of the object's pods.
    pub fn has_new_template(&self) -> bool {
        self.fields.iter().any(|it| it.is_under(&["spec", "template"]))
    }

    /// Whether a controller makes the object's pods anew.
    pub fn restarts_pods(&self) -> bool {
        let spec = &self.content()["spec"];
        let partition = spec["updateStrategy"]["rollingUpdate"]["partition"].as_u64();
        let replicas = |spec: &Value| spec["replicas"].as_u64().unwrap_or(1);
        // A pod that the write adds is new, and not restarted.
        let staying = self.before.get().map_or(u64::MAX, |it| replicas(&it["spec"]));
        let is_held = spec["paused"] == true
            || spec["updateStrategy"]["type"] == "OnDelete"
            || partition.is_some_and(|it| it > 0 && it >= staying.min(replicas(spec)));
        ["DaemonSet", "Deployment", "StatefulSet"].iter().any(|kind| self.step.is_kind(kind))
            && match self.step.verb {
                Verb::Creates => self.step.keeps_name(),
                _ => self.has_new_template() && !is_held,
            }
    }
}
