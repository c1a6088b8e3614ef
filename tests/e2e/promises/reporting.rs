//! Every write is reported, however the run ends, and no sensitive name is.

use std::fs;

use serde_json::json;

use super::after_first_push;
use crate::support::hcl::{MANAGED_NAMESPACE, default_account};
use crate::support::*;

#[test]
fn an_error_after_a_push_still_reports_the_push() {
    let project = pending_adoption("");
    let breaking = after_first_push(&project, r#"touch "$lab/broken""#);
    let text = project
        .preapply(&["repair", "--terraform", &breaking])
        .exits(1)
        .says("the backend is away");
    for words in
        [DEFAULT_ACCOUNT, "No plan has confirmed", "preapply undo", "run-0001/before-1.tfstate"]
    {
        assert!(text.stdout.contains(words), "{words} is not in {text}");
    }
    project.report(&["repair"]).finds_nothing();
}

#[test]
fn a_push_onto_a_full_disk_is_no_held_lock_and_names_the_backup() {
    let project = pending_adoption("");
    let full = project.spy(
        r#"case "$*" in "state push"*)
             echo "Error: Error acquiring the state lock: write .terraform.tfstate.lock.info: no space left on device" >&2; exit 1
           esac"#,
    );
    let report = project
        .report(&["repair", "--terraform", &full])
        .exits(1)
        .never_says("state-locked")
        .json();
    assert_eq!(report["outcome"], "error");
    assert!(report["error"].as_str().unwrap().contains("no space left"));
    assert_eq!(
        report["writes"],
        json!(["May have changed the state, which was as in .preapply/run-0001/before-1.tfstate."])
    );
    project.report(&["repair"]).exits(0).finding("already-exists", "repaired");
}

#[test]
fn a_rollback_that_meets_a_lock_is_not_called_repaired() {
    let server = StateServer::start();
    let project = pending_adoption(&server.backend());
    project.write(
        "output.tf",
        format!(r#"output "number" {{ value = tonumber({DEFAULT_ACCOUNT}.metadata[0].uid) }}"#),
    );
    let held = project.sandbox.dir().join("held");
    let holder = project.spy(
        r#"case "$*" in "state push"*)
             [ "$(grep -c 'state push' "$lab/calls")" = 2 ] && touch "$lab/held"
             while [ -e "$lab/held" ]; do sleep 0.05; done
           esac"#,
    );
    let mut repair = project.start(&["repair", "--lock-timeout=0s", "--terraform", &holder]);
    repair.until("the rollback", || held.exists());
    server.store().lock = Some(json!({"ID": "1", "Who": "other@runner"}).to_string().into());
    fs::remove_file(held).unwrap();

    let report = repair.finish().exits(3).never_says("\"repaired\"");
    report.finding("state-locked", "blocked");
    report.finding("already-exists", "blocked").mentions("still in the state");
    server.store().lock = None;
    project
        .report(&["repair"])
        .exits(3)
        .finding("already-exists", "blocked")
        .mentions("left as it was");
    assert!(project.entries().is_empty());
}

#[test]
fn a_name_that_is_built_from_a_sensitive_value_is_never_printed() {
    let mut project = project();
    let customer = project.namespace.replace("team-", "customer");
    project.env.insert("TF_VAR_customer", customer.clone().into());
    project.configure(hcl![
        r#"variable "customer" { sensitive = true }"#,
        cluster_wide("namespace_v1.team", "for-${var.customer}"),
        default_account().namespace(MANAGED_NAMESPACE),
    ]);
    project
        .preapply(&["check", "-vv", "--format=markdown"])
        .exits(2)
        .never_says(&customer)
        .says("sensitive value");
    project
        .report(&["repair", "-vv"])
        .exits(0)
        .never_says(&customer)
        .says("Created Namespace (sensitive value)");

    project.terraform(&["state", "rm", "kubernetes_namespace_v1.team"]).exits(0);
    project
        .preapply(&["check", "-vv", "--adopt=*", "--import-blocks=imports.tf"])
        .exits(2)
        .never_says(&customer);
    assert!(!project.dir.join("imports.tf").exists());
    let stranger = project.cluster.user("nobody").kubeconfig;
    project
        .report(&["check", "-vv", "--kubeconfig", stranger.to_str().unwrap()])
        .exits(1)
        .says("403")
        .never_says(&customer);
}
