//! `destroys-data` blocks a loss that nobody asked for, and warns of one that somebody did.

use std::fs;

use preapply_tests::{PROVIDER, Package, Project};
use serde_json::json;

use super::blocks::{KUBERNETES, release, typed};
use super::{assert_verdicts, mixed_project, uids};
use crate::support::{Scenario, hcl, legacy_cluster, project_with_namespace, resource};

const RULE: &str = "destroys-data";

fn claim(name: &str, size: &str) -> String {
    let spec = format!(
        "spec {{\n access_modes = [\"ReadWriteOnce\"]\n \
         resources {{ requests = {{ storage = \"{size}\" }} }}\n }}"
    );
    let block = resource(&format!("persistent_volume_claim_v1.{name}"), name);
    block.with("wait_until_bound = false").with(&spec).to_string()
}

#[test]
fn a_bound_claim_goes_only_where_the_user_asked_for_just_that() {
    const SHRUNK: &str = "kubernetes_persistent_volume_claim_v1.shrunk";
    const RENEWED: &str = "kubernetes_persistent_volume_claim_v1.renewed";
    const REMOVED: &str = "kubernetes_persistent_volume_claim_v1.removed";
    const STORE: &str = "helm_release.store";
    let charted = json!({
        "apiVersion": "v1",
        "kind": "PersistentVolumeClaim",
        "metadata": {"name": "charted"},
        "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "8Gi"}}},
    });
    let claims = ["shrunk", "renewed", "removed"].map(|name| claim(name, "8Gi"));
    let p = mixed_project(&hcl![claims.concat(), release("store", &[charted], "")]);
    p.apply(&[]).exits(0);
    for name in ["shrunk", "renewed", "removed", "charted"] {
        let status = p.path(&format!("persistentvolumeclaims/{name}/status"));
        p.cluster.patch(&status, json!({"status": {"phase": "Bound"}}));
    }

    let smaller = hcl![claim("shrunk", "2Gi"), claim("renewed", "2Gi")];
    p.write("main.tf", smaller + &release("store", &[], ""));
    let replace = format!("-replace={RENEWED}");
    let repair = |flags: &[&str]| p.report(&[&["repair"], flags, &["--", &replace]].concat());
    let asked_for = [(RULE, "warning", RENEWED), (RULE, "warning", REMOVED)];
    let [shrunk, dropped] = [SHRUNK, STORE].map(|address| (RULE, "blocked", address));
    let [skip_claim, skip_release] = [SHRUNK, STORE].map(|address| format!("{RULE}={address}"));

    let blocked = repair(&[]).exits(3);
    assert_verdicts(&blocked, &[&asked_for[..], &[shrunk, dropped]].concat());
    assert!(blocked.about(SHRUNK).help.contains(&format!("--skip {skip_claim}")), "{blocked}");
    let one_skipped = repair(&["--skip", &skip_release]).exits(3);
    assert_verdicts(&one_skipped, &[&asked_for[..], &[shrunk]].concat());
    let both_skipped = repair(&["--skip", &skip_release, "--skip", &skip_claim]).exits(0);
    assert_verdicts(&both_skipped, &asked_for);
}

#[test]
fn an_adopted_object_can_be_destroyed_only_after_an_apply_has_made_it_ours() {
    const ABANDONED: [(&str, &str, &str); 1] = [(RULE, "blocked", "kubernetes_config_map_v1.lent")];
    let p = project_with_namespace();
    p.create("configmaps/lent", json!({"data": {"tier": "silver"}}));
    p.configure(hcl![typed("lent")]);
    p.report(&["repair", "--adopt", "*"]).exits(0).finding("already-exists", "repaired");

    p.write("main.tf", KUBERNETES);
    assert_verdicts(&p.report(&["repair"]).exits(3), &ABANDONED);
    // The next job may run on a fresh machine, where only the state can tell.
    fs::remove_dir_all(p.dir.join(".preapply")).unwrap();
    assert_verdicts(&p.report(&["repair"]).exits(3), &ABANDONED);

    p.write("main.tf", hcl![typed("lent")]);
    p.apply(&[]).exits(0).says("0 added, 1 changed, 0 destroyed");
    p.write("main.tf", KUBERNETES);
    p.report(&["repair"]).finds_nothing();
    p.apply(&[]).exits(0);
    assert!(uids(&p).is_empty());
}

#[test]
fn destroying_the_patch_that_fills_aws_auth_is_announced_and_another_patch_is_not() {
    const MAPS: &str = "/api/v1/namespaces/kube-system/configmaps";
    // A cluster has one aws-auth, and another test owns that of the current cluster.
    let p = Project::new(legacy_cluster(), Package::TERRAFORM, PROVIDER).unwrap().with_namespace();
    p.cluster.create(MAPS, json!({"metadata": {"name": "aws-auth"}}));
    p.create("configmaps/aws-auth", json!({}));
    let patch = |label: &str| {
        resource(&format!("config_map_v1_data.{label}"), "aws-auth")
            .with(r#"data = { mapUsers = "[]" }"#)
    };
    p.configure(hcl![patch("real").namespace("kube-system"), patch("namesake")]);
    p.apply(&[]).exits(0);

    p.write("main.tf", KUBERNETES);
    let warned = p.report(&["repair"]).exits(0);
    assert_verdicts(&warned, &[(RULE, "warning", "kubernetes_config_map_v1_data.real")]);
    p.apply(&[]).exits(0);
    assert!(p.cluster.get(&format!("{MAPS}/aws-auth")).unwrap()["data"].is_null());
}
