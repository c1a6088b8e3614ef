//! preapply as a GitHub Actions step. `action.yml` calls `run`, then `comment`.

mod annotations;
mod comment;
mod event;
mod inputs;
mod log;
mod repository;
mod run;
mod runner;
mod spelling;

use std::process::ExitCode;

use anyhow::{Result, bail};

use crate::log::Level;

fn main() -> ExitCode {
    dispatch().unwrap_or_else(|error| {
        log::problem(Level::Error, &format!("{error:#}"));
        ExitCode::FAILURE
    })
}

fn dispatch() -> Result<ExitCode> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    match std::env::args_os().nth(1).as_ref().and_then(|a| a.to_str()) {
        Some("run") => return runtime.block_on(run::step()),
        Some("comment") => {
            // The verdict is already given. Nothing that GitHub does may change it.
            if let Err(error) = runtime.block_on(comment::step()) {
                let message = format!("The pull request comment was skipped: {error:#}");
                log::problem(Level::Warning, &message);
            }
            // A name lookup that hangs would otherwise hold up the exit.
            runtime.shutdown_background();
        }
        Some("--version") => println!("preapply-action {}", env!("CARGO_PKG_VERSION")),
        _ => bail!("usage: preapply-action run | comment | --version (action.yml calls these)"),
    }
    Ok(ExitCode::SUCCESS)
}
