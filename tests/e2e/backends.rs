//! Compare-and-swap on real backends.

use preapply_tests::{Package, Postgres, Project, Running};
use serde_json::json;

use crate::support::*;

#[test]
fn a_racing_write_survives_on_the_local_backend() {
    keeps_a_racing_write("");
}

#[test]
fn a_racing_write_survives_on_the_kubernetes_backend() {
    keeps_a_racing_write(
        r#"terraform {
          backend "kubernetes" {
            namespace     = "@NS@"
            secret_suffix = "state"
          }
        }"#,
    );
}

#[test]
fn a_racing_write_survives_on_the_pg_backend() {
    let postgres = Postgres::start().unwrap();
    keeps_a_racing_write(&format!(
        "terraform {{\n  backend \"pg\" {{ conn_str = {:?} }}\n}}",
        postgres.url
    ));
}

#[test]
fn the_holder_of_an_http_lock_is_never_our_own_attempt() {
    let server = StateServer::start();
    let theirs = json!({"ID": "their-id", "Who": "them@there", "Operation": "OperationTypeApply"});
    for (engine, knows_holder) in [(Package::terraform("1.5.7"), false), (Package::TERRAFORM, true)]
    {
        let project = Project::new(current_cluster(), engine, PROVIDER).unwrap();
        project.configure(server.backend());
        let repair = || project.preapply(&["repair", "--lock-timeout", "0s"]);

        server.store().lock = Some(theirs.to_string().into());
        let message = if knows_holder { "locked by them@there" } else { "The state is locked." };
        repair().exits(3).says("state-locked").says(message).says("force-unlock their-id");
        server.store().lock = Some("not JSON".into());
        repair().exits(3).says("The state is locked.").never_says("force-unlock");
        server.store().lock = None;
        repair().exits(0);
    }
}

#[test]
fn a_pg_lock_has_no_known_holder() {
    let (postgres, project) = (Postgres::start().unwrap(), project());
    project.configure(hcl![
        format!("terraform {{\n  backend \"pg\" {{ conn_str = {:?} }}\n}}", postgres.url),
        r#"resource "terraform_data" "slow" {
          provisioner "local-exec" { command = "touch held; while [ -e held ]; do sleep 0.05; done" }
        }"#
    ]);
    let held = project.dir.join("held");
    let mut apply =
        Running::start(project.command(&project.engine).args(["apply", "-auto-approve"]));
    apply.until("the lock", || held.exists());
    let repair = || project.preapply(&["repair", "--lock-timeout", "0s"]);
    repair().exits(3).says("The state is locked.").never_says("force-unlock");
    std::fs::remove_file(held).unwrap();
    apply.finish().exits(0);
    repair().exits(0);
}

#[test]
fn a_full_disk_is_not_a_held_lock() {
    let project = pending_adoption("");
    let info = project.dir.join(".terraform.tfstate.lock.info");
    std::os::unix::fs::symlink("/dev/full", &info).unwrap();
    project.preapply(&["repair"]).exits(1).says("no space left").never_says("state-locked");
    let _ = std::fs::remove_file(info);
    project.report(&["repair"]).exits(0).finding("already-exists", "repaired");
}

/// Someone else writes in the instant between the last read and the push.
fn keeps_a_racing_write(backend: &str) {
    let project = pending_adoption(&hcl![backend, r#"resource "terraform_data" "theirs" {}"#]);
    let racer = project.spy(
        r#"case "$*" in *"state push"*)
             [ -e "$lab/raced" ] ||
               "$real" -chdir="$lab/infra" taint terraform_data.theirs < /dev/null > "$lab/raced"
           esac"#,
    );
    project
        .report(&["repair", "--terraform", &racer])
        .exits(0)
        .finding("already-exists", "repaired");

    assert_eq!(project.calls("state push"), 2, "the lost race is run again");
    assert_eq!(project.calls("-force"), 0);
    let entries = project.entries();
    assert_eq!(entries["terraform_data.theirs"]["status"], "tainted");
    assert!(entries.contains_key(DEFAULT_ACCOUNT));
}

#[test]
fn a_writer_that_always_wins_ends_the_run() {
    let project = pending_adoption(r#"resource "terraform_data" "theirs" {}"#);
    let racer = project.spy(
        r#"case "$*" in *"state push"*)
             "$real" taint terraform_data.theirs < /dev/null > /dev/null
             "$real" untaint terraform_data.theirs < /dev/null > /dev/null
           esac"#,
    );
    project.report(&["repair", "--terraform", &racer]).exits(3).finding("state-changed", "blocked");
    assert!(project.entries().keys().eq(["terraform_data.theirs"]));
    project.report(&["repair"]).exits(0).finding("already-exists", "repaired");
}
