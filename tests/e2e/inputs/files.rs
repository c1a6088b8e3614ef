//! Configuration that Terraform accepts and our parser does not, and input past a limit.

use crate::support::hcl::default_account;
use crate::support::*;

#[test]
fn valid_hcl_is_never_refused() {
    let (project, server) = (project_with_namespace(), StateServer::start());
    let provider = r#"provider "kubernetes" { ignore_labels = values({ a = "b", a = "c" }) }"#;
    for (round, expression) in [
        r#"{ app = "a", team = "b", app = "a" }"#,
        "<<END\nBEGIN\nEND IF;\nEND",
        "{\n for k, v in { a = true } : k => v\n ? 1\n : 2\n}",
    ]
    .into_iter()
    .enumerate()
    {
        let local = format!("locals {{\n  unusual = {expression}\n}}");
        project.write("main.tf", hcl![default_account(), local, provider, server.backend()]);
        if round == 0 {
            project.init();
            project.apply(&[]).exits(1).says("already exists");
        }
        server.store().state.clear();
        project.terraform(&["validate"]).exits(0);
        let check = project.report(&["check"]).exits(2);
        assert_eq!(check.json()["findings"][0]["location"]["file"], "main.tf");
        assert!(server.store().state.is_empty(), "the rehearsal reached the backend");
    }
    project.report(&["repair"]).exits(0).finding("already-exists", "repaired");
    project.converges(&[]);
}

#[test]
fn input_past_a_limit_is_refused() {
    let project = pending_adoption("");
    let nested = |depth| format!("locals {{ a = {}{} }}", "[".repeat(depth), "]".repeat(depth));
    project.write("deep.tf", nested(100_000));
    project.preapply(&["check"]).exits(1).says("deep.tf is nested deeper than the limit of 128");

    project.write("deep.tf", nested(100));
    let endless = project.spy(r#"[ "$1" = show ] && exec cat /dev/zero"#);
    project.preapply(&["check", "--terraform", &endless]).exits(1).says("limit of 1 GiB");
    project.report(&["check"]).exits(2).finding("already-exists", "repairable");
}
