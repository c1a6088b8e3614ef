//! The main step: runs the command, and publishes its report.

use std::fs;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail};
use preapply::unstable::{prepare_outputs, remove_plan, respell, write_reports};
use preapply::{Interrupt, Outcome, Report, markdown_text};
use serde_json::json;

use crate::comment::{self, Draft};
use crate::event::Event;
use crate::inputs::{self, Command, Inputs};
use crate::repository::RootModule;
use crate::spelling::as_inputs;
use crate::{annotations, log, runner};

/// An error can quote Terraform or a credential plugin, and only the log masks secrets reliably.
const FAILED: &str = "preapply stopped with an error. The job's log has the message.\n\n";

pub(crate) async fn step() -> Result<ExitCode> {
    log::init();
    run().await.inspect_err(|error| {
        // The error to tell of is the first one, even if these cannot be written.
        let _ = runner::set_output("outcome", &Outcome::Error.to_string());
        let _ = runner::set_output("error", &format!("{error:#}"));
        if let Ok(inputs) = Inputs::parse(inputs::from_runner) {
            let _ = remove_plan(&inputs.options);
        }
    })
}

async fn run() -> Result<ExitCode> {
    let mut inputs = Inputs::parse(inputs::from_runner)?;
    let event = Event::from_runner()?;
    refuse_early_repair(&inputs, &event)?;
    let checkout = runner::required("GITHUB_WORKSPACE")?;
    let module = RootModule::locate(&inputs.options.dir, Path::new(&checkout))?;
    let scratch = runner::scratch_dir()?;
    inputs.options.interrupt = Interrupt::on_signals()?;

    let command = match &inputs.command {
        Command::Check => preapply::Command::Check,
        Command::Repair => preapply::Command::Repair,
        Command::Apply => preapply::Command::Apply,
        Command::Wait(wait) => preapply::Command::Wait(wait.clone()),
    };
    let (name, workspace) = (module.name(), preapply::workspace(&inputs.options.dir));
    prepare_outputs(&inputs.options)
        .map_err(|error| anyhow!(respell(&error.to_string(), as_inputs)))?;
    // The report's files are written once its advice is spelled as inputs.
    let mut quiet = inputs.options.clone();
    quiet.reports.clear();
    let mut report = preapply::run(&quiet, &command).await.respelled(as_inputs);
    write_reports(&inputs.options, &mut report);
    // First, so that what was written is on record even if the runner's files cannot be.
    log::plain(&report.to_text());

    let failed = if report.error.is_some() { FAILED } else { "" };
    let heading = heading(&inputs.command, &name, &workspace) + failed;
    let page = |max_bytes: usize| {
        let room = max_bytes.saturating_sub(heading.len());
        format!("{heading}{}", report.to_markdown_within(room))
    };
    runner::add_summary(&page(runner::MAX_SUMMARY_BYTES))?;
    // `wait` is about no root module, and would overwrite the comment of a check beside it.
    let has_module = !matches!(inputs.command, Command::Wait(_));
    if inputs.comment && has_module && event.pull_request_number().is_some() {
        let draft = Draft::new(&name, &workspace, &page(comment::MAX_TEXT_BYTES));
        output_file("comment-file", &scratch.join("comment.md"), draft.body())?;
    }

    publish(&report, &module, &scratch)?;
    match report.error.as_ref().map(|it| respell(it, as_inputs)) {
        // That an apply has begun is what the next step must know.
        Some(error) if report.outcome() == Outcome::Failed => {
            runner::set_output("error", &error)?;
            log::problem(log::Level::Error, &error);
        }
        Some(error) => bail!("{error}"),
        None => {}
    }
    Ok(match report.outcome() {
        Outcome::Ready | Outcome::Repairable | Outcome::Repaired => ExitCode::SUCCESS,
        _ => ExitCode::from(report.exit_code()),
    })
}

fn refuse_early_repair(inputs: &Inputs, event: &Event) -> Result<()> {
    let command = inputs.command.name();
    let writes = matches!(inputs.command, Command::Repair | Command::Apply);
    if writes && event.is_unmerged() && !inputs.allow_on_pull_request {
        let done = if command == "apply" { "created" } else { "adopted" };
        bail!(
            "{command} is refused on a {} event: if the pull request were abandoned, the next apply \
             would destroy what {command} had {done}. Use `command: check` here, or set \
             `allow-on-pull-request: true` if this job applies the change.",
            event.name
        );
    }
    Ok(())
}

fn heading(command: &Command, module: &str, workspace: &str) -> String {
    match command {
        Command::Wait(_) => "`preapply wait`\n\n".to_owned(),
        _ => format!(
            "`preapply {}` in directory {} (workspace {})\n\n",
            command.name(),
            markdown_text(module),
            markdown_text(workspace),
        ),
    }
}

fn publish(report: &Report, module: &RootModule, scratch: &Path) -> Result<()> {
    for command in annotations::commands(&report.findings, module) {
        println!("{command}");
    }
    output_file("report", &scratch.join("report.json"), &report.to_json())?;
    if report.outcome() == Outcome::Error {
        return Ok(());
    }
    runner::set_output("outcome", &report.outcome().to_string())?;
    if let Some(plan) = report.plan {
        let totals = json!({"add": plan.add, "change": plan.change, "destroy": plan.destroy});
        runner::set_output("plan", &totals.to_string())?;
    }
    runner::set_output("findings", &report.findings.len().to_string())?;
    if let Some(attempts) = report.attempts {
        runner::set_output("attempts", &attempts.to_string())?;
    }
    if let Some(path) = &report.plan_file {
        runner::set_output("plan-file", &path.to_string_lossy())?;
    }
    if let Some(has_changes) = report.has_changes {
        runner::set_output("has-changes", &has_changes.to_string())?;
    }
    Ok(())
}

fn output_file(output: &str, path: &Path, text: &str) -> Result<()> {
    fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))?;
    runner::set_output(output, &path.to_string_lossy())
}
