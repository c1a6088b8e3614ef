//! Progress and errors on standard error, in whole lines.
//!
//! Nothing is ever redrawn: a credential plugin may put a prompt on the terminal at any moment,
//! also from within Terraform, and a spinner would wipe it out.

use std::fmt;
use std::io::{self, IsTerminal, Write};

use anstyle::{AnsiColor, Style};
use tracing::field::Field;
use tracing::{Event, Level, Metadata, Subscriber};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use crate::Error;
use preapply_report::unstable::inert;

#[derive(Clone)]
pub(super) struct Log {
    level: Level,
    /// Whether a person reads along, so that steps need no prefix and may fade.
    is_live: bool,
}

impl Log {
    pub(super) fn new(verbosity: u8) -> Self {
        let level = match verbosity {
            0 => Level::INFO,
            1 => Level::DEBUG,
            _ => Level::TRACE,
        };
        Self { level, is_live: verbosity == 0 && io::stderr().is_terminal() }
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
        // With standard error closed, there is nobody to tell.
        let _ = writeln!(anstream::stderr(), "{line}");
    }
}

impl<S: Subscriber> Layer<S> for Log {
    /// Other crates' logs can hold credentials.
    fn enabled(&self, metadata: &Metadata<'_>, _: Context<'_, S>) -> bool {
        *metadata.level() <= self.level && metadata.target().starts_with("preapply")
    }

    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut message = String::new();
        event.record(&mut |_: &Field, value: &dyn fmt::Debug| {
            message += &inert(&format!("{value:?}"))
        });
        match (*event.metadata().level(), self.is_live) {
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
