//! Following the provider's advice to move to its `_v1` types, without destroying anything.

use preapply_tests::{Package, Project};
use serde_json::json;

use crate::support::hcl::workload_spec;
use crate::support::*;

#[test]
fn shared_implementations_are_retyped_under_target_and_prevent_destroy() {
    let project = project();
    let stack = |suffix: &str, daemon_set: &str| {
        let namespace = format!("${{kubernetes_namespace{suffix}.team.metadata[0].name}}");
        hcl![
            cluster_wide(&format!("namespace{suffix}.team"), "@NS@")
                .with("lifecycle { prevent_destroy = true }"),
            resource(&format!("config_map{suffix}.each"), "${each.key}")
                .namespace(&namespace)
                .with(r#"for_each = toset(["a", "b"])"#)
                .with(
                    "lifecycle {\n postcondition {\n condition = self.id != \"\"\n error_message \
                     = \"No id.\"\n }\n }"
                ),
            resource(&format!("{daemon_set}.agent"), "agent")
                .namespace(&namespace)
                .with("wait_for_rollout = false")
                .with(&workload_spec("")),
        ]
    };
    project.write("shop/main.tf", stack("", "daemonset"));
    project.configure(r#"module "shop" { source = "./shop" }"#);
    project.apply(&[]).exits(0);
    project.write("shop/main.tf", stack("_v1", "daemon_set_v1"));
    assert!(project.changes(&[]).contains(&"delete module.shop.kubernetes_namespace.team".into()));

    // The targeted plan shows the create, and not the destroy that goes with it.
    let namespace = "module.shop.kubernetes_namespace_v1.team";
    project.report(&["repair", "--", "-target", namespace]).exits(0).reports(
        "renamed",
        "repaired",
        &[namespace],
    );
    let rest = [
        r#"module.shop.kubernetes_config_map_v1.each["a"]"#,
        r#"module.shop.kubernetes_config_map_v1.each["b"]"#,
        "module.shop.kubernetes_daemon_set_v1.agent",
    ];
    project.report(&["repair"]).exits(0).reports("renamed", "repaired", &rest);
    assert_eq!(project.entries()[rest[2]]["dependencies"], json!([namespace]));
    assert_eq!(
        project.state()["check_results"][0]["config_addr"],
        "module.shop.kubernetes_config_map_v1.each"
    );
    assert_eq!(project.changes(&[]), NOTHING);
}

#[test]
fn separate_implementations_are_carried_over_through_the_provider() {
    let project =
        Project::new(legacy_cluster(), Package::TERRAFORM, "2.38.0").unwrap().with_namespace();
    let configuration = |suffix| include_str!("fixtures/older_apis.tf").replace("@SUFFIX@", suffix);
    project.configure(configuration(""));
    project.apply(&[]).exits(0);
    project.write("main.tf", configuration("_v1"));
    assert_eq!(project.changes(&[]).len(), 6, "three to destroy and three to create");

    let renamed = [
        "kubernetes_cron_job_v1.it",
        "kubernetes_horizontal_pod_autoscaler_v1.it",
        "kubernetes_pod_disruption_budget_v1.it",
    ];
    project.report(&["repair"]).exits(0).reports("renamed", "repaired", &renamed);
    assert!(project.entries().keys().eq(renamed));
    assert_eq!(project.changes(&[]), NOTHING);
}

#[test]
fn a_new_label_needs_a_moved_block_and_a_forced_replacement_keeps_its_entry() {
    let project = project_with_namespace();
    project
        .configure(hcl![resource("config_map.old", "settings"), resource("secret.login", "login")]);
    project.apply(&[]).exits(0);
    let renamed = hcl![
        resource("config_map_v1.new", "settings"),
        resource("secret_v1.login", "login").with(r#"type = "example.com/login""#),
    ];
    project.write("main.tf", &renamed);
    project
        .report(&["check"])
        .exits(3)
        .finding("renamed", "blocked")
        .mentions("moved {")
        .mentions("kubernetes_config_map.old");

    project.write(
        "moved.tf",
        "moved {\n  from = kubernetes_config_map.old\n  to = kubernetes_config_map_v1.new\n}\n",
    );
    project.terraform(&["plan", "-no-color"]).exits(1).says("Move Resource State Not Supported");
    let addresses = ["kubernetes_config_map_v1.new", "kubernetes_secret_v1.login"];
    project.report(&["repair"]).exits(0).reports("renamed", "repaired", &addresses);
    assert!(project.entries().keys().eq(addresses));
    assert_eq!(project.changes(&[]), ["delete,create kubernetes_secret_v1.login"]);
}

#[test]
fn a_pending_move_is_never_cancelled() {
    let project = project_with_namespace();
    let database = r#"resource "terraform_data" "database" {}"#;
    project.write("shop/main.tf", hcl![database, resource("config_map.settings", "settings")]);
    project.configure(r#"module "old" { source = "./shop" }"#);
    project.apply(&[]).exits(0);
    let before = project.entries();

    // Any entry in `module.new` makes Terraform skip this move, and destroy the database.
    let ahead =
        [cluster_wide("namespace_v1.team", "@NS@-2"), hcl::default_account().namespace("@NS@-2")];
    project.write("shop/main.tf", hcl![database, ahead[0], ahead[1]]);
    project.configure(
        "module \"new\" { source = \"./shop\" }\nmoved {\n from = module.old\n to = module.new\n}",
    );
    project
        .report(&["repair"])
        .exits(3)
        .finding("default-account-race", "blocked")
        .mentions("-refresh-only");

    project.write(
        "shop/main.tf",
        hcl![database, resource("config_map_v1.settings", "settings"), hcl::default_account()],
    );
    project.report(&["repair"]).exits(0).finding("renamed", "repaired");
    assert_eq!(project.changes(&[]), [format!("update module.new.{DEFAULT_ACCOUNT}")]);
    project.preapply(&["undo"]).exits(0);
    assert_eq!(project.entries(), before);
}
