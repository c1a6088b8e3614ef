//! Taints that a repair must leave as they are.

use preapply_tests::{Package, Project};
use serde_json::json;

use super::blocks::map;
use super::uids;
use crate::stages::manifest;
use crate::support::{Scenario, cluster_wide, current_cluster, hcl, resource};

const UNTAINTED: &str = "kubernetes_namespace_v1.annex";
const DELIBERATE: &str = "kubernetes_manifest.drifted";

fn blocks(app: &str) -> String {
    let spec = hcl::workload_spec("").replace(r#"app = "shop""#, &format!("app = {app:?}"));
    hcl![
        cluster_wide("namespace_v1.annex", "@NS@-annex")
            .with("provider = kubernetes.founder\n wait_for_default_service_account = true"),
        manifest("drifted", &map("drifted"), "field_manager { force_conflicts = true }"),
        resource("deployment_v1.slow", "slow").with(&spec).with(match app {
            "first" => "timeouts { create = \"1s\" }",
            _ => "wait_for_rollout = false",
        }),
    ]
}

#[test]
fn the_users_own_taints_stand_and_so_does_one_that_an_update_could_not_replace() {
    // With these, a failed create leaves a taint and no null identity besides.
    let p = Project::new(current_cluster(), Package::OPENTOFU, "2.38.0").unwrap().with_namespace();
    let connect = |kubeconfig| {
        let block = format!("alias = \"founder\"\n config_path = {kubeconfig:?}");
        p.write("founder.tf", format!("provider \"kubernetes\" {{\n {block}\n}}\n"));
    };
    // This user's create fails once the namespace is made, for it may not read the account.
    let founder = p.cluster.user(&format!("{}-founder", p.namespace));
    p.kubectl(&["create", "clusterrole", &founder.name, "--verb=create", "--resource=namespaces"]);
    p.grant(&founder, &founder.name);
    connect(&founder.kubeconfig);
    p.configure(blocks("first"));
    p.apply(&[]).exits(1).says("cannot get resource");
    connect(&p.cluster.kubeconfig);

    p.cluster.patch(&p.path("configmaps/drifted"), json!({"data": {"tier": "tin"}}));
    p.apply(&["-refresh-only", &format!("-target={DELIBERATE}")]).exits(0);
    p.terraform(&["taint", DELIBERATE]).exits(0);
    p.terraform(&["untaint", UNTAINTED]).exits(0);
    assert_eq!(p.entries()[UNTAINTED]["attributes"]["metadata"][0]["uid"], "");
    let deployment = format!("/apis/apps/v1/namespaces/{}/deployments/slow", p.namespace);
    let rolled_out = json!({"status": {
        "observedGeneration": 1, "replicas": 1, "updatedReplicas": 1,
        "readyReplicas": 1, "availableReplicas": 1,
    }});
    p.cluster.patch(&format!("{deployment}/status"), rolled_out);
    let annex = format!("/api/v1/namespaces/{}-annex", p.namespace);
    let annex_uid = || p.cluster.get(&annex).unwrap()["metadata"]["uid"].take();
    let (namespace, maps) = (annex_uid(), uids(&p));

    p.write("main.tf", blocks("second"));
    p.report(&["repair"]).exits(0);
    let entries = p.entries();
    assert!(entries.contains_key(UNTAINTED), "{entries:#?}");
    assert_eq!(entries[DELIBERATE]["status"], "tainted");
    p.apply(&[]).exits(0).says("2 added").says("2 destroyed");
    assert_eq!(annex_uid(), namespace);
    assert_ne!(uids(&p), maps);
    let selector = p.cluster.get(&deployment).unwrap()["spec"]["selector"].take();
    assert_eq!(selector["matchLabels"], json!({"app": "second"}));
}
