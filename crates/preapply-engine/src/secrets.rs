//! The names that a run must not print.

use std::sync::{Mutex, MutexGuard, PoisonError};

use preapply_core::unstable::SensitiveNames;
use preapply_providers::unstable::sensitive_names;

use crate::observation::Observation;

/// The sensitive names that the run has come across.
#[derive(Default)]
pub struct Secrets(Mutex<SensitiveNames>);

impl Secrets {
    /// Adds those that `seen` marks.
    pub fn learn(&self, seen: &Observation) {
        self.names().merge(sensitive_names(&seen.plan, &seen.stored));
    }

    /// `text` without them.
    pub fn hide(&self, text: &str) -> String {
        self.names().hide(text)
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.names().is_empty()
    }

    pub(crate) fn names(&self) -> MutexGuard<'_, SensitiveNames> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
