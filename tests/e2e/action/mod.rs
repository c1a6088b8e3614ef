//! The real `action.yml`, in the workflows that the docs show.

mod act;
pub(crate) mod get_binary;
mod github;

use serde_json::json;

use self::act::{Annotation, Repository, example};
use crate::support::hcl::{default_account, namespace};
use crate::support::*;

#[test]
fn a_check_keeps_one_comment_and_fails_only_when_blocked() {
    let repository = Repository::new();
    let (project, workflow) = (&repository.project, example("check.yml", &[]));
    project.write("main.tf", hcl!["# The team's accounts.", default_account()]);

    let job = repository.run("pull_request", &workflow).passes();
    let outputs = job.outputs(["outcome", "findings", "has-changes", "plan-file"]);
    assert_eq!(outputs, ["repairable", "1", "true", ""], "{job}");
    assert_eq!(job.report()["findings"][0]["address"], DEFAULT_ACCOUNT);
    let annotation = only_annotation(job.annotations(), "warning", DEFAULT_ACCOUNT);
    let place =
        json!({"title": "already-exists (repairable)", "file": "infra/main.tf", "line": "2"});
    assert_eq!(annotation.properties, place);
    assert!(job.summary().contains("already-exists"), "{job}");
    assert!(repository.github.only_comment().ends_with(&job.summary()), "{job}");

    project.create("configmaps/settings", json!({}));
    project.write("main.tf", hcl![resource("config_map_v1.settings", "settings")]);
    let job = repository.run("pull_request", &workflow).fails();
    let totals = r#"{"add":1,"change":0,"destroy":0}"#;
    assert_eq!(job.outputs(["outcome", "plan"]), ["blocked", totals], "{job}");
    let input = "`adopt: kubernetes_config_map_v1.settings`";
    only_annotation(job.annotations(), "error", input);
    assert!(job.summary().contains(input) && !job.printed().contains("--adopt"), "{job}");
    let comment = repository.github.only_comment();
    assert!(comment.contains("settings") && comment.ends_with(&job.summary()), "{comment}");

    project.write("main.tf", hcl![resource("config_map_v1.a", "a").with("unheard_of = 1")]);
    let job = repository.run("pull_request", &workflow).fails();
    assert_eq!(job.outputs(["outcome", "plan"]), ["error", ""], "{job}");
    assert!(job.outputs(["error"])[0].contains("unheard_of"), "{job}");
    only_annotation(job.annotations(), "error", "unheard_of");
    assert_eq!(job.report()["outcome"], "error");
    let comment = repository.github.only_comment();
    assert!(comment.contains("error") && !comment.contains("unheard"), "{comment}");
    assert!(!repository.state.exists());
}

#[test]
fn a_read_only_token_costs_only_the_comment() {
    let repository = Repository::new();
    repository.github.thread().is_read_only = true;
    repository.project.write("main.tf", hcl![resource("config_map_v1.new", "new")]);
    let job = repository.run("pull_request", &example("check.yml", &[])).passes();
    assert_eq!(job.outputs(["outcome", "findings"]), ["ready", "0"], "{job}");
    only_annotation(job.annotations(), "warning", "pull-requests: write");
    assert_eq!(repository.github.thread().comments, NOTHING);
}

#[test]
fn names_and_inputs_are_never_obeyed() {
    let repository = Repository::new();
    let project = &repository.project;
    let key = r#"\n::error::a ##[error]b <img src=c> @d"#;
    let account = default_account().with(&format!(r#"for_each = toset(["{key}"])"#));
    project.write("main.tf", hcl![r#"variable "note" {}"#, account]);
    let marker = project.sandbox.dir().join("obeyed");
    let input = format!(r#"plan-args: -var=note="$(touch {})""#, marker.display());

    let job = repository.run("pull_request", &example("check.yml", &[&input])).passes();
    only_annotation(job.annotations(), "warning", "<img src=c>");
    assert!(job.printed().contains("<img src=c>") && !job.printed().contains("##["), "{job}");
    assert!(!marker.exists());
    let comment = repository.github.only_comment();
    let prose: String = comment.split('`').step_by(2).collect();
    assert!(comment.contains("src"), "{comment}");
    assert!(!prose.contains(" <img") && !prose.contains(" @d"), "{comment}");
}

#[test]
fn a_repair_on_a_pull_request_must_be_allowed() {
    let repository = Repository::new();
    repository.project.write("main.tf", hcl![default_account()]);
    let repair = |inputs| repository.run("pull_request", &example("check.yml", inputs));

    let job = repair(&["command: repair"]).fails();
    only_annotation(job.annotations(), "error", "allow-on-pull-request");
    assert!(!repository.state.exists());

    let job =
        repair(&["command: repair", "allow-on-pull-request: true", "comment: false"]).passes();
    assert_eq!(job.outputs(["outcome"]), ["repaired"], "{job}");
    assert!(repository.state.exists());
    assert_eq!(repository.github.thread().comments, NOTHING);
}

#[test]
fn a_repair_runs_when_the_pull_request_is_merged() {
    let repository = Repository::new();
    repository.project.write("main.tf", hcl![default_account()]);
    let job = repository.run("merge", &example("check.yml", &["command: repair"])).passes();
    assert_eq!(job.outputs(["outcome"]), ["repaired"], "{job}");
    assert!(repository.github.only_comment().contains("already-exists"), "{job}");
}

#[test]
fn what_was_written_before_an_error_is_shown() {
    let repository = Repository::new();
    let project = &repository.project;
    project.write("main.tf", hcl![default_account()]);
    let spy = project.spy(
        r#"case "$*" in *"state push"*) "$real" "$@" && touch "$lab/pushed"; exit; esac
           [ -e "$lab/pushed" ] && { echo "Error: s3cret" >&2; exit 1; }"#,
    );
    let inputs = ["command: repair", &format!("terraform: {spy}")];
    let job = repository.run("merge", &example("check.yml", &inputs)).fails();
    assert_eq!(job.outputs(["outcome"]), ["error"], "{job}");
    assert_eq!(job.report()["outcome"], "error");
    let is_told = |it: &Annotation| it.level == "error" && it.message.contains("s3cret");
    assert!(job.annotations().iter().any(is_told), "{job}");
    for page in [job.summary(), repository.github.only_comment()] {
        let page = page.replace('\\', "");
        assert!(page.contains(DEFAULT_ACCOUNT) && !page.contains("s3cret"), "{page}");
    }
}

#[test]
fn a_repair_lets_the_first_apply_pass() {
    let repository = Repository::new();
    let (project, workflow) = (&repository.project, example("repair.yml", &[]));
    let account = default_account().namespace("${var.team}");
    project.write("prod.tfvars", r#"team = "@NS@""#);
    project.configure(hcl![r#"variable "team" {}"#, namespace(), account]);
    project.apply(&["-var-file=prod.tfvars"]).exits(1).says("already exists");

    let job = repository.run("push", &workflow).passes();
    let [status, findings, plan] = job.outputs(["outcome", "findings", "plan-file"]);
    assert_eq!([status, findings], ["repaired", "2"], "{job}");
    assert!(plan.starts_with('/') && plan.ends_with("/infra/tfplan"), "{plan}");
    let levels: Vec<_> = job.annotations().into_iter().map(|it| it.level).collect();
    assert_eq!(levels, ["notice", "notice"]);
    assert!(job.printed().contains("0 added, 1 changed, 0 destroyed"), "{job}");
    let secrets = &project.live("serviceaccounts/default")["imagePullSecrets"];
    assert_eq!(*secrets, json!([{"name": "registry"}]));

    let job = repository.run("push", &workflow).passes();
    assert_eq!(job.outputs(["outcome", "has-changes"]), ["ready", "false"], "{job}");
    assert!(!job.printed().contains("Apply complete"), "{job}");
    assert_eq!(repository.github.thread().comments, NOTHING);
}

#[test]
fn an_apply_names_its_failed_step_and_keeps_terraforms_words_in_the_log() {
    let repository = Repository::new();
    let (project, workflow) = (&repository.project, example("apply.yml", &[]));
    project.write("prod.tfvars", "");
    let failing = r#"resource "terraform_data" "step" {
      provisioner "local-exec" { command = "echo '::error::s3cret'; test -e ${local.mended}" }
    }"#;
    let mended = project.sandbox.dir().join("mended");
    project.write(
        "main.tf",
        hcl![failing, default_account(), format!("locals {{ mended = {mended:?} }}")],
    );
    let on_a_pull_request = example("check.yml", &["command: apply", "auto-approve: true"]);
    let job = repository
        .run("pull_request", &on_a_pull_request.replace("          out: tfplan\n", ""))
        .fails();
    only_annotation(job.annotations(), "error", "apply is refused");

    let job = repository.run("push", &workflow).fails();
    assert_eq!(job.outputs(["outcome", "attempts"]), ["failed", "1"], "{job}");
    let errors = Vec::from_iter(job.annotations().into_iter().filter(|it| it.level == "error"));
    let annotation = only_annotation(errors, "error", "its provisioner");
    assert_eq!(
        (&annotation.properties["file"], &annotation.properties["line"]),
        (&json!("infra/main.tf"), &json!("1"))
    );
    let summary = job.summary();
    assert!(summary.contains("command: apply") && !summary.contains("s3cret"), "{summary}");
    assert!(job.printed().contains("s3cret"), "{job}");

    project.sandbox.write(mended, "");
    let job = repository.run("push", &workflow).passes();
    assert_eq!(job.outputs(["outcome"]), ["applied"], "{job}");
}

#[test]
fn a_wait_that_runs_out_fails_the_step() {
    let repository = Repository::new();
    let wait = |namespaces: &str, timeout: &str| {
        let inputs = ["command: wait", &format!("namespaces: {namespaces:?}"), timeout];
        repository.run("pull_request", &example("check.yml", &inputs))
    };
    let ready = &repository.project.namespace;
    let job = wait(&format!("default\n{ready}"), "timeout: 2m").passes();
    assert_eq!(job.outputs(["outcome", "has-changes"]), ["ready", ""], "{job}");

    let job = wait(&format!("{ready}-never"), "timeout: 3s").fails();
    assert_eq!(job.outputs(["outcome"]), ["blocked"], "{job}");
    only_annotation(job.annotations(), "error", "-never");
    assert_eq!(repository.github.thread().comments, NOTHING);
}

#[track_caller]
fn only_annotation(mut annotations: Vec<Annotation>, level: &str, text: &str) -> Annotation {
    let is_it = |it: &Annotation| it.level == level && it.message.contains(text);
    let is_alone = matches!(&annotations[..], [it] if is_it(it));
    assert!(is_alone, "expected one {level} with {text:?} in {annotations:#?}");
    annotations.remove(0)
}
