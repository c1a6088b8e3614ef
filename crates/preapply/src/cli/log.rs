//! Progress and errors on standard error: plain lines, and on a terminal a spinner on the last one.

use std::fmt;
use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressStyle};
use tracing::field::Field;
use tracing::{Event, Level, Metadata, Subscriber};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use crate::Error;
use crate::report::inert;

#[derive(Clone)]
pub(super) struct Log {
    level: Level,
    spinner: Option<ProgressBar>,
}

impl Log {
    pub(super) fn new(verbosity: u8) -> Self {
        let level = match verbosity {
            0 => Level::INFO,
            1 => Level::DEBUG,
            _ => Level::TRACE,
        };
        let is_live = verbosity == 0
            && io::stderr().is_terminal()
            && AutoStream::choice(&io::stderr()) != ColorChoice::Never;
        let style = ProgressStyle::with_template("{spinner:.cyan} {wide_msg} {elapsed:.dim}")
            .ok()
            .filter(|_| is_live);
        Self { level, spinner: style.map(|style| ProgressBar::new_spinner().with_style(style)) }
    }

    /// Shows what `work` logs on this thread.
    pub(super) fn during<T>(&self, work: impl FnOnce() -> T) -> T {
        let result = tracing::subscriber::with_default(
            tracing_subscriber::registry().with(self.clone()),
            work,
        );
        self.retire_step();
        self.spinner.iter().for_each(ProgressBar::finish_and_clear);
        result
    }

    pub(super) fn error(&self, error: &Error) {
        let style = AnsiColor::Red.on_default().bold();
        self.line(&format!("{style}error:{style:#} {}", inert(&error.to_string())));
    }

    /// Leaves the spinner's step behind as a line.
    fn retire_step(&self) {
        if let Some(step) =
            self.spinner.as_ref().map(ProgressBar::message).filter(|step| !step.is_empty())
        {
            let style = Style::new().dimmed();
            self.line(&format!("{style}  {step}{style:#}"));
        }
    }

    fn line(&self, line: &str) {
        // With standard error closed, there is nobody to tell.
        let write = || drop(writeln!(anstream::stderr(), "{line}"));
        match &self.spinner {
            Some(spinner) => spinner.suspend(write),
            None => write(),
        }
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
        match (*event.metadata().level(), &self.spinner) {
            (Level::ERROR | Level::WARN, _) => {
                let style = AnsiColor::Yellow.on_default().bold();
                self.line(&format!("{style}warning:{style:#} {message}"));
            }
            (_, Some(spinner)) => {
                self.retire_step();
                spinner.set_message(message);
                spinner.enable_steady_tick(Duration::from_millis(100));
            }
            (_, None) => self.line(&format!("preapply: {message}")),
        }
    }
}
