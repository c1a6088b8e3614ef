//! The step's log. The runner reads it for workflow commands, so all text is escaped here.

use std::io;

use preapply::unstable::Repeats;
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::prelude::*;

use crate::runner;

/// The runner cuts an annotation's message here.
const MAX_MESSAGE_CHARS: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Level {
    Error,
    Warning,
    Notice,
}

/// Sends the library's progress to the log, in more detail when the job is run with debug logging.
pub(crate) fn init() {
    let level = match runner::variable("RUNNER_DEBUG") {
        Some(_) => tracing::Level::DEBUG,
        None => tracing::Level::INFO,
    };
    // Only our own crates: an HTTP client's debug output can hold credentials.
    let ours = tracing_subscriber::filter::Targets::new().with_target("preapply", level);
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(|| PlainText)
        .with_target(false)
        .with_level(false)
        .without_time();
    tracing_subscriber::registry().with(ours).with(Once::default()).with(lines).init();
}

/// Lets each step be announced once.
#[derive(Default)]
struct Once(Repeats);

impl<S: tracing::Subscriber> Layer<S> for Once {
    fn event_enabled(&self, event: &tracing::Event<'_>, _: Context<'_, S>) -> bool {
        !self.0.is_repeat(event)
    }
}

/// Prints text that the runner will not act on.
pub(crate) fn plain(text: &str) {
    print!("{}", inert(text));
}

/// Annotates the step. What is too long for an annotation is logged in full as well.
pub(crate) fn problem(level: Level, message: &str) {
    if message.chars().count() > MAX_MESSAGE_CHARS {
        plain(message);
    }
    println!("{}", command(level, &[("title", "preapply")], message));
}

/// The one-line workflow command for an annotation.
pub(crate) fn command(level: Level, properties: &[(&str, &str)], message: &str) -> String {
    let name = match level {
        Level::Error => "error",
        Level::Warning => "warning",
        Level::Notice => "notice",
    };
    let properties: Vec<_> = properties
        .iter()
        .map(|(key, value)| {
            let value = escape(value).replace(':', "%3A").replace(',', "%2C");
            format!("{key}={value}")
        })
        .collect();
    let message: String = message.chars().take(MAX_MESSAGE_CHARS).collect();
    format!("::{name} {}::{}", properties.join(","), escape(&message))
}

fn escape(text: &str) -> String {
    without_legacy_commands(text).replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

/// `::` counts only at the start of a line, which the prefix takes.
fn inert(text: &str) -> String {
    without_legacy_commands(text)
        .lines()
        .flat_map(|line| line.split('\r'))
        .map(|line| format!("preapply: {line}\n"))
        .collect()
}

/// The runner obeys `##[command]` anywhere in a line.
fn without_legacy_commands(text: &str) -> String {
    text.replace("##[", "## [")
}

/// Relies on `tracing_subscriber` writing each event in one call.
struct PlainText;

impl io::Write for PlainText {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        io::stdout().write_all(inert(&String::from_utf8_lossy(bytes)).as_bytes())?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_stays_on_one_line_and_keeps_its_properties() {
        let line = command(
            Level::Error,
            &[("file", "a,line=9::b%0A.tf"), ("line", "2")],
            "100%\r\n::add-mask::x ##[error]y",
        );
        assert_eq!(
            line,
            "::error file=a%2Cline=9%3A%3Ab%250A.tf,line=2::100%25%0D%0A::add-mask::x ## [error]y"
        );
    }

    #[test]
    fn a_long_message_is_cut_between_characters() {
        let line = command(Level::Notice, &[("title", "t")], &"é".repeat(5000));
        assert_eq!(line.matches('é').count(), MAX_MESSAGE_CHARS);
    }

    #[test]
    fn plain_text_holds_no_command() {
        assert_eq!(
            inert("::error::a\r  ::stop-commands::b\nc ###[add-mask]d\n"),
            "preapply: ::error::a\npreapply:   ::stop-commands::b\npreapply: c ### [add-mask]d\n"
        );
    }
}
