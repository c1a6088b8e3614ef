//! What has been seen of one object, and the evidence that outlasts it.

use std::time::Instant;

use preapply_core::ObjectId;
use preapply_forecast::unstable::{Health, Reason, Severity, Trouble};

use crate::target::Key;

/// What has been seen of one object.
#[derive(Clone)]
pub struct Sighting {
    /// Who writes it.
    pub key: Key,
    /// The object.
    pub object: ObjectId,
    /// If it is a chart's hook, its events, such as `pre-upgrade`.
    pub hook_events: Vec<&'static str>,
    /// As it was last seen.
    pub health: Health,
    /// Since when its trouble has been of one kind and severity.
    pub since: Instant,
    /// Whether it has been deleted since.
    pub is_gone: bool,
    /// Its gravest trouble that has not cleared by itself. A rollback or a delete clears none.
    pub evidence: Option<Trouble>,
    /// The last lines of the container that this is about, if they are wanted and could be read.
    pub log: Vec<String>,
    /// The uid and the generation that the evidence is of.
    revision: Revision,
}

pub(crate) type Revision = (String, Option<i64>);

impl Sighting {
    pub(crate) fn new(key: Key, object: ObjectId) -> Self {
        Self {
            key,
            object,
            hook_events: Vec::new(),
            health: Health { ready: 0, wanted: 0, is_ready: false, trouble: None },
            since: Instant::now(),
            is_gone: false,
            evidence: None,
            log: Vec::new(),
            revision: Revision::default(),
        }
    }

    /// Takes in that the object, at `revision`, has `health`.
    pub(crate) fn update(&mut self, revision: Revision, mut health: Health) {
        let is_same_revision = revision == self.revision;
        // A Job that gives up may delete the pods that said why.
        if let (Some(now), Some(earlier)) = (&mut health.trouble, &self.evidence)
            && is_same_revision
            && now.reason == Reason::FailedJob
            && earlier.container.is_some()
        {
            *now = earlier.clone();
            now.severity = Severity::Failing;
        }
        let supersedes = |now: &Trouble, earlier: &Trouble| match is_same_revision {
            true => now.severity >= earlier.severity || now.severity == Severity::Waiting,
            false => now.severity > earlier.severity,
        };
        match &health.trouble {
            Some(now) if self.evidence.as_ref().is_none_or(|earlier| supersedes(now, earlier)) => {
                (self.evidence, self.revision) = (Some(now.clone()), revision);
            }
            None if health.is_ready && is_same_revision => self.evidence = None,
            _ => {}
        }
        let kind = |it: &Health| it.trouble.as_ref().map(|it| (it.reason, it.severity));
        if kind(&health) != kind(&self.health) {
            self.since = Instant::now();
        }
        (self.health, self.is_gone) = (health, false);
    }
}
