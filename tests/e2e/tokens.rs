//! Accounts and their tokens: where the provider's assumptions and the cluster's version disagree.

use std::thread;
use std::time::Duration;

use preapply_tests::{Package, Project};
use serde_json::json;

use crate::support::hcl::{MANAGED_NAMESPACE, namespace, token_secret};
use crate::support::*;

const SHORT_WAIT: &str = r#"timeouts { create = "1s" }"#;

#[test]
fn adopts_an_account_that_import_refuses_and_follows_its_token() {
    let project = Project::new(legacy_cluster(), Package::terraform("0.12.31"), "1.11.2")
        .unwrap()
        .with_namespace();
    let address = "kubernetes_service_account.ci";
    let id = format!("{}/ci", project.namespace);
    let account = project.create("serviceaccounts/ci", json!({}));
    project.configure(hcl![
        resource("service_account.ci", "ci").with("automount_service_account_token = true")
    ]);
    project
        .cluster
        .patch(&project.path("serviceaccounts/ci"), json!({"automountServiceAccountToken": true}));
    // The provider only recognises a token made within three seconds of its account.
    thread::sleep(Duration::from_secs(4));
    let token = rotate_token(&project, "ci");
    project
        .terraform(&["import", "-no-color", address, &id])
        .exits(1)
        .says("Failed to discover the default service account token");

    project.preapply(&["adopt", address, &id]).exits(0);
    let stored = project.entries()[address]["attributes"].clone();
    assert_eq!(stored["default_secret_name"], token);
    assert_eq!(stored["metadata"][0]["uid"], account["metadata"]["uid"]);
    assert_eq!(project.changes(&["-refresh=false"]), NOTHING);

    let token = rotate_token(&project, "ci");
    assert_eq!(project.changes(&[]), [format!("update {address}")]);
    let check = project.report(&["check"]).exits(2);
    assert_eq!(check.findings().len(), 1, "{check}");
    project.report(&["repair"]).exits(0).reports("default-secret-name", "repaired", &[address]);
    assert_eq!(project.entries()[address]["attributes"]["default_secret_name"], token);
    assert_eq!(project.changes(&[]), NOTHING);
}

#[test]
fn an_old_provider_gets_past_a_token_that_never_comes() {
    let project = Project::new(current_cluster(), Package::terraform("1.5.7"), "2.11.0")
        .unwrap()
        .with_namespace();
    let failed = || resource("service_account.failed", "failed").with(SHORT_WAIT);
    project.configure(hcl![failed()]);
    project.apply(&[]).exits(1).says("Waiting for default secret");
    assert_eq!(project.entries()["kubernetes_service_account.failed"]["status"], "tainted");
    let uid = project.live("serviceaccounts/failed")["metadata"]["uid"].clone();

    project.write(
        "main.tf",
        hcl![
            failed(),
            cluster_wide("namespace_v1.team", "@NS@-new"),
            resource("service_account_v1.new", "new")
                .namespace(MANAGED_NAMESPACE)
                .metadata(r#"labels = { tier = "batch" }"#)
                .with(SHORT_WAIT),
        ],
    );
    let repair = project.report(&["repair"]).exits(0).reports(
        "failed-create",
        "repaired",
        &["kubernetes_service_account.failed"],
    );
    repair.about("kubernetes_service_account_v1.new").mentions("2.13");
    repair.matching("token-wait", "repaired");
    project.converges(&[]);
    assert_eq!(project.live("serviceaccounts/failed")["metadata"]["uid"], uid);
    let created = format!("/api/v1/namespaces/{}-new/serviceaccounts/new", project.namespace);
    assert_eq!(
        project.cluster.get(&created).unwrap()["metadata"]["labels"],
        json!({"tier": "batch"})
    );
    assert_eq!(project.live("secrets")["items"], json!([]), "no token was asked for");

    project.terraform(&["taint", "kubernetes_service_account.failed"]).exits(0);
    let tainted_on_purpose = project.state_file();
    let blocked = project.report(&["repair"]).exits(3).never_says("failed-create");
    blocked.finding("token-wait", "blocked").mentions("the plan replaces it");
    assert_eq!(project.state_file(), tainted_on_purpose);
}

#[test]
fn a_token_is_created_only_when_allowed() {
    let project = Project::new(current_cluster(), Package::terraform("1.5.7"), "2.20.0")
        .unwrap()
        .with_namespace();
    project.configure(hcl![
        resource("service_account.ci", "ci"),
        data("secret.token", "${kubernetes_service_account.ci.default_secret_name}"),
        r#"output "token" { value = nonsensitive(data.kubernetes_secret.token.data["token"]) }"#,
    ]);
    project.apply(&[]).exits(1).says("with data.kubernetes_secret.token");

    project
        .report(&["repair"])
        .exits(3)
        .finding("default-secret-name", "blocked")
        .mentions("--create-tokens");
    assert_eq!(project.live("secrets")["items"], json!([]));

    let repair = project.report(&["repair", "--create-tokens", "-vv"]).exits(0);
    repair.finding("default-secret-name", "repaired");
    project.converges(&[]);
    let token = project.terraform(&["output", "-raw", "token"]).exits(0).stdout;
    repair.never_says(&token);
    let review = project
        .cluster
        .create("/apis/authentication.k8s.io/v1/tokenreviews", json!({"spec": {"token": token}}));
    assert_eq!(
        review["status"]["user"]["username"],
        format!("system:serviceaccount:{}:ci", project.namespace)
    );
    assert_eq!(
        project.live("serviceaccounts/ci").get("secrets"),
        None,
        "Kubernetes expires the tokens listed there"
    );
}

#[test]
fn an_account_is_created_before_the_token_that_it_lists() {
    let project = project();
    project.configure(hcl![
        namespace(),
        token_secret("secret_v1.token", "ci-token", "ci")
            .namespace(MANAGED_NAMESPACE)
            .with(r#"timeouts { create = "3s" }"#),
        resource("service_account_v1.ci", "ci")
            .namespace(MANAGED_NAMESPACE)
            .with("secret { name = kubernetes_secret_v1.token.metadata[0].name }"),
    ]);
    project.apply(&[]).exits(1).says("kubernetes_secret_v1.token");
    assert_eq!(project.live("secrets")["items"], json!([]), "Kubernetes deletes an orphan token");

    let repair = project.report(&["repair"]).exits(0);
    repair.finding("token-before-account", "repaired");
    repair.finding("legacy-token", "warning");
    project.converges(&[]);
    assert!(project.live("secrets/ci-token")["data"]["token"].is_string());

    project.report(&["check", "--strict"]).exits(3).finding("legacy-token", "blocked");
    project.report(&["check", "--strict", "--skip", "legacy-token"]).finds_nothing();
}

/// Deletes the account's token, and returns the name of the one that replaces it.
fn rotate_token(project: &Project, account: &str) -> String {
    let token_other_than = |old: &str| {
        let path = project.path(&format!("serviceaccounts/{account}"));
        let account = project.cluster.wait_for(&path, |account| {
            account["secrets"][0]["name"].as_str().is_some_and(|name| name != old)
        });
        account["secrets"][0]["name"].as_str().unwrap().to_owned()
    };
    let old = token_other_than("");
    project.cluster.delete(&project.path(&format!("secrets/{old}")));
    token_other_than(&old)
}

#[test]
fn an_old_providers_account_behind_a_depends_on_needs_a_first_stage() {
    let project = Project::new(current_cluster(), Package::TERRAFORM, "2.11.0").unwrap();
    let project = project.with_namespace();
    project.configure(hcl![
        r#"resource "terraform_data" "role" {}"#,
        resource("service_account.a", "a").with("depends_on = [terraform_data.role]"),
    ]);
    let blocked = project.report(&["repair"]).exits(3).finding("token-wait", "blocked");
    blocked.mentions("terraform apply -target=terraform_data.role");
    project.report(&["repair", "--apply-first"]).exits(0).matching("token-wait", "repaired");
    project.converges(&[]);
}
