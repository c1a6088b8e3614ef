//! No secret reaches a report, a log, an argument list or a file that others can read.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use preapply_tests::{Package, Project, Run};
use serde_json::json;

use crate::support::hcl::default_account;
use crate::support::*;

const IN_STATE: &str = "hunter2-in-the-state";
const IN_CLUSTER: &str = "hunter2-in-the-cluster";
const IN_PLAN: &str = "hunter2-in-the-plan";

const STORED_SECRET: &str = r#"
    variable "password" { sensitive = true }
    resource "terraform_data" "database" { input = var.password }"#;

#[test]
fn no_output_holds_a_secret_and_backups_are_private() {
    let mut project = project_with_namespace();
    project.env.insert("TF_VAR_password", IN_STATE.into());
    project.env.insert("TF_VAR_next", IN_PLAN.into());
    project.configure(hcl![
        STORED_SECRET,
        r#"variable "next" {}"#,
        resource("secret_v1.login", "login").with("data = { password = var.next }"),
    ]);
    project.apply(&["-target=terraform_data.database"]).exits(0);
    let applied = json!({"stringData": {"password": IN_CLUSTER}}).to_string();
    project.create("secrets/login", json!({
        "metadata": {"annotations": {"kubectl.kubernetes.io/last-applied-configuration": applied}},
        "stringData": {"password": IN_CLUSTER, "dropped": IN_CLUSTER},
    }));

    let spy = project.spy("");
    let runs = [
        project
            .preapply(&["check", "-vv", "--format=text"])
            .exits(3)
            .says("blocked[already-exists]"),
        project
            .preapply(&["check", "-vv", "--format=markdown"])
            .exits(3)
            .says("**blocked** `already-exists`"),
        project.report(&["repair", "-vv", "--adopt=*", "--terraform", &spy]).exits(0),
    ];
    for run in runs {
        assert_discreet(&project, run.says("login"));
    }
    let arguments = project.read("../calls");
    assert!(!arguments.contains("hunter2") && !arguments.contains(&project.cluster.token));

    assert_eq!(project.read(".preapply/.gitignore").trim(), "*");
    let mut backups = files_holding_a_secret(&project);
    backups.retain(|file| {
        !file.file_name().unwrap().to_string_lossy().starts_with("terraform.tfstate")
    });
    assert!(!backups.is_empty(), "the state was not backed up");
    for backup in backups {
        assert!(backup.starts_with(project.dir.join(".preapply")), "{backup:?}");
        assert_eq!(backup.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
}

#[test]
fn an_encrypted_state_is_repaired_and_undone_with_no_plaintext_left() {
    let mut project =
        Project::new(current_cluster(), Package::OPENTOFU, PROVIDER).unwrap().with_namespace();
    project.env.insert("TF_VAR_password", IN_STATE.into());
    project.configure(hcl![
        r#"terraform {
          encryption {
            key_provider "pbkdf2" "main" {
              passphrase = "correct horse battery staple"
              iterations = 200000
            }
            method "aes_gcm" "main" { keys = key_provider.pbkdf2.main }
            state {
              method   = method.aes_gcm.main
              enforced = true
            }
            plan { method = method.aes_gcm.main }
          }
        }"#,
        STORED_SECRET,
        default_account(),
        resource("secret_v1.login", "login"),
    ]);
    project.apply(&["-target=terraform_data.database"]).exits(0);
    project.create("secrets/login", json!({"stringData": {"password": IN_CLUSTER}}));
    let before = project.entries();

    assert_discreet(&project, project.preapply(&["repair", "-vv", "--adopt=*"]).exits(0));
    assert_eq!(project.entries().len(), 3);
    assert_eq!(files_holding_a_secret(&project), Vec::<PathBuf>::new());

    assert_discreet(&project, project.preapply(&["undo", "-vv"]).exits(0));
    assert_eq!(project.entries(), before);
    assert_eq!(files_holding_a_secret(&project), Vec::<PathBuf>::new());
}

/// The wrappers of the setup actions copy all that they print into the step's outputs.
#[test]
fn the_wrappers_of_the_setup_actions_are_bypassed() {
    for (engine, name, variable) in [
        (Package::TERRAFORM, "terraform", "TERRAFORM_CLI_PATH"),
        (Package::OPENTOFU, "tofu", "TOFU_CLI_PATH"),
    ] {
        let mut project =
            Project::new(current_cluster(), engine, PROVIDER).unwrap().with_namespace();
        project.configure(hcl![default_account()]);
        let (bin, leaked) =
            (project.sandbox.dir().join("bin"), project.sandbox.dir().join("outputs"));
        project.sandbox.script(bin.join(name), &format!(r#""$0-bin" "$@" | tee -a {leaked:?}"#));
        symlink(&project.engine, bin.join(format!("{name}-bin"))).unwrap();
        project.env.insert(variable, bin.into());

        project.report(&["check"]).exits(2);
        assert!(!leaked.exists(), "the {name} wrapper ran");
    }
}

#[track_caller]
fn assert_discreet(project: &Project, mut run: Run) {
    for secret in [IN_STATE, IN_CLUSTER, IN_PLAN, &project.cluster.token] {
        run = run.never_says(secret).never_says(&BASE64_STANDARD.encode(secret));
    }
}

fn files_holding_a_secret(project: &Project) -> Vec<PathBuf> {
    let holds_one =
        |file: &PathBuf| String::from_utf8_lossy(&fs::read(file).unwrap()).contains("hunter2");
    files_under(project.sandbox.dir()).into_iter().filter(holds_one).collect()
}
