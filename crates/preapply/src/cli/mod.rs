//! The command line, for a binary or an xtask of your own to call.

mod args;
mod explain;
mod log;
mod progress;

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use anstream::{AutoStream, ColorChoice};
use clap::{CommandFactory, Parser};
use preapply_report::unstable::Format;

use crate::commands::remove_plan;
use crate::options::{Terminal, split_scopes};
use crate::{Command as Task, Error, Interrupt, Options, Report, Wait};
use args::{Cli, Command};

/// Does all that the `preapply` binary does. `args` begin with the program's name.
///
/// It starts its own Tokio runtime, so call it from outside one. It takes over SIGINT, SIGTERM and SIGHUP.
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
    let mut options = common.into_options();
    if let Command::Check { plan, .. } = &command {
        options.plan.clone_from(plan);
    }
    if let Command::Repair { rules, out } | Command::Check { rules, out, .. } = &command {
        (options.out, options.expect) = (out.clone(), rules.expect.clone());
    }
    let result = log.during(|| run(command, options.clone(), format));
    let (printed, error) = match result {
        Ok((output, code, error)) => (print(&output).map(|()| code), error),
        Err(error) => (Err(error), None),
    };
    if printed.is_err() {
        // The error to tell of is the first one.
        let _ = remove_plan(&options);
    }
    // The same line as for any other error, after the report of what came before it.
    error.into_iter().for_each(|message| log.error(&Error::Input(message)));
    printed.inspect_err(|error| log.error(error)).map_or(ExitCode::FAILURE, Into::into)
}

/// The definition of the command line, for generating references.
pub fn command() -> clap::Command {
    Cli::command()
}

#[derive(Clone, Copy)]
struct Screen {
    is_coloured: bool,
    /// `None` if it is no terminal.
    width: Option<usize>,
}

impl Screen {
    fn of_stdout() -> Self {
        let size = terminal_size::terminal_size_of(io::stdout());
        Self {
            is_coloured: AutoStream::choice(&io::stdout()) != ColorChoice::Never,
            width: size.map(|(width, _)| usize::from(width.0).min(100)),
        }
    }
}

/// The output, the exit code, and the error that ended the run.
fn run(
    command: Command,
    options: Options,
    format: Format,
) -> Result<(String, u8, Option<String>), Error> {
    let (command, options) = match command {
        Command::Explain { words } => {
            return Ok((explain::explain(&words, format, Screen::of_stdout())?, 0, None));
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut self::command(), "preapply", &mut script);
            return Ok((String::from_utf8_lossy(&script).into(), 0, None));
        }
        Command::Check { rules, import_blocks, .. } => {
            (Task::Check, Options { import_blocks, ..rules.over(options) })
        }
        Command::Repair { rules, .. } => (Task::Repair, rules.over(options)),
        Command::Apply { rules, auto_approve, retries, logs } => {
            let terminal = Terminal {
                asks: io::stdin().is_terminal(),
                is_coloured: AutoStream::choice(&io::stderr()) != ColorChoice::Never,
                width: log::width().map(|it| it.min(100)),
            };
            (Task::Apply, Options { auto_approve, retries, logs, terminal, ..rules.over(options) })
        }
        Command::Undo { run, plan_args } => (Task::Undo(run), Options { plan_args, ..options }),
        Command::Wait { namespaces, selector, all, service_account, with_token } => {
            (Task::Wait(Wait { namespaces, selector, all, service_account, with_token }), options)
        }
        Command::Adopt { address, id, state, skip, plan_args } => {
            let task = match state {
                Some(file) => Task::AdoptIntoFile(file, address, id),
                None => Task::Adopt(address, id),
            };
            let (skip, skip_at) = split_scopes(skip);
            (task, Options { skip, skip_at, plan_args, ..options })
        }
    };
    let report = block_on(options, &command)?;
    let output = match format {
        // The error is on standard error, and there is nothing to add to it.
        Format::Text
            if report.error.is_some() && report.findings.is_empty() && report.writes.is_empty() =>
        {
            String::new()
        }
        Format::Text => {
            let Screen { is_coloured, width } = Screen::of_stdout();
            report.render_text(is_coloured, width)
        }
        other => report.render(other),
    };
    Ok((output, report.exit_code(), report.error))
}

fn block_on(mut options: Options, task: &Task) -> Result<Report, Error> {
    let cannot_start = |cause| Error::cannot("start".into(), cause);
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(cannot_start)?;
    let report = runtime.block_on(async {
        options.interrupt = Interrupt::on_signals().map_err(cannot_start)?;
        Ok(crate::run(&options, task).await)
    });
    // A name lookup that hangs must not hold up the exit.
    runtime.shutdown_background();
    report
}

fn print(output: &str) -> Result<(), Error> {
    match anstream::stdout().write_all(output.as_bytes()) {
        // As under `| head`.
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::cannot("print the report".into(), cause))
        }
        _ => Ok(()),
    }
}
