//! `would-hang`. The lab runs no pods, so the waits themselves are not shown.

use serde_json::json;

use super::*;
use crate::support::hcl::workload_spec;
use crate::support::{hcl, project_with_namespace, resource};

#[test]
fn waits_that_cannot_end_are_foretold_on_a_cluster_with_no_node_yet() {
    let project = project_with_namespace();
    let class = json!({
        "metadata": {"name": project.namespace},
        "provisioner": "example.test/disk", "volumeBindingMode": "WaitForFirstConsumer",
    });
    project.cluster.create("/apis/storage.k8s.io/v1/storageclasses", class);
    let as_robot = workload_spec("service_account_name = \"robot\"");
    let text = |more: &str| {
        hcl![
            resource("deployment_v1.robot", "a").with(&as_robot),
            resource("deployment_v1.hasty", "b").with(&as_robot).with("wait_for_rollout = false"),
            resource("deployment_v1.plain", "c").with(&workload_spec("")),
            resource("persistent_volume_claim_v1.c", "c").with(&claim("1Gi", "@NS@")),
            more,
        ]
    };
    let warning = "would-hang warning";
    let unbound = ("persistent_volume_claim_v1.c", warning, "wait_until_bound");
    project.configure(text(""));
    let run = project.report(&["check"]).exits(0);
    assert_findings(&run, &[("deployment_v1.robot", warning, "ServiceAccount"), unbound]);

    project.write("main.tf", text(&resource("service_account_v1.robot", "robot").to_string()));
    project.kubectl(&["label", "namespace", &project.namespace, &format!("{ENFORCE}=restricted")]);
    let refused = ["deployment_v1.robot", "deployment_v1.plain"]
        .map(|at| (at, "would-hang blocked", "PodSecurity"));
    assert_findings(&project.report(&["check"]).exits(3), &[refused[0], refused[1], unbound]);
}
