//! A new plan stands in for the approved one only if nothing but the repair sets them apart.

use std::fs;

use preapply_tests::{Package, Project};

use crate::support::hcl::default_account;
use crate::support::*;

const GATED: [&str; 5] = ["repair", "--expect", "approved", "--out", "final"];

/// Asserts a block with this cause, no write, and that an older `--out` file is gone.
#[track_caller]
fn is_blocked(project: &Project<'_>, more: &[&str], cause: &str) {
    fs::copy(project.dir.join("approved"), project.dir.join("final")).unwrap();
    let run = project.report(&[&GATED, more].concat()).exits(3);
    let found = run.matching("plan-changed", "blocked");
    assert!(found.iter().any(|it| it.message.contains(cause)), "expected {cause:?} from {run}");
    assert_eq!(run.json()["writes"], serde_json::json!([]));
    assert!(!project.dir.join("final").exists());
}

fn task(command: &str) -> String {
    format!(
        "resource \"terraform_data\" \"task\" {{\n provisioner \"local-exec\" {{ command = {command} }}\n}}"
    )
}

#[test]
fn what_no_planned_value_shows_must_be_as_approved_wherever_the_checkout_is() {
    let mut project = project_with_namespace();
    let variables =
        "variable \"word\" { default = \"a\" }\nvariable \"token\" { sensitive = true }";
    project.write("task/main.tf", task(r#""true""#));
    project.configure(hcl![variables, default_account(), r#"module "m" { source = "./task" }"#]);
    project.terraform(&["plan", "-var=token=old", "-out=approved"]).exits(0);

    project.write("task/main.tf", task(r#""touch unapproved""#));
    is_blocked(&project, &[], "main.tf of module m");
    project.report(&["check", "--expect", "approved"]).exits(3).says("main.tf of module m");
    project.write("task/main.tf", task(r#""true""#));
    is_blocked(
        &project,
        &["--", "-var=word=b"],
        "variables differ from the approved plan's in word",
    );

    let approved = fs::read(project.dir.join("approved")).unwrap();
    project
        .report(&["repair", "--expect", "approved", "--out", "./approved", "--adopt", "?"])
        .exits(1)
        .says("--adopt");
    assert_eq!(fs::read(project.dir.join("approved")).unwrap(), approved);
    fs::copy(project.dir.join("approved"), project.dir.join("final")).unwrap();
    project.report(&["repair", "--expect", "absent", "--out", "final"]).exits(1).says("absent");
    assert!(!project.dir.join("final").exists());

    let elsewhere = project.dir.with_file_name("elsewhere");
    fs::rename(&project.dir, &elsewhere).unwrap();
    project.dir = elsewhere;
    let renewed = [&GATED[..], &["--", "-var=token=new"]].concat();
    project.report(&renewed).exits(0).finding("already-exists", "repaired");
    // The state has a lineage by now, where the approved plan has none.
    project.report(&GATED).finds_nothing();
    project.terraform(&["apply", "-no-color", "final"]).exits(0).says("1 added, 1 changed");
}

#[test]
fn an_approved_destroy_covers_one_object_of_one_state() {
    let project = project_with_namespace();
    let applied = |name| {
        project.write("main.tf", hcl![resource("config_map_v1.c", name)]);
        project.apply(&[]).exits(0);
        project.write("main.tf", "");
    };
    project.write("provider.tf", r#"provider "kubernetes" {}"#);
    project.init();
    applied("scratch");
    project.terraform(&["plan", "-out=approved"]).exits(0);
    let state = project.state_file();

    let lineage = project.state()["lineage"].as_str().unwrap().to_owned();
    project.write("terraform.tfstate", state.replace(&lineage, "another"));
    is_blocked(&project, &[], "another lineage");
    project.write("terraform.tfstate", state.replace("\"serial\": ", "\"serial\": 1"));
    project.report(&GATED).finds_nothing();

    applied("precious");
    is_blocked(&project, &[], "holds another object");
}

/// Both states are empty, so Terraform itself would take the approved plan for current.
#[test]
fn the_workspace_and_the_backend_must_match_even_where_nothing_needs_repair() {
    for (engine, provider) in
        [(Package::TERRAFORM, PROVIDER), (Package::terraform("0.12.31"), "1.11.2")]
    {
        let mut project = Project::new(current_cluster(), engine, provider).unwrap();
        let backend = |path: &str| {
            let _ = fs::remove_dir_all(project.dir.join(".terraform"));
            project.write(
                "backend.tf",
                format!("terraform {{\n backend \"local\" {{ path = {path:?} }}\n}}"),
            );
            project.configure(r#"output "a" { value = 1 }"#);
        };
        backend("staging.tfstate");
        project.terraform(&["plan", "-out=approved"]).exits(0);
        backend("production.tfstate");
        is_blocked(&project, &[], "backend differs from the approved plan's in path");
        backend("staging.tfstate");
        project.terraform(&["workspace", "new", "production"]).exits(0);
        is_blocked(&project, &[], "for workspace default, and this run is in production");

        project.env.insert("TF_WORKSPACE", "default".into());
        project.report(&GATED).finds_nothing();
        project.report(&["check", "--expect", "approved"]).finds_nothing();
    }
}

#[test]
fn another_version_of_a_provider_is_not_the_approved_one() {
    let mut project =
        Project::new(current_cluster(), Package::OPENTOFU, PROVIDER).unwrap().with_namespace();
    let server = StateServer::start();
    project.configure(hcl![server.backend(), default_account()]);
    project.terraform(&["plan", "-out=approved"]).exits(0);
    let install = |project: &mut Project<'_>, version| {
        project.plugins =
            Project::new(project.cluster, Package::OPENTOFU, version).unwrap().plugins;
        fs::remove_file(project.dir.join(".terraform.lock.hcl")).unwrap();
        project.init();
    };
    install(&mut project, "2.38.0");
    is_blocked(&project, &[], "providers differ");
    install(&mut project, PROVIDER);
    project.report(&GATED).exits(0).finding("already-exists", "repaired");
}

#[test]
fn an_encrypted_plan_is_compared_as_far_as_opentofu_shows_it() {
    let mut project = Project::new(current_cluster(), Package::OPENTOFU, PROVIDER).unwrap();
    project.write("encryption.tf", hcl::encrypted_plans(r#""correct horse battery staple""#));
    project.configure(r#"resource "terraform_data" "old" {}"#);
    project.terraform(&["workspace", "new", "production"]).exits(0);
    project.apply(&[]).exits(0);
    project.env.insert("TF_WORKSPACE", "default".into());
    project.apply(&[]).exits(0);
    let approve = |project: &Project<'_>, command| {
        project.write("task.tf", task(command));
        project.terraform(&["plan", "-out=approved"]).exits(0);
    };

    approve(&project, r#""echo ${path.module}""#);
    is_blocked(&project, &[], "provisioners are those of terraform_data.task");
    approve(&project, r#""true""#);
    project.report(&GATED).exits(0).finding("plan-changed", "warning").mentions("encrypted");
    is_blocked(&project, &["--strict"], "encrypted");
    project.write("task.tf", task(r#""touch unapproved""#));
    is_blocked(&project, &[], "differs from the approved plan's in terraform_data.task");
    project.write("task.tf", task(r#""true""#));
    project.env.insert("TF_WORKSPACE", "production".into());
    is_blocked(&project, &[], "another lineage");
}

#[test]
fn the_targets_of_the_approved_plan_hold_for_the_plan_that_is_left() {
    let project = project_with_namespace();
    project.configure(hcl![default_account(), task(r#""true""#)]);
    project.terraform(&["plan", &format!("-target={DEFAULT_ACCOUNT}"), "-out=approved"]).exits(0);
    // An apply that plans for itself would do more.
    let ungated = project.report(&GATED[..3]).exits(3);
    ungated.finding("plan-changed", "blocked");
    assert_eq!(project.state_file(), "");

    project.report(&GATED).exits(0).finding("already-exists", "repaired");
    project.apply(&["final"]).exits(0).says("0 added").never_says("terraform_data.task");
}
