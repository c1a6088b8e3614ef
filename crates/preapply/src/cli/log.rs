//! Progress and errors on standard error, in whole lines.
//!
//! Only the progress of an apply is ever redrawn: a credential plugin may put a prompt on the terminal
//! at any moment, also from within Terraform, and a spinner would wipe it out.

use std::fmt;
use std::io::{self, IsTerminal, Write};
use std::sync::{Arc, Mutex, PoisonError};

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use preapply_engine::unstable::PROGRESS_TARGET;
use preapply_report::unstable::inert;
use preapply_terraform::unstable::OUTPUT_TARGET;
use tracing::field::Field;
use tracing::{Event, Level, Metadata, Subscriber};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use super::progress::Progress;
use crate::Error;
use crate::repeats::Repeats;

#[derive(Clone)]
pub(super) struct Log {
    level: Level,
    /// Whether a person reads along, so that steps need no prefix and may fade.
    is_live: bool,
    /// Only on a terminal that can be redrawn.
    progress: Option<Arc<Mutex<Progress>>>,
    repeats: Arc<Repeats>,
}

/// That of the terminal on standard error.
pub(super) fn width() -> Option<usize> {
    terminal_size::terminal_size_of(io::stderr()).map(|(width, _)| width.0.into())
}

impl Log {
    pub(super) fn new(verbosity: u8) -> Self {
        let level = match verbosity {
            0 => Level::INFO,
            1 => Level::DEBUG,
            _ => Level::TRACE,
        };
        let is_live = verbosity == 0 && io::stderr().is_terminal();
        // Without colours, the codes that move the cursor are stripped too.
        let redraws = is_live && AutoStream::choice(&io::stderr()) != ColorChoice::Never;
        Self { level, is_live, progress: redraws.then(Arc::default), repeats: Arc::default() }
    }

    /// Shows what `work` logs on this thread.
    pub(super) fn during<T>(&self, work: impl FnOnce() -> T) -> T {
        tracing::subscriber::with_default(tracing_subscriber::registry().with(self.clone()), work)
    }

    pub(super) fn error(&self, error: &Error) {
        let style = AnsiColor::Red.on_default().bold();
        self.line(&format!("{style}error:{style:#} {}", inert(&error.to_string())));
    }

    fn line(&self, line: &str) {
        self.print(&format!("{line}\n"), None);
    }

    fn print(&self, text: &str, news: Option<&str>) {
        let redrawn = self.progress.as_ref().map(|progress| {
            let mut progress = progress.lock().unwrap_or_else(PoisonError::into_inner);
            news.into_iter().for_each(|it| progress.update(it));
            progress.redraw(text, width().unwrap_or(80))
        });
        // With standard error closed, there is nobody to tell.
        let _ = anstream::stderr().write_all(redrawn.as_deref().unwrap_or(text).as_bytes());
    }
}

impl<S: Subscriber> Layer<S> for Log {
    /// Other crates' logs can hold credentials.
    fn enabled(&self, metadata: &Metadata<'_>, _: Context<'_, S>) -> bool {
        let level = match (metadata.target(), &self.progress) {
            (PROGRESS_TARGET, Some(_)) => Level::TRACE,
            (PROGRESS_TARGET, None) => Level::INFO,
            _ => self.level,
        };
        *metadata.level() <= level && metadata.target().starts_with("preapply")
    }

    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut message = String::new();
        event.record(&mut |_: &Field, value: &dyn fmt::Debug| message += &format!("{value:?}"));
        let target = event.metadata().target();
        if target == OUTPUT_TARGET {
            return self.line(&message);
        }
        // Whoever reads along would take the line before for what a second plan is waiting on.
        let is_shown_again = self.level > Level::INFO || (self.is_live && message == "planning");
        if self.repeats.is_repeat(event) && !is_shown_again {
            return;
        }
        let message = inert(&message);
        match (*event.metadata().level(), self.is_live) {
            _ if target == PROGRESS_TARGET && self.progress.is_some() => {
                self.print("", Some(&message))
            }
            (Level::ERROR | Level::WARN, _) => {
                let style = AnsiColor::Yellow.on_default().bold();
                self.line(&format!("{style}warning:{style:#} {message}"));
            }
            (_, true) => {
                let style = Style::new().dimmed();
                self.line(&format!("{style}  {message}{style:#}"));
            }
            (_, false) => self.line(&format!("preapply: {message}")),
        }
    }
}
