//! preapply looks where the provider will write.

use preapply_tests::{Package, Project};
use serde_json::json;

use crate::support::hcl::{MANAGED_NAMESPACE, default_account, namespace};
use crate::support::*;

#[test]
fn on_provider_2_a_manifest_follows_the_variables_and_all_else_the_block() {
    let mut project =
        Project::new(current_cluster(), Package::TERRAFORM, "2.38.0").unwrap().with_namespace();
    let other = legacy_cluster();
    other.create_namespace(&project.namespace);
    project.env.insert("KUBE_CONFIG_PATH", other.kubeconfig.clone().into());
    let manifest = |name: &str| {
        format!(
            r#"resource "kubernetes_manifest" "{name}" {{
              manifest = {{ apiVersion = "v1", kind = "ConfigMap", metadata = {{ name = "{name}", namespace = "@NS@" }} }}
            }}"#
        )
    };
    project.configure(hcl![
        format!("provider \"kubernetes\" {{ config_path = {:?} }}", project.cluster.kubeconfig),
        manifest("here"),
        manifest("there"),
        resource("config_map_v1.typed", "typed"),
    ]);
    project.create("configmaps/here", json!({}));
    project.create("configmaps/typed", json!({}));
    other.create(&project.path("configmaps"), json!({"metadata": {"name": "there"}}));

    let live = ["kubernetes_manifest.there", "kubernetes_config_map_v1.typed"];
    project.report(&["repair", "--adopt", "*"]).exits(0).reports(
        "already-exists",
        "repaired",
        &live,
    );
    project.converges(&[]);
}

#[test]
fn two_urls_of_one_cluster_never_get_one_object_twice() {
    let project = project();
    let server = project.cluster.url.replace("127.0.0.1", "localhost");
    let other_name = project.kubeconfig(
        json!({"server": server, "tls-server-name": "127.0.0.1"}),
        json!({"token": project.cluster.token}),
    );
    project.configure(hcl![
        format!("provider \"kubernetes\" {{\n alias = \"b\"\n config_path = {other_name:?}\n}}"),
        namespace(),
        default_account().namespace(MANAGED_NAMESPACE),
    ]);
    let twin = project.write(
        "twin.tf",
        hcl![cluster_wide("namespace_v1.twin", "@NS@").with("provider = kubernetes.b")],
    );
    project
        .report(&["repair"])
        .about(DEFAULT_ACCOUNT)
        .mentions("another resource declares the same object");
    assert!(!project.namespace_exists());

    std::fs::remove_file(twin).unwrap();
    project.report(&["repair"]).exits(0);
    assert!(project.namespace_exists());
}

#[test]
fn a_connection_that_a_repair_makes_known_is_used() {
    let project = project_with_namespace();
    project.create("serviceaccounts/app", json!({}));
    let path = format!(
        "{DEFAULT_ACCOUNT}.metadata[0].uid == \"\" ? \"\" : {:?}",
        project.cluster.kubeconfig
    );
    project.configure(hcl![
        format!("provider \"kubernetes\" {{\n alias = \"b\"\n config_path = {path}\n}}"),
        default_account(),
        resource("service_account_v1.app", "app").with("provider = kubernetes.b"),
    ]);
    let adopt =
        ["adopt", "kubernetes_service_account_v1.app", &format!("{}/app", project.namespace)];
    project.report(&adopt).exits(1).says("was not looked for").never_says("does not exist");

    let both = [DEFAULT_ACCOUNT, "kubernetes_service_account_v1.app"];
    project.report(&["check", "--adopt", "*"]).exits(2).never_says("cluster-unknown").reports(
        "already-exists",
        "repairable",
        &both,
    );
    project.report(&["repair", "--adopt", "*"]).exits(0).never_says("cluster-unknown").reports(
        "already-exists",
        "repaired",
        &both,
    );
    project.converges(&[]);
}
