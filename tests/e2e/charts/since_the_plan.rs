//! What changes between a saved plan and its apply, where Terraform does not look.

use serde_json::json;

use super::*;
use crate::support::{Stub, hcl, resource};

const GATED: [&str; 5] = ["repair", "--expect", "approved", "--out", "final"];
const EXTRA: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: unapproved}}";

/// Adds the kubectl provider.
fn with_kubectl(version: &'static str) -> Project<'static> {
    let project = helm_project(version, "");
    let required = r#"required_providers { kubectl = { source = "alekc/kubectl" } }"#;
    let block =
        format!("provider \"kubectl\" {{ config_path = {:?} }}", project.cluster.kubeconfig);
    project.write(
        "kubectl.tf",
        format!("terraform {{\n {required}\n}}\n{block}\nprovider \"kubernetes\" {{}}\n"),
    );
    project.init_with(&[("hashicorp/helm", version), KUBECTL]);
    project
}

fn config_map(name: &str, colour: &str) -> Value {
    let metadata = json!({"name": name, "namespace": "@NS@"});
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"colour": colour}})
}

fn raw(colour: &str) -> String {
    format!(
        "resource \"kubectl_manifest\" \"raw\" {{\n yaml_body = yamlencode({})\n}}\n",
        config_map("raw", colour)
    )
}

#[test]
fn a_chart_or_a_policy_that_is_edited_after_the_approval_blocks() {
    let project = helm_project(HELM_3, &release("app", "app", ""));
    project.report(&["check", "--out", "approved"]).finds_nothing();

    let extra = project.write("app/templates/extra.yaml", EXTRA);
    for command in [&GATED[..], &GATED[..3], &["check", "--plan", "approved"]] {
        let run = project.report(command).exits(3).reports("plan-changed", "blocked", &[APP]);
        run.about(APP)
            .mentions("chart has changed since the plan was made, in templates/extra.yaml");
    }
    std::fs::remove_file(extra).unwrap();
    let policy = project.write("preapply.toml", "adopt = ['*']");
    project.report(&GATED).exits(3).finding("plan-changed", "blocked").mentions("preapply.toml");
    std::fs::remove_file(policy).unwrap();

    project.write("app/README.md", "No template reads this.");
    project.report(&GATED).finds_nothing();
    project.write("app/templates/extra.yaml", EXTRA);
    project.apply(&["final"]).exits(0);
    project.live("configmaps/unapproved");
}

#[test]
fn drift_is_reconciled_behind_an_approval_but_never_with_another_chart() {
    for version in [HELM_3, HELM_2] {
        let project = with_kubectl(version);
        project.write("main.tf", release("app", "app", ""));
        project.apply(&[]).exits(0);
        project.write("preapply.toml", "reconcile = ['*']");
        project.cluster.delete(&project.path("configmaps/app"));
        project.terraform(&["plan", "-out=approved"]).exits(0);
        let declined = |words| {
            let run = project.report(&GATED).exits(0);
            run.finding("drifted", "warning").mentions(words);
            assert_eq!(run.json()["writes"], json!([]));
        };

        project.write("app/charts/sub/Chart.yaml", "{apiVersion: v2, name: sub, version: 1.0.0}");
        project.write("app/charts/sub/templates/extra.yaml", EXTRA);
        declined("its local chart may have changed since the approval");
        std::fs::remove_dir_all(project.dir.join("app/charts")).unwrap();

        project.report(&GATED).exits(0).finding("drifted", "repaired");
        // The job is run again, with the entry marked already.
        project.report(&GATED).finds_nothing();
        project.apply(&["final"]).exits(0);
        project.live("configmaps/app");

        project.write(
            "reader.tf",
            r#"resource "terraform_data" "reader" { input = helm_release.app.metadata }"#,
        );
        project.apply(&[]).exits(0);
        project.cluster.delete(&project.path("configmaps/app"));
        project.terraform(&["plan", "-out=approved"]).exits(0);
        declined("beyond the approved plan at terraform_data.reader");
    }
}

#[test]
fn a_manifest_is_reconciled_behind_an_approval() {
    let project = with_kubectl(HELM_3);
    let frozen = |colour| raw(colour).replace("\"kind\"", "\"immutable\":true,\"kind\"");
    project.write("main.tf", frozen("red"));
    project.apply(&[]).exits(0);
    project.write("main.tf", frozen("blue"));
    project.apply(&[]).exits(1);
    project.terraform(&["plan", "-out=approved"]).exits(0);
    let run = project.report(&[&GATED[..], &["--reconcile", "*", "--skip", "refused"]].concat());
    run.exits(0).finding("drifted", "repaired");
    project.apply(&["final"]).exits(1).says("immutable");
}

#[test]
fn an_update_of_what_has_gone_blocks_where_the_provider_does_not_create_it() {
    for version in [HELM_3, HELM_2] {
        let project = with_kubectl(version);
        let configure = |colour: &str| {
            let values = format!("values = [\"colour: {colour}\"]");
            project.write(
                "main.tf",
                hcl![
                    release("app", "app", &values),
                    release("upsert", "app", &format!("{values}\n upgrade_install = true")),
                    resource("config_map_v1.typed", "typed")
                        .with(&format!("data = {{ colour = {colour:?} }}")),
                    format!(
                        "resource \"kubernetes_manifest\" \"m\" {{\n manifest = {}\n}}",
                        config_map("m", colour)
                    ),
                    raw(colour),
                ],
            )
        };
        configure("red");
        project.apply(&[]).exits(0);
        configure("blue");
        project.terraform(&["plan", "-out=approved"]).exits(0);
        let check = || project.report(&["check", "--plan", "approved"]);
        check().finds_nothing();

        helm(&project, &["uninstall", "app", "upsert"]);
        project.kubectl(&["delete", "configmap", "typed", "m", "raw"]);
        let failing = [APP, "helm_release.upsert", "kubernetes_config_map_v1.typed"];
        check().exits(3).reports("plan-changed", "blocked", &failing);
        project.report(&GATED).exits(3).says("which has gone since");
        let applied = project.apply(&["approved"]).exits(1);
        assert_eq!(applied.stderr.matches("Error: ").count(), failing.len(), "{applied}");
        assert!(failing.iter().all(|it| applied.stderr.contains(it)), "{applied}");
    }
}

#[test]
fn a_plan_that_needs_repair_gets_its_record_in_place() {
    let project = with_kubectl(HELM_3);
    project.write("main.tf", hcl![release("app", "app", ""), hcl::default_account()]);
    project.terraform(&["plan", "-out=approved"]).exits(0);
    project.report(&["check", "--plan", "approved", "--out", "approved"]).exits(2);

    let extra = project.write("app/templates/extra.yaml", EXTRA);
    project.report(&GATED).exits(3).finding("plan-changed", "blocked").mentions("extra.yaml");
    assert_eq!(project.state_file(), "");
    std::fs::remove_file(extra).unwrap();
    project.report(&GATED).exits(0).finding("already-exists", "repaired");
    project.apply(&["final"]).exits(0);
}

#[test]
fn reconcile_never_takes_another_version_of_the_chart() {
    // With a null, provider 2 keeps to the version in state, and provider 3 does not.
    for (version, wanted, status) in [
        (HELM_3, "null", "warning"),
        (HELM_3, r#""1.0.0""#, "repaired"),
        (HELM_2, "null", "repaired"),
    ] {
        let project = helm_project(version, "");
        let folder = project.dir.join("repository");
        let (to, source) = (folder.display().to_string(), project.dir.join("source"));
        // Helm would take a folder of the chart's name in place of the repository's.
        std::fs::rename(project.dir.join("app"), source).unwrap();
        let server = Stub::start(move |request| {
            let file = std::fs::read(folder.join(&request.path[1..])).unwrap();
            request.reply(200, file)
        });
        let publish = |number| {
            helm(&project, &["package", "./source", "--version", number, "--destination", &to]);
            helm(&project, &["repo", "index", &to, "--url", &server.url()]);
        };
        publish("1.0.0");
        let body = format!("repository = {:?}\n version = {wanted}", server.url());
        project.write("main.tf", release("app", "app", &body).replace("./app", "app"));
        project.apply(&[]).exits(0);

        publish("1.1.0");
        project.cluster.delete(&project.path("configmaps/app"));
        project.report(&["repair", "--reconcile", APP]).exits(0).reports("drifted", status, &[APP]);
        project.apply(&[]).exits(0);
        assert_eq!(project.entries()[APP]["attributes"]["version"], "1.0.0");
        let is_back = project.cluster.get(&project.path("configmaps/app")).is_some();
        assert_eq!(is_back, status == "repaired", "{wanted} on {version}");
    }
}
