//! `preapply apply`: the repair and the apply in one, the cause of a failure, and a second try.

mod causes;
mod command;
mod second_tries;

use preapply_tests::{Finding, Package, Project, Run, Running, Signal};
use serde_json::{Value, json};

use crate::rollouts::{
    PATIENTLY, awaited, cluster_with_nodes, hook, object, project_on, with, workload,
};
use crate::support::*;

const GO: [&str; 2] = ["apply", "--auto-approve"];
const FAILED: i32 = 4;
const APP: &str = "helm_release.app";
const IMAGE: &str = "/spec/template/spec/containers/0/image";

#[track_caller]
fn apply(project: &Project, more: &[&str]) -> Run {
    project.report(&[&GO, more].concat())
}

/// The one failed step of a run that has begun to apply.
#[track_caller]
fn failure(run: &Run) -> Finding {
    assert_eq!(run.clone().exits(FAILED).json()["outcome"], "failed");
    run.finding("apply-failed", "blocked")
}

#[track_caller]
fn until_it_says(running: &mut Running, text: &str) {
    let is_there = |it: &mut Running| it.printed().contains(text) || !it.is_running();
    preapply_tests::eventually(text, || is_there(running).then_some(()));
    assert!(running.printed().contains(text), "expected {text:?} in {}", running.printed());
}

fn web(image: &str) -> Value {
    with(workload("Deployment", "web", 2, "10m"), IMAGE, image.into())
}

/// A step that lasts until the file `../go` is there.
fn held_step(after: &str) -> String {
    format!(
        r#"resource "terraform_data" "held" {{
          depends_on = [{after}]
          provisioner "local-exec" {{ command = "until [ -e ../go ]; do sleep 0.1; done" }}
        }}"#
    )
}
