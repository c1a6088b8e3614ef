//! A first stage is an apply, and has the guards of one.

use serde_json::json;

use super::blocks::{after, typed};
use crate::stages::{crd, crd_path, ledger, manifest};
use crate::support::{Scenario, hcl, legacy_cluster, project_with_namespace};

#[test]
fn a_stage_is_applied_only_in_the_states_cluster_and_there_beside_a_pending_move() {
    let mut p = project_with_namespace();
    p.configure(hcl![typed("anchor"), r#"resource "terraform_data" "before" {}"#]);
    p.apply(&[]).exits(0);
    let staged = hcl![
        typed("anchor"),
        r#"resource "terraform_data" "after" {}"#,
        "moved {\n from = terraform_data.before\n to = terraform_data.after\n}",
        manifest("crd", &crd(&p, &[("v1", true)]), ""),
        ledger("v1", &after("kubernetes_manifest.crd")),
    ];
    p.write("main.tf", staged);

    // The other cluster has a namesake of the stored object, under another uid.
    let (other, state, env) = (legacy_cluster(), p.state_file(), p.env.clone());
    other.create_namespace(&p.namespace);
    other.create(&p.path("configmaps"), json!({"metadata": {"name": "anchor"}}));
    for variable in ["KUBECONFIG", "KUBE_CONFIG_PATH"] {
        p.env.insert(variable, other.kubeconfig.clone().into());
    }
    p.report(&["repair", "--apply-first"]).exits(3).finding("wrong-cluster", "blocked");
    assert_eq!((other.get(&crd_path(&p)), p.state_file()), (None, state));

    p.env = env;
    p.report(&["check", "--apply-first"]).exits(2).finding("missing-crd", "repairable");
    p.report(&["repair", "--apply-first"]).exits(0).finding("missing-crd", "repaired");
    p.converges(&[]);
}
