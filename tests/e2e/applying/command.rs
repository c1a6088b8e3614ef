//! Approval, and what stays as it is without preapply.

use std::process::Stdio;

use preapply_tests::binary;

use super::*;
use crate::support::hcl::{MANAGED_NAMESPACE, default_account, namespace};

const QUESTION: &str = "Enter a value:";
const LEDGERS: &str = r#"resource "kubernetes_manifest" "crd" {
  manifest = yamldecode(<<-YAML
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: ledgers.@NS@.example.com}
    spec:
      group: @NS@.example.com
      names: {kind: Ledger, plural: ledgers}
      scope: Cluster
      versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
  YAML
  )
}
resource "kubernetes_manifest" "books" {
  manifest = { apiVersion = "@NS@.example.com/v1", kind = "Ledger", metadata = { name = "books" } }
}"#;

#[test]
fn one_command_converges_and_only_with_an_approval() {
    let project = project();
    let account = default_account().namespace(MANAGED_NAMESPACE);
    project.configure(hcl![namespace(), account, r#"output "greeting" { value = "hello" }"#]);
    project.preapply(&["apply"]).exits(1).says("--auto-approve").says("--expect");
    project.terraform(&["plan", "-out=approved"]).exits(0);
    project
        .preapply(&["apply", "--expect=approved", "--skip=plan-changed"])
        .exits(1)
        .says("approves nothing");
    assert!(!project.namespace_exists());

    let run = project.report(&["apply", "--expect", "approved"]).exits(0);
    assert_eq!((&run.json()["outcome"], &run.json()["attempts"]), (&json!("applied"), &json!(1)));
    assert!(
        run.stderr.contains("\ngreeting = \"hello\"\n") && !run.stdout.contains("hello"),
        "{run}"
    );
    assert_eq!(project.changes(&[]), NOTHING);

    let unnamed_ports =
        resource("service_v1.s", "s").with("spec {\n port { port = 80 }\n port { port = 81 }\n }");
    project.write("more.tf", hcl![unnamed_ports, resource("config_map_v1.c", "c")]);
    assert_eq!(apply(&project, &[]).exits(3).json()["attempts"], 0);
    assert!(project.cluster.get(&project.path("configmaps/c")).is_none());
    project.assert_no_temporary_files();
}

#[test]
fn a_person_is_asked_before_any_write_and_again_after_a_stage() {
    let project = project_with_namespace();
    project.configure(hcl![default_account(), LEDGERS]);
    let converse = |answers: &[&str]| {
        let line = format!("{} apply", binary("preapply").display());
        let mut script = project.command("script");
        script.env("TERM", "xterm").args(["-qefc", &line, "/dev/null"]).stdin(Stdio::piped());
        let mut running = Running::start(&mut script);
        for (asked, answer) in answers.iter().enumerate() {
            preapply_tests::eventually("a question", || {
                (running.printed().matches(QUESTION).count() > asked || !running.is_running())
                    .then_some(())
            });
            running.type_in(&format!("{answer}\n"));
        }
        let run = running.finish();
        assert_eq!(run.stdout.matches(QUESTION).count(), answers.len(), "{run}");
        run
    };
    converse(&["y"]).exits(1).says("missing-crd").says("will be created").says("cancelled");
    assert_eq!(project.state_file(), "");

    converse(&["yes", "no"]).exits(FAILED).says("If you approve, this run will adopt it");
    assert_eq!(Vec::from_iter(project.entries().into_keys()), ["kubernetes_manifest.crd"]);
    converse(&["yes"]).exits(0).says("Apply complete!");
    converse(&[]).exits(0);
}

#[test]
fn every_engine_has_its_failed_step_named_and_its_error_kept_out_of_the_report() {
    let oldest = (Package::terraform("0.12.31"), "1.11.2");
    for (engine, provider) in [oldest, (Package::OPENTOFU, PROVIDER)] {
        let project = Project::new(current_cluster(), engine, provider).unwrap().with_namespace();
        let failing = "provisioner \"local-exec\" { command = \"echo s3cret; false\" }";
        project.configure(hcl![
            resource("config_map.first", "first"),
            resource("config_map.second", "second")
                .with(failing)
                .with("depends_on = [kubernetes_config_map.first]"),
            resource("config_map.third", "third")
                .with("depends_on = [kubernetes_config_map.second]"),
        ]);
        let run = apply(&project, &[]);
        let step = failure(&run);
        assert_eq!(step.address.as_deref(), Some("kubernetes_config_map.second"));
        step.mentions("its provisioner")
            .mentions("tainted")
            .mentions("\npreapply apply --auto-approve");
        let writes = [
            "Applied kubernetes_config_map.first.",
            "May have applied kubernetes_config_map.second.",
        ];
        assert_eq!(run.json()["writes"], json!(writes));
        assert!(run.stderr.contains("s3cret") && !run.stdout.contains("s3cret"), "{run}");
    }
}

#[test]
fn the_lock_is_met_and_released_and_an_unsaved_state_is_named() {
    let (project, server) = (project(), StateServer::start());
    project.configure(hcl![server.backend(), held_step("")]);
    project.terraform(&["plan", "-out=approved"]).exits(0);
    server.store().lock = Some(br#"{"ID": "theirs"}"#.into());
    let locked = project.report(&["apply", "--expect=approved", "--lock-timeout=0s"]).exits(3);
    locked.finding("state-locked", "blocked");
    server.store().lock = None;

    let mut running = project.start(&GO);
    until_it_says(&mut running, "Provisioning with");
    running.signal(Signal::TERM);
    let run = running.finish().says("Interrupt received");
    assert_eq!(failure(&run).address.as_deref(), Some("terraform_data.held"));
    assert!(server.store().lock.is_none());

    project.write("../go", "");
    server.store().refuses_writes = true;
    let run = apply(&project, &[]).exits(FAILED);
    run.finding("errored-state", "blocked")
        .mentions("/infra/errored.tfstate")
        .mentions("state push");
}
