//! Adopting objects of any kind.

use std::fs;

use preapply_providers::unstable::kubernetes::ResourceType;
use preapply_tests::{Cluster, Package, Project};
use serde_json::json;

use crate::support::*;

#[test]
fn a_lost_state_is_rebuilt_in_one_pass() {
    // Cluster-wide kinds such as API services would disturb other tests.
    let cluster = Cluster::start(CURRENT).unwrap();
    let project = Project::new(&cluster, Package::TERRAFORM, PROVIDER).unwrap();
    project.configure(include_str!("fixtures/kinds.tf"));
    project.apply(&[]).exits(0);
    let mut addresses: Vec<_> = project.entries().into_keys().collect();
    fs::remove_file(project.dir.join("terraform.tfstate")).unwrap();
    project.apply(&[]).exits(1).says("already exists");

    // The provider cannot create these two without controllers that the lab does not run.
    project.write("more.tf", include_str!("fixtures/kinds_with_controllers.tf"));
    project.create("resourcequotas/it", json!({"spec": {"hard": {"pods": "9"}}}));
    cluster.create("/api/v1/persistentvolumes", json!({
        "metadata": {"name": "it"},
        "spec": {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "hostPath": {"path": "/data"}},
    }));
    addresses.extend(
        ["kubernetes_resource_quota_v1.it", "kubernetes_persistent_volume_v1.it"].map(String::from),
    );
    let addresses: Vec<_> = addresses.iter().map(String::as_str).collect();

    project.report(&["check"]).exits(3).reports("already-exists", "blocked", &addresses);
    project.report(&["repair", "--adopt", "*"]).exits(0).reports(
        "already-exists",
        "repaired",
        &addresses,
    );
    assert_eq!(project.changes(&["-refresh=false"]), NOTHING);
    assert_eq!(project.changes(&[]), NOTHING);
}

#[test]
fn manifests_and_write_only_values_are_adopted_and_import_blocks_left_alone() {
    let project = project_with_namespace();
    project.create("configmaps/raw", json!({"data": {"colour": "green"}}));
    project.create("configmaps/imported", json!({}));
    project.create("secrets/login", json!({"stringData": {"password": "previous-password"}}));
    project.configure(hcl![
        r#"resource "kubernetes_manifest" "raw" {
          manifest = {
            apiVersion = "v1"
            kind       = "ConfigMap"
            metadata   = { name = "raw", namespace = "@NS@" }
            data       = { colour = "green", size = "large" }
          }
        }"#,
        resource("secret_v1.login", "login")
            .with(r#"data_wo = { password = "next-password" }"#)
            .with("data_wo_revision = 1"),
        resource("config_map_v1.absent", "absent"),
        resource("config_map_v1.imported", "imported"),
        "import {\n  to = kubernetes_config_map_v1.imported\n  id = \"@NS@/imported\"\n}",
    ]);
    let adopted = ["kubernetes_manifest.raw", "kubernetes_secret_v1.login"];
    project
        .apply(&["-target", adopted[0]])
        .exits(1)
        .says("Cannot create resource that already exists");

    project.report(&["repair", "--adopt", "*"]).exits(0).reports(
        "already-exists",
        "repaired",
        &adopted,
    );
    assert!(project.entries().keys().eq(adopted));
    assert!(!project.state_file().contains("-password"), "a write-only value is in the state");
    project.apply(&[]).exits(0).says("1 imported, 1 added, 2 changed, 0 destroyed");
    assert_eq!(project.live("configmaps/raw")["data"]["size"], "large");
    project
        .kubectl(&["get", "secret/login", "--template={{.data.password | base64decode}}"])
        .says("next-password");
}

#[test]
fn a_name_that_is_known_only_after_an_adoption_is_followed() {
    let project = project_with_namespace();
    project.configure(hcl![
        hcl::namespace(),
        hcl::default_account().namespace("${kubernetes_namespace_v1.team.id}")
    ]);
    project.report(&["repair", "--adopt", "kubernetes_namespace_v1.team"]).exits(0).reports(
        "already-exists",
        "repaired",
        &["kubernetes_namespace_v1.team", DEFAULT_ACCOUNT],
    );
    project.apply(&[]).exits(0).says("0 added");
}

#[test]
fn every_type_of_the_real_provider_is_in_the_kind_table() {
    // These patch other objects, or leave nothing behind to adopt.
    let not_objects = [
        "annotations",
        "labels",
        "env",
        "node_taint",
        "config_map_v1_data",
        "secret_v1_data",
        "token_request_v1",
        "certificate_signing_request",
        "certificate_signing_request_v1",
    ];
    for provider in ["2.38.0", PROVIDER] {
        let project = Project::new(current_cluster(), Package::TERRAFORM, provider).unwrap();
        project.configure(r#"provider "kubernetes" {}"#);
        let schemas = project.terraform(&["providers", "schema", "-json"]).exits(0).json();
        let types = &schemas["provider_schemas"]["registry.terraform.io/hashicorp/kubernetes"]["resource_schemas"];
        let types = types.as_object().unwrap();
        assert!(types.len() > 70);
        for name in types.keys() {
            assert!(ResourceType::is_known(name), "{name} of provider {provider} is missing");
            let kind = name.trim_start_matches("kubernetes_");
            // The provider cannot import endpoint slices, so either answer is right for them.
            if kind != "endpoint_slice_v1" {
                assert_eq!(
                    ResourceType::parse(name).is_none(),
                    not_objects.contains(&kind),
                    "{name}"
                );
            }
        }
    }
    assert!(!ResourceType::is_known("kubernetes_teapot_v1"));
}
