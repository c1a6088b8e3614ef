//! Compare-and-swap on real backends.

use preapply_tests::Postgres;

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
}
