//! A signal at each step of the longest repair: record, create, wait, fill in, verify.

use std::fs;

use preapply_tests::{Project, Run, Signal, eventually};

use crate::support::hcl::{MANAGED_NAMESPACE, default_account, namespace};
use crate::support::*;

/// The first push records the namespace with an empty uid. It is created, and the next fills it in.
#[derive(Clone, Copy, Debug)]
enum Step {
    Planning,
    BeforeRecording,
    Recording,
    BeforeCreating,
    AfterCreating,
    AfterFillingIn,
}

const STEPS: [Step; 6] = [
    Step::Planning,
    Step::BeforeRecording,
    Step::Recording,
    Step::BeforeCreating,
    Step::AfterCreating,
    Step::AfterFillingIn,
];

#[test]
fn sigint_leaves_no_lock_and_no_temporary_file() {
    stops_cleanly_at(&STEPS, Signal::INT);
}

#[test]
fn sigterm_leaves_no_lock_and_no_temporary_file() {
    stops_cleanly_at(&[Step::Recording], Signal::TERM);
}

#[test]
#[ignore = "`cargo xtask pre-release` runs it"]
fn sigterm_is_taken_like_sigint_at_each_step() {
    stops_cleanly_at(&STEPS, Signal::TERM);
}

#[test]
fn a_fresh_runner_finishes_after_sigkill() {
    let mut pipeline = Pipeline::new();
    for step in STEPS {
        pipeline.start_over();
        assert_eq!(pipeline.interrupt(step, Signal::KILL).code, None);
        eventually("the orphaned Terraform to unlock", || {
            pipeline.server.store().lock.is_none().then_some(())
        });
        pipeline.finish_on_a_fresh_runner(step);
    }
}

/// The states that these signals can leave are those that the test above recovers from.
fn stops_cleanly_at(steps: &[Step], signal: Signal) {
    let mut pipeline = Pipeline::new();
    for &step in steps {
        pipeline.start_over();
        pipeline.interrupt(step, signal).exits(1).says("interrupted");
        assert!(pipeline.server.store().lock.is_none(), "still locked after {step:?}");
        pipeline.project.assert_no_temporary_files();
        let is_recorded = pipeline.project.entries().contains_key("kubernetes_namespace_v1.team");
        assert!(is_recorded || !pipeline.project.namespace_exists(), "an orphan after {step:?}");
    }
    pipeline.finish_on_a_fresh_runner(*steps.last().unwrap());
}

struct Pipeline {
    project: Project<'static>,
    server: StateServer,
}

impl Pipeline {
    fn new() -> Self {
        let (project, server) = (project(), StateServer::start());
        project.configure(hcl![server.backend(), r#"provider "kubernetes" {}"#]);
        Self { project, server }
    }

    /// An empty state and a new namespace, without paying for another `init`.
    fn start_over(&mut self) {
        self.server.store().state.clear();
        self.project.namespace.push('x');
        self.project
            .write("team.tf", hcl![namespace(), default_account().namespace(MANAGED_NAMESPACE)]);
    }

    /// Holds a repair at `step`, signals it, and lets go.
    fn interrupt(&self, step: Step, signal: Signal) -> Run {
        // `hold` stands for a Terraform that has yet to start its work, or is just done with it.
        let at_push = |number: usize, action: &str| {
            format!(
                r#"hold() {{ touch "$lab/held"; while [ -e "$lab/held" ]; do sleep 0.05; done; }}
                case "$*" in *"state push"*)
                  [ "$(grep -c 'state push' "$lab/calls")" = {number} ] && {{ trap '' INT TERM; {action}; }}
                esac"#
            )
        };
        let (before, after) = ("hold; exit 1", r#""$real" "$@" && hold; exit"#);
        let (stall, hook) = match step {
            Step::Planning => {
                (None, r#"case " $* " in *" plan "*) touch "$lab/held"; esac"#.to_owned())
            }
            Step::BeforeRecording => (None, at_push(1, before)),
            Step::Recording => (Some("POST"), String::new()),
            Step::BeforeCreating => (None, at_push(1, after)),
            Step::AfterCreating => (None, at_push(2, before)),
            Step::AfterFillingIn => (None, at_push(2, after)),
        };
        self.server.store().stall = stall;
        let held = self.project.sandbox.dir().join("held");
        let mut repair = self.project.start(&["repair", "--terraform", &self.project.spy(&hook)]);
        repair.until(&format!("{step:?}"), || held.exists() || self.server.store().has_stalled);
        repair.signal(signal);

        let _ = fs::remove_file(held);
        self.server.store().stall = None;
        self.server.store().has_stalled = false;
        repair.finish()
    }

    fn finish_on_a_fresh_runner(&self, step: Step) {
        let project = &self.project;
        let _ = fs::remove_dir_all(project.dir.join(".preapply"));
        project.report(&["repair"]).exits(0);
        project.assert_no_temporary_files();
        let entries = project.entries();
        for (address, object) in
            [("kubernetes_namespace_v1.team", ""), (DEFAULT_ACCOUNT, "serviceaccounts/default")]
        {
            let stored = &entries[address]["attributes"]["metadata"][0];
            assert_eq!(
                stored["uid"],
                project.live(object)["metadata"]["uid"],
                "{address} after {step:?}"
            );
        }
    }
}
