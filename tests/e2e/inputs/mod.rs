//! Arguments, variables and files, given to Terraform and to preapply.

mod approved;
mod arguments;
mod files;
mod logs;
mod terminal;
mod tuning;
mod variables;

use preapply_tests::{Project, Run, binary};
use serde_json::Value;

/// Runs a line of bash, in which `$preapply` and `$terraform` are the programs.
fn bash(project: &Project, line: &str) -> Run {
    let mut bash = project.command("bash");
    bash.env("preapply", binary("preapply")).env("terraform", &project.engine);
    Run::of(bash.args(["-c", line]))
}

/// The value that a saved plan gives to the output `seen`.
fn seen_in(project: &Project, plan: &str) -> Value {
    let plan = project.terraform(&["show", "-json", plan]).exits(0).json();
    plan["planned_values"]["outputs"]["seen"]["value"].clone()
}
