//! Keeps a log from saying one thing twice, as each provider block and each round would.

use std::collections::HashSet;
use std::fmt;
use std::sync::{Mutex, PoisonError};

use preapply_engine::unstable::PROGRESS_TARGET;
use preapply_terraform::unstable::OUTPUT_TARGET;
use tracing::field::Field;
use tracing::{Event, Level};

/// How the targets begin that follow an apply, whose second try may well go as its first.
const RUNNING: [&str; 3] = [PROGRESS_TARGET, OUTPUT_TARGET, "preapply_engine::apply"];

/// The steps that a run has announced.
#[derive(Default)]
pub struct Repeats(Mutex<HashSet<String>>);

impl Repeats {
    /// Whether `event` announces one of them again.
    pub fn is_repeat(&self, event: &Event<'_>) -> bool {
        let about = event.metadata();
        if *about.level() != Level::INFO || RUNNING.iter().any(|it| about.target().starts_with(it))
        {
            return false;
        }
        let mut message = String::new();
        event.record(&mut |_: &Field, value: &dyn fmt::Debug| message += &format!("{value:?}"));
        !self.0.lock().unwrap_or_else(PoisonError::into_inner).insert(message)
    }
}
