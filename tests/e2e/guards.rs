//! States of the world in which a write would do harm.

use preapply_tests::Running;
use serde_json::{Value, json};

use crate::support::hcl::{MANAGED_NAMESPACE, default_account, namespace};
use crate::support::*;

#[test]
fn apply_does_not_overwrite_the_namesakes_on_another_cluster() {
    let mut project = project_with_namespace();
    let settings = |tier: &str| {
        hcl![
            resource("config_map_v1.settings", "settings")
                .with(&format!("data = {{ tier = {tier:?} }}"))
        ]
    };
    let tier = |project: &preapply_tests::Project| {
        project.live("configmaps/settings")["data"]["tier"].clone()
    };
    project.configure(settings("test"));
    project.apply(&[]).exits(0);
    project.configure(settings("staging"));
    project.report(&["apply", "--auto-approve"]).exits(0);
    assert_eq!(tier(&project), "staging");

    project.cluster = legacy_cluster();
    project.env.insert("KUBE_CONFIG_PATH", project.cluster.kubeconfig.clone().into());
    project.cluster.create_namespace(&project.namespace);
    project.create("configmaps/settings", json!({"data": {"tier": "production"}}));
    project.report(&["apply", "--auto-approve"]).exits(3).finding("wrong-cluster", "blocked");
    assert_eq!(tier(&project), "production");
}

#[test]
fn a_state_from_another_cluster_is_not_written_but_absent_objects_prove_nothing() {
    let mut project = pending_adoption(&hcl![resource("config_map_v1.settings", "settings")]);
    let state = project.state_file();
    project.cluster = legacy_cluster();
    project.env.insert("KUBE_CONFIG_PATH", project.cluster.kubeconfig.clone().into());
    project.cluster.create_namespace(&project.namespace);
    project.create("configmaps/settings", json!({}));
    project
        .report(&["repair"])
        .exits(3)
        .finding("wrong-cluster", "blocked")
        .mentions(&project.cluster.url);
    assert_eq!(project.state_file(), state);

    // KUBECONFIG still names the first cluster, and this provider ignores it.
    project.cluster.delete(&project.path("configmaps/settings"));
    project.report(&["repair"]).exits(0).finding("already-exists", "repaired");
    assert_eq!(
        project.entries()[DEFAULT_ACCOUNT]["attributes"]["metadata"][0]["uid"],
        project.live("serviceaccounts/default")["metadata"]["uid"]
    );
}

#[test]
fn a_lock_held_by_an_apply_is_respected() {
    let project = pending_adoption("");
    project.write("main.tf", r#"
        resource "terraform_data" "slow" {
          provisioner "local-exec" { command = "touch ../busy; until [ -e ../go ]; do sleep 0.1; done" }
        }"#);
    let mut apply = Running::start(project.command(&project.engine).args([
        "apply",
        "-auto-approve",
        "-target=terraform_data.slow",
    ]));
    apply.until("the provisioner", || project.dir.join("../busy").exists());
    let lock: Value = serde_json::from_str(&project.read(".terraform.tfstate.lock.info")).unwrap();

    project
        .report(&["repair", "--lock-timeout", "1s"])
        .exits(3)
        .finding("state-locked", "blocked")
        .mentions(lock["ID"].as_str().unwrap())
        .mentions(lock["Who"].as_str().unwrap());
    project.report(&["check"]).exits(2).finding("already-exists", "repairable");

    let patient = project.start(&["repair", "--lock-timeout", "2m"]);
    project.write("../go", "");
    apply.finish().exits(0);
    patient.finish().exits(0);
    assert!(project.entries().keys().eq([DEFAULT_ACCOUNT, "terraform_data.slow"]));
}

#[test]
fn an_errored_state_must_be_pushed_first() {
    let server = StateServer::start();
    let project =
        pending_adoption(&hcl![server.backend(), r#"resource "terraform_data" "first" {}"#]);
    project.write("second.tf", r#"resource "terraform_data" "second" {}"#);
    server.store().refuses_writes = true;
    project.apply(&["-target=terraform_data.second"]).exits(1).says("errored.tfstate");
    server.store().refuses_writes = false;

    let state = server.store().state.clone();
    project
        .report(&["repair"])
        .exits(3)
        .finding("errored-state", "blocked")
        .mentions("state push errored.tfstate");
    assert_eq!(server.store().state, state);

    project.terraform(&["state", "push", "errored.tfstate"]).exits(0);
    project.report(&["repair"]).exits(0).finding("already-exists", "repaired");
    assert_eq!(project.entries().len(), 3);
}

#[test]
fn a_terminating_namespace_is_outwaited_and_never_forced() {
    let project = project_with_namespace();
    project.create("configmaps/held", json!({"metadata": {"finalizers": ["example.com/archive"]}}));
    project.cluster.delete(&project.path(""));
    project.configure(hcl![namespace(), default_account().namespace(MANAGED_NAMESPACE)]);
    project.apply(&[]).exits(1).says("object is being deleted");
    project
        .cluster
        .wait_for(&project.path(""), |namespace| namespace["status"]["conditions"].is_array());

    project
        .report(&["repair", "--adopt", "*", "--timeout", "1s"])
        .exits(3)
        .finding("terminating-namespace", "blocked")
        .mentions("example.com/archive");
    assert!(project.entries().is_empty());
    assert_eq!(
        project.live("configmaps/held")["metadata"]["finalizers"],
        json!(["example.com/archive"])
    );

    // The finalizer goes once the first plan is done, so that there is something to wait for.
    let spy = project.spy("");
    let mut patient = project.start(&["repair", "--terraform", &spy]);
    patient.until("the first plan", || project.calls("show") > 0);
    project
        .cluster
        .patch(&project.path("configmaps/held"), json!({"metadata": {"finalizers": null}}));
    patient.finish().exits(0);
    project.converges(&[]);
}

#[test]
fn remote_execution_is_refused_before_anything_is_sent() {
    let project = pending_adoption("");
    let server = Stub::start(drop);
    // What `init` leaves behind for a `cloud` block, which would need an account to run.
    let config = json!({"hostname": server.address.to_string(), "organization": "shop"});
    project.write(
        ".terraform/terraform.tfstate",
        json!({"version": 3, "backend": {"type": "cloud", "config": config}}).to_string(),
    );
    project.preapply(&["repair"]).exits(1).says("TF_FORCE_LOCAL_BACKEND");
    assert_eq!(server.connections(), 0);
}
