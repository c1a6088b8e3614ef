//! What a killed run, a failed install or an old provider leaves behind.

use std::process::Stdio;
use std::time::Duration;

use preapply_tests::eventually;
use serde_json::json;

use super::*;

const BLUE: &str = "values = [\"colour: blue\"]\n timeout = 1";

/// Kills Helm while it waits, as a lost runner would.
fn kill_helm_at(project: &Project, verb: &str, record: &str) {
    let mut helm = project.command(Package::HELM.program().unwrap());
    helm.args(["--namespace", &project.namespace, verb, "app", "./app", "--wait"]);
    let mut helm = helm.stdout(Stdio::null()).spawn().unwrap();
    eventually(record, || {
        let has_objects = project.cluster.get(&project.path("configmaps/app")).is_some();
        (has_objects && records(project).iter().any(|it| it == record)).then_some(())
    });
    helm.kill().unwrap();
    helm.wait().unwrap();
    // A release counts as stuck only after its own timeout, which is a second here.
    std::thread::sleep(Duration::from_secs(1));
}

#[test]
fn a_killed_install_and_then_a_killed_upgrade_are_each_mended_in_one_run() {
    let project = helm_project(HELM_3, &release("app", "app", BLUE));
    chart(&project, "app", &[("templates/web.yaml", WEB)]);
    kill_helm_at(&project, "install", "app.v1 pending-install");

    let too_soon = project.report(&["repair", "--adopt", APP, "--unstick-after", "1h"]).exits(3);
    too_soon
        .finding("release-stuck", "blocked")
        .mentions("pending-install")
        .mentions("still lives");
    assert_eq!(records(&project), ["app.v1 pending-install"]);
    assert!(project.entries().is_empty());
    let mended = project.report(&["repair", "--adopt", APP, "--unstick-after", "0s"]).exits(0);
    mended.says("sh.helm.release.v1.app.v1 failed").finding("release-stuck", "repaired");
    heals(&project, json!({"colour": "blue"}));

    // Now nothing but the status differs, which provider 3 cannot apply unaided.
    kill_helm_at(&project, "upgrade", "app.v3 pending-upgrade");
    project.apply(&[]).exits(1).says("another operation");
    project.report(&["repair", "--unstick-after", "0s"]).exits(0);
    heals(&project, json!({"colour": "blue"}));
    assert_eq!(records(&project)[2..], ["app.v3 failed", "app.v4 deployed"]);
}

#[test]
fn a_failed_install_is_upgraded_and_its_old_entry_reaches_provider_3() {
    let project = helm_project("2.8.0", &release("app", "app", &format!("{BLUE}\n wait = true")));
    chart(&project, "app", &[("templates/web.yaml", WEB)]);
    project.apply(&[]).exits(1);
    project.write("main.tf", release("app", "app", BLUE));
    assert_eq!(project.changes(&[]), ["delete,create helm_release.app"]);
    project.report(&["repair"]).exits(0).finding("failed-create", "repaired");
    heals(&project, json!({"colour": "blue"}));

    project.terraform(&["taint", APP]).exits(0);
    project.report(&["check"]).finds_nothing();
    project.terraform(&["untaint", APP]).exits(0);

    std::fs::remove_file(project.dir.join(".terraform.lock.hcl")).unwrap();
    connect(&project, HELM_3, &project.cluster.kubeconfig.display().to_string(), "");
    project.init_with(&[("hashicorp/helm", HELM_3)]);
    project.terraform(&["plan"]).exits(1).says("version 0 upgrade");
    project.report(&["repair"]).exits(0).finding("unreadable-entry", "repaired");
    heals(&project, json!({"colour": "blue"}));
}
