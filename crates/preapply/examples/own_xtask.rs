//! Another project's xtask: `deploy DIR` repairs and applies, and `preapply ...` is the whole tool.
//!
//!     cargo run --example own_xtask -- deploy DIR

use std::error::Error;
use std::process::{Command, ExitCode};

use preapply::{Interrupt, Options};

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    match &args[..] {
        [task, dir] if task == "deploy" => deploy(dir),
        [task, ..] if task == "preapply" => Ok(preapply::cli::main(args)),
        _ => Err("usage: own_xtask deploy DIR | preapply ARGS".into()),
    }
}

#[tokio::main(flavor = "current_thread")]
async fn deploy(dir: &str) -> Result<ExitCode, Box<dyn Error>> {
    let mut options = Options::default();
    options.dir = dir.into();
    options.out = Some("tfplan".into());
    options.interrupt = Interrupt::on_signals()?;

    let report = preapply::repair(&options).await?;
    print!("{}", report.to_text());
    // There is no plan if a person must act first.
    let Some(plan) = &report.plan_file else { return Ok(report.exit_code().into()) };
    let applied = Command::new("terraform").current_dir(dir).arg("apply").arg(plan).status()?;
    Ok(if applied.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
