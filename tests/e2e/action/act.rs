//! A repository whose workflows run under `act`, on this machine and with no network.

use std::path::PathBuf;
use std::{env, fmt, fs};

use preapply_tests::{Package, Project, Run, binary, repository};
use serde_json::{Value, json};

use super::github::{GitHub, PULL_REQUEST, REPOSITORY};
use crate::support::project_with_namespace;

/// How the examples in the docs name the Action.
const USES: &str = concat!("uses: OWNER/preapply@v", env!("CARGO_PKG_VERSION"));
const STEP_ID: &str = "preapply";

/// Holds the Action in `action`, and the project in `infra`.
pub(super) struct Repository {
    pub(super) project: Project<'static>,
    pub(super) github: GitHub,
    /// Outside the checkout, which each job gets afresh.
    pub(super) state: PathBuf,
    root: PathBuf,
}

/// What act logged of a job.
pub(super) struct Job {
    run: Run,
    events: Vec<Value>,
    report: PathBuf,
}

#[derive(Debug, PartialEq)]
pub(super) struct Annotation {
    pub(super) level: String,
    pub(super) properties: Value,
    pub(super) message: String,
}

/// A workflow of `docs/examples`, with `inputs` added to the Action's step.
pub(super) fn example(name: &str, inputs: &[&str]) -> String {
    let text = fs::read_to_string(repository().join("docs/examples").join(name)).unwrap();
    let text = text.replace(&format!("- {USES}"), &format!("- id: {STEP_ID}\n        {USES}"));
    let step = format!("{USES}\n        with:\n");
    assert!(text.contains(&step), "{name} does not use the Action");
    // `wait` makes no plan to leave.
    let waits = inputs.contains(&"command: wait");
    let text = if waits { text.replace("          out: tfplan\n", "") } else { text };
    let given = format!("binary: {}", binary("preapply-action").display());
    let inputs = [&[given.as_str()], inputs].concat();
    let inputs: String = inputs.iter().map(|input| format!("          {input}\n")).collect();
    text.replace(&step, &format!("uses: ./action\n        with:\n{inputs}"))
        // The lab's Terraform is on the path already.
        .replace("      - uses: hashicorp/setup-terraform@v4\n", "")
}

impl Repository {
    pub(super) fn new() -> Self {
        let mut project = project_with_namespace();
        let [root, state] = ["repository", "state"].map(|name| project.sandbox.dir().join(name));
        project.dir = root.join("infra");
        let plugins = format!("-plugin-dir={}", project.plugins.display());
        project.env.insert("TF_CLI_ARGS_init", plugins.into());
        let backend = json!({"terraform": {"backend": {"local": {"path": state}}}});
        project.write("backend.tf.json", backend.to_string());
        project.write(".gitignore", ".terraform*\n");
        for file in ["action.yml", "crates/preapply-action/get-binary.sh"] {
            let contents = fs::read(repository().join(file)).unwrap();
            project.sandbox.write(root.join("action").join(file), contents);
        }
        let commit =
            "git init -q && git -c user.name=lab -c user.email= commit -qm start --allow-empty";
        Run::of(project.command("sh").args(["-c", commit]).current_dir(&root)).exits(0);
        Self { project, github: GitHub::start(), state, root }
    }

    /// `merge` stands for the event that closes a merged pull request.
    pub(super) fn run(&self, event: &str, workflow: &str) -> Job {
        let sandbox = &self.project.sandbox;
        let report = sandbox.write("report.json", "");
        // act removes the runner's folders with the job.
        let keep_report = format!(
            "      - if: always() && steps.{STEP_ID}.outputs.report != ''\n        \
             run: cp '${{{{ steps.{STEP_ID}.outputs.report }}}}' {report:?}\n"
        );
        let path = self.root.join(".github/workflows/test.yml");
        // act closes a failed step's terminal at once, and loses what it has not read by then.
        let real = binary("preapply-action").display().to_string();
        let linger = format!(r#"'{real}' "$@" || {{ code=$?; sleep 1; exit $code; }}"#);
        let lingering = sandbox.script("preapply-action", &linger).display().to_string();
        sandbox.write(path, workflow.replace(&real, &lingering) + &keep_report);
        let payload = match event {
            "merge" => {
                json!({"action": "closed", "pull_request": {"number": PULL_REQUEST, "merged": true}})
            }
            "push" => json!({"ref": "refs/heads/main"}),
            _ => json!({"number": PULL_REQUEST, "pull_request": {"number": PULL_REQUEST}}),
        };
        let event = if event == "merge" { "pull_request" } else { event };
        let mut act = self.project.command(Package::ACT.program().unwrap());
        act.current_dir(&self.root)
            .env("ACT_DISABLE_VERSION_CHECK", "1")
            .args([event, "--json", "--platform", "ubuntu-latest=-self-hosted"])
            .args(["--no-cache-server", "--action-offline-mode", "--container-daemon-socket", "-"])
            .args(["--secret", "GITHUB_TOKEN=token-of-the-workflow"])
            .args(["--env", &format!("GITHUB_API_URL={}", self.github.url())])
            .args(["--env", &format!("GITHUB_REPOSITORY={REPOSITORY}")])
            .arg("--eventpath")
            .arg(sandbox.write("event.json", payload.to_string()));
        let run = Run::of(&mut act);
        let events = run.stdout.lines().filter_map(|line| serde_json::from_str(line).ok());
        Job { events: events.collect(), run, report }
    }
}

impl Job {
    #[track_caller]
    pub(super) fn passes(self) -> Self {
        self.ends_in("success")
    }

    #[track_caller]
    pub(super) fn fails(self) -> Self {
        self.ends_in("failure")
    }

    /// The Action's outputs with these names, as later steps see them.
    pub(super) fn outputs<const N: usize>(&self, names: [&str; N]) -> [String; N] {
        names.map(|name| {
            let is_it =
                |event: &&Value| event["name"] == name && event["stepID"] == json!([STEP_ID]);
            self.commands(&["set-output"]).find(is_it).map(|e| text(&e["arg"])).unwrap_or_default()
        })
    }

    /// The file that the `report` output names.
    pub(super) fn report(&self) -> Value {
        serde_json::from_slice(&fs::read(&self.report).unwrap()).unwrap()
    }

    pub(super) fn summary(&self) -> String {
        self.commands(&["summary"]).next().map(|event| text(&event["content"])).unwrap_or_default()
    }

    pub(super) fn annotations(&self) -> Vec<Annotation> {
        let read = |event: &Value| Annotation {
            level: text(&event["command"]),
            properties: event["kvPairs"].clone(),
            message: text(&event["arg"]),
        };
        self.commands(&["error", "warning", "notice"]).map(read).collect()
    }

    /// What the steps printed, without workflow commands.
    pub(super) fn printed(&self) -> String {
        let lines = self.events.iter().filter(|event| event["raw_output"] == true);
        lines.map(|event| text(&event["msg"])).collect()
    }

    fn commands<'a>(&'a self, names: &'a [&str]) -> impl Iterator<Item = &'a Value> {
        self.events.iter().filter(|event| names.iter().any(|name| event["command"] == *name))
    }

    #[track_caller]
    fn ends_in(self, result: &str) -> Self {
        let ended = self.events.iter().any(|event| event["jobResult"] == result);
        assert!(ended, "expected {result} from {self}");
        self
    }
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "act:\n{}", self.run.stderr)?;
        self.events.iter().try_for_each(|event| writeln!(f, "{}", text(&event["msg"]).trim_end()))
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
