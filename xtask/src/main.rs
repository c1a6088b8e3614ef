//! The project's tasks. Run `cargo xtask --help`.

#[cfg(unix)]
mod audit;
#[cfg(unix)]
mod bench;
#[cfg(unix)]
mod demo;
mod dist;
mod docs;
#[cfg(unix)]
mod lint;
mod shell;
mod table;

use std::env;
use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

/// Handed to preapply's own command line untouched, `--` and `--help` included.
const PREAPPLY_COMMANDS: [&str; 6] = ["check", "repair", "apply", "wait", "adopt", "undo"];

/// The project's tasks.
#[derive(Parser)]
#[command(
    bin_name = "cargo xtask",
    after_help = format!("These run preapply itself: {}", PREAPPLY_COMMANDS.join(", "))
)]
enum Task {
    /// Show a real apply failing, repair it, and show it passing
    #[cfg(unix)]
    Demo(demo::Arguments),
    /// Run the lints, the tests, and a slice of the audit
    #[cfg(unix)]
    Test,
    /// Run what is too slow for every change: other platforms, each way to install, and more versions
    #[cfg(unix)]
    PreRelease,
    /// Check formatting, warnings, workflows, dependencies and the generated docs
    #[cfg(unix)]
    Lint,
    /// Write the generated pages under docs/
    Docs {
        /// Write nothing, and fail if a page is out of date
        #[arg(long)]
        check: bool,
    },
    /// Draw situations, run `check`, really apply, and count where the two disagree
    #[cfg(unix)]
    Audit(audit::Arguments),
    /// Measure preapply beside kubectl and Terraform (Linux only)
    #[cfg(unix)]
    Bench(bench::Arguments),
    /// Build this platform's release archive and its checksum
    Dist(dist::Arguments),
}

fn main() -> ExitCode {
    let args: Vec<OsString> = env::args_os().collect();
    if let Some(command) = args.get(1)
        && PREAPPLY_COMMANDS.iter().any(|name| command == name)
    {
        let rest = args.into_iter().skip(1);
        return preapply::cli::main(["preapply".into()].into_iter().chain(rest));
    }
    match run(Task::parse_from(args)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(task: Task) -> Result<()> {
    match task {
        #[cfg(unix)]
        Task::Demo(arguments) => demo::run(&arguments),
        #[cfg(unix)]
        Task::Test => lint::run().and_then(|()| test("")).and_then(|()| audit::slice()),
        #[cfg(unix)]
        Task::PreRelease => lint::platforms::check().and_then(|()| test("--tests -- --ignored")),
        #[cfg(unix)]
        Task::Lint => lint::run(),
        Task::Docs { check: true } => docs::check(),
        Task::Docs { check: false } => docs::write(),
        #[cfg(unix)]
        Task::Audit(arguments) => audit::run(&arguments),
        #[cfg(unix)]
        Task::Bench(arguments) => bench::run(&arguments),
        Task::Dist(arguments) => dist::run(&arguments),
    }
}

#[cfg(unix)]
fn test(selection: &str) -> Result<()> {
    // Tests spend part of their time waiting for a cluster, so one more than there are cores can run.
    let threads = std::thread::available_parallelism()?.get() + 1;
    let threads = env::var_os("RUST_TEST_THREADS").unwrap_or(threads.to_string().into());
    let mut cargo = shell::cargo(&format!("test --workspace --locked --no-fail-fast {selection}"));
    shell::run(cargo.env("RUST_TEST_THREADS", threads))
}
