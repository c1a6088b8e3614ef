//! The command line, for a binary or an xtask of your own to call.

mod args;
mod log;

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;

use anstream::{AutoStream, ColorChoice};
use clap::{CommandFactory, Parser};
use preapply_core::Rule;

use crate::{Error, Interrupt, Options, Report, Wait};
use args::{Cli, Command, Format};

/// Does all that the `preapply` binary does. `args` begin with the program's name.
///
/// It starts its own Tokio runtime, so call it from outside one. It takes over SIGINT and SIGTERM.
pub fn main(args: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> ExitCode {
    let Cli { command, common } = match Cli::try_parse_from(args) {
        Ok(cli) => cli,
        Err(usage) => {
            // There is nowhere left to report a closed stream. clap's own code, 2, means repairs here.
            let _ = usage.print();
            return ExitCode::from(u8::from(usage.use_stderr()));
        }
    };
    let (format, log) = (common.format, log::Log::new(common.verbose));
    let result = log.during(|| run(command, common.into_options(), format));
    result.and_then(|(output, code)| print(&output).map(|()| code.into())).unwrap_or_else(|error| {
        log.error(&error);
        ExitCode::FAILURE
    })
}

/// The definition of the command line, for generating references.
pub fn command() -> clap::Command {
    Cli::command()
}

/// The output and the exit code.
fn run(command: Command, options: Options, format: Format) -> Result<(String, u8), Error> {
    let report = match command {
        Command::Explain { rule } => return Ok((explain(rule), 0)),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut self::command(), "preapply", &mut script);
            return Ok((String::from_utf8_lossy(&script).into(), 0));
        }
        Command::Check { rules, import_blocks } => {
            block_on(Options { import_blocks, ..rules.over(options) }, async |options| {
                crate::check(options).await
            })
        }
        Command::Repair { rules, out } => {
            block_on(Options { out, ..rules.over(options) }, async |options| {
                crate::repair(options).await
            })
        }
        Command::Undo { plan_args } => {
            block_on(Options { plan_args, ..options }, async |options| crate::undo(options).await)
        }
        Command::Wait { namespaces, selector, all, service_account, with_token } => {
            let wait = Wait { namespaces, selector, all, service_account, with_token };
            block_on(options, async |options| crate::wait(options, &wait).await)
        }
        Command::Adopt { address, id, state, skip, plan_args } => {
            block_on(Options { skip, plan_args, ..options }, async |options| match state {
                Some(file) => crate::adopt_into_file(options, &file, &address, &id).await,
                None => crate::adopt(options, &address, &id).await,
            })
        }
    }?;
    let output = match format {
        Format::Json => report.to_json(),
        Format::Markdown => report.to_markdown(),
        Format::Text => {
            let width = terminal_size::terminal_size_of(io::stdout())
                .map(|(width, _)| usize::from(width.0).min(100));
            report.render_text(AutoStream::choice(&io::stdout()) != ColorChoice::Never, width)
        }
    };
    Ok((output, report.exit_code()))
}

fn block_on(
    mut options: Options,
    work: impl AsyncFnOnce(&Options) -> Result<Report, Error>,
) -> Result<Report, Error> {
    let cannot_start = |cause| Error::Io { action: "start".into(), cause };
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(cannot_start)?;
    let report = runtime.block_on(async {
        options.interrupt = Interrupt::on_signals().map_err(cannot_start)?;
        work(&options).await
    });
    // A name lookup that hangs must not hold up the exit.
    runtime.shutdown_background();
    report
}

fn explain(rule: Option<Rule>) -> String {
    match rule {
        Some(rule) => format!("{rule}: {}\n\n{}", rule.summary(), rule.explanation()),
        None => Rule::all().map(|rule| format!("{rule:<22} {}\n", rule.summary())).collect(),
    }
}

fn print(output: &str) -> Result<(), Error> {
    match anstream::stdout().write_all(output.as_bytes()) {
        // As under `| head`.
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::Io { action: "print the report".into(), cause })
        }
        _ => Ok(()),
    }
}
