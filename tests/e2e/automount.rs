//! `automount_service_account_token`, which the provider gets wrong in two ways.

use preapply_tests::{Package, Project};
use serde_json::json;

use crate::support::hcl::workload_spec;
use crate::support::*;

const OFF: &str = "automount_service_account_token = false";
const FIELD: &str = "automountServiceAccountToken";

#[test]
fn the_false_default_of_provider_1_is_pointed_at_and_fixed() {
    let project = Project::new(legacy_cluster(), Package::terraform("0.13.7"), "1.13.3")
        .unwrap()
        .with_namespace();
    let deployment = |name: &str| {
        resource(&format!("deployment.{name}"), name)
            .with("wait_for_rollout = false")
            .with(&workload_spec(&format!(r#"service_account_name = "{name}""#)))
    };
    project.configure(hcl![
        "# Who runs the shop.",
        resource("service_account.shop", "shop").with("# Nothing else is set."),
        resource("service_account.locked", "locked").with(OFF),
        deployment("shop"),
        deployment("locked"),
    ]);
    let mounts = |name: &str| {
        let deployment =
            format!("/apis/apps/v1/namespaces/{}/deployments/{name}", project.namespace);
        let pod = &project.cluster.get(&deployment).unwrap()["spec"]["template"]["spec"];
        json!([project.live(&format!("serviceaccounts/{name}"))[FIELD], pod[FIELD]])
    };
    project.apply(&[]).exits(0);
    assert_eq!(mounts("shop"), json!([false, false]));

    let original = project.read("main.tf");
    let affected = ["kubernetes_service_account.shop", "kubernetes_deployment.shop"];
    let repair =
        project.report(&["repair"]).exits(0).reports("automount-default", "warning", &affected);
    assert_eq!(repair.about(affected[0]).location, json!({"file": "main.tf", "line": 2}));
    assert_eq!(project.read("main.tf"), original);

    project.report(&["repair", "--fix-config"]).exits(0).reports(
        "automount-default",
        "repaired",
        &affected,
    );
    let edited = project.read("main.tf");
    let (added, kept): (Vec<_>, Vec<_>) = edited
        .split_inclusive('\n')
        .partition(|line| line.trim() == "automount_service_account_token = true");
    assert_eq!((added.len(), kept.concat()), (2, original));
    project.converges(&[]);
    assert_eq!(mounts("shop"), json!([true, true]));
    assert_eq!(mounts("locked"), json!([false, false]));
}

#[test]
fn an_explicit_false_reaches_an_account_whose_field_is_unset() {
    let project = project_with_namespace();
    let address = "kubernetes_service_account_v1.ci";
    project.create("serviceaccounts/ci", json!({}));
    project.configure(hcl![
        resource("service_account_v1.ci", "ci").with(OFF),
        format!("import {{\n  to = {address}\n  id = \"@NS@/ci\"\n}}"),
    ]);
    project.apply(&[]).exits(0).says("1 imported, 0 added, 0 changed");
    assert_eq!(project.live("serviceaccounts/ci").get(FIELD), None, "the token is still mounted");

    project.report(&["repair"]).exits(0).reports("automount-mismatch", "repaired", &[address]);
    assert_eq!(project.live("serviceaccounts/ci")[FIELD], true, "only the apply changes behaviour");
    project.apply(&[]).exits(0);
    assert_eq!(project.live("serviceaccounts/ci")[FIELD], false);
}
