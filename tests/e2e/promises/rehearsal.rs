//! A rehearsal leaves no trace among the user's files, and plans only what the edit can affect.

use std::fs;

use crate::support::*;

#[test]
fn the_configuration_sees_neither_a_copy_of_the_state_nor_another_folder() {
    let (project, server) = (project_with_namespace(), StateServer::start());
    // Both change, and so replace the resource, if a plan runs anywhere else or beside other files.
    let watcher = |secret: &str| {
        format!(
            r#"resource "terraform_data" "watcher" {{
              triggers_replace = [path.cwd, [for name in fileset(path.module, "**") : name if !startswith(name, ".")]]
              depends_on       = [{secret}]
            }}"#
        )
    };
    let bystander = r#"resource "terraform_data" "bystander" {}"#;
    project.configure(hcl![
        server.backend(),
        resource("secret.login", "login"),
        watcher("kubernetes_secret.login"),
        bystander
    ]);
    project.apply(&[]).exits(0);
    project.write(
        "main.tf",
        hcl![
            server.backend(),
            resource("secret_v1.login", "login"),
            watcher("kubernetes_secret_v1.login"),
            bystander
        ],
    );

    let listing = || {
        let mut files = files_under(&project.dir);
        files.sort();
        files.into_iter().map(|file| (fs::read(&file).unwrap(), file)).collect::<Vec<_>>()
    };
    let (files, state) = (listing(), server.store().state.clone());
    project
        .report(&["check", "--terraform", &project.spy("")])
        .exits(2)
        .finding("renamed", "repairable");
    assert!(listing() == files && server.store().state == state);
    assert_eq!(project.calls("-target=terraform_data.watcher"), 1);
    assert_eq!(project.calls("-target=terraform_data.bystander"), 0);

    project.report(&["repair"]).exits(0).finding("renamed", "repaired");
    assert_eq!(project.changes(&[]), NOTHING);
}
