//! Entries that stop every plan, and objects that outlive an API version.

use preapply_tests::{Package, Project};
use serde_json::json;

use super::{CRDS, addresses, await_versions, crd, crd_path, ledger, ledger_uid};
use crate::support::{
    Scenario, cluster_wide, current_cluster, hcl, project_with_namespace, resource,
};

const BOOKS: &str = "kubernetes_manifest.books";

fn applied_ledger() -> Project<'static> {
    let p = project_with_namespace();
    p.cluster.create(CRDS, crd(&p, &[("v1beta1", true), ("v1", true)]));
    await_versions(&p, 2);
    p.configure(ledger("v1beta1", ""));
    p.apply(&[]).exits(0);
    p
}

fn serve(p: &Project<'_>, old: bool, new: bool) {
    p.cluster
        .patch(&crd_path(p), json!({"spec": crd(p, &[("v1beta1", old), ("v1", new)])["spec"]}));
    await_versions(p, usize::from(old) + usize::from(new));
}

#[test]
fn a_manifest_keeps_its_object_through_a_change_of_version() {
    let p = applied_ledger();
    let uid = ledger_uid(&p);
    p.write("main.tf", ledger("v1", ""));
    assert_eq!(p.changes(&[]), [format!("delete,create {BOOKS}")]);
    p.report(&["repair"]).exits(0).reports("renamed", "repaired", &[BOOKS]);
    p.preapply(&["undo"]).exits(0);

    serve(&p, false, true);
    p.write("main.tf", ledger("v1beta1", ""));
    p.report(&["repair"]).exits(3).finding("missing-crd", "blocked").mentions(".test/v1.");
    p.write("main.tf", ledger("v1", ""));
    p.report(&["repair"]).exits(0).reports("unreadable-entry", "repaired", &[BOOKS]);
    p.converges(&[]);
    assert_eq!(ledger_uid(&p), uid);
}

#[test]
fn an_entry_is_dropped_only_once_its_crd_is_gone_and_undo_puts_it_back() {
    let p = applied_ledger();
    p.write("main.tf", "");
    serve(&p, false, false);
    p.report(&["repair"])
        .exits(3)
        .finding("unreadable-entry", "blocked")
        .mentions("may still be stored");

    serve(&p, true, true);
    p.kubectl(&["delete", "crd", &format!("ledgers.{}.test", p.namespace)]);
    await_versions(&p, 0);
    let before = p.entries();
    p.report(&["repair"]).exits(0).reports("unreadable-entry", "repaired", &[BOOKS]);
    assert!(addresses(&p).is_empty());
    p.preapply(&["undo"]).exits(0);
    assert_eq!(p.entries(), before);
}

#[test]
fn a_taint_on_a_node_that_is_gone_is_dropped() {
    // Later providers only warn.
    let p = Project::new(current_cluster(), Package::TERRAFORM, "2.20.0").unwrap();
    p.cluster.create("/api/v1/nodes", json!({"metadata": {"name": p.namespace}}));
    let taint = "force = true\ntaint {\nkey = \"a\"\nvalue = \"b\"\neffect = \"NoSchedule\"\n}";
    p.configure(hcl![cluster_wide("node_taint.t", "@NS@").with(taint)]);
    p.apply(&[]).exits(0);
    p.cluster.delete(&format!("/api/v1/nodes/{}", p.namespace));
    p.write("main.tf", "");
    p.apply(&[]).exits(1);
    p.report(&["repair"]).exits(0).reports(
        "unreadable-entry",
        "repaired",
        &["kubernetes_node_taint.t"],
    );
    p.converges(&[]);
}

#[test]
fn a_cron_job_outlives_its_api_and_state_from_a_newer_provider_is_named() {
    let p = project_with_namespace();
    let spec = "spec {\nschedule = \"0 0 * * *\"\njob_template {\nmetadata {}\nspec {\ntemplate {\n\
                metadata {}\nspec {\ncontainer {\nname = \"a\"\nimage = \"a:1\"\n}\n}\n}\n}\n}\n}";
    let configure = |kind: &str| p.configure(hcl![resource(&format!("{kind}.j"), "j").with(spec)]);
    configure("cron_job_v1");
    p.apply(&[]).exits(0);
    let path = format!("/apis/batch/v1/namespaces/{}/cronjobs/j", p.namespace);
    let uid = || p.cluster.get(&path).unwrap()["metadata"]["uid"].take();
    let (before, mut state) = (uid(), p.state());

    state["resources"][0]["instances"][0]["schema_version"] = json!(9);
    p.write("terraform.tfstate", state.to_string());
    p.report(&["check"]).exits(3).finding("unreadable-entry", "blocked").mentions("init -upgrade");

    // The entry as it was applied before the cluster's upgrade.
    state["resources"][0]["type"] = json!("kubernetes_cron_job");
    let entry = state["resources"][0]["instances"][0].as_object_mut().unwrap();
    entry.retain(|field, _| !field.starts_with("identity"));
    entry["schema_version"] = json!(1);
    p.write("terraform.tfstate", state.to_string());
    configure("cron_job");
    let blocked = p.report(&["repair"]).exits(3);
    blocked.finding("removed-api", "blocked").mentions("kubernetes_cron_job_v1");
    assert_eq!(blocked.findings().len(), 1);

    configure("cron_job_v1");
    p.report(&["repair"]).exits(0).finding("renamed", "repaired");
    p.converges(&[]);
    assert_eq!(uid(), before);
}

#[test]
fn an_ingress_outlives_its_api() {
    let p = project_with_namespace();
    let configure = |kind: &str, backend: &str| {
        p.configure(hcl![
            resource(&format!("{kind}.i"), "i").with(&format!("spec {{\n{backend}\n}}"))
        ]);
    };
    let backend = "default_backend {\nservice {\nname = \"a\"\nport { number = 80 }\n}\n}";
    configure("ingress_v1", backend);
    p.apply(&[]).exits(0);

    // The entry as it was applied before the cluster's upgrade.
    let mut state = p.state();
    let entry = &mut state["resources"][0]["instances"][0];
    let (id, metadata) = (entry["attributes"]["id"].take(), entry["attributes"]["metadata"].take());
    let uid = metadata[0]["uid"].clone();
    *entry = json!({"schema_version": 0, "attributes": {"id": id, "metadata": metadata}});
    state["resources"][0]["type"] = json!("kubernetes_ingress");
    p.write("terraform.tfstate", state.to_string());
    configure("ingress", "backend {\nservice_name = \"a\"\nservice_port = 80\n}");
    let blocked = p.report(&["repair"]).exits(3).finding("removed-api", "blocked");
    blocked.mentions("kubernetes_ingress_v1");

    configure("ingress_v1", backend);
    p.report(&["repair"]).exits(0).finding("renamed", "repaired");
    p.converges(&[]);
    assert_eq!(p.entries()["kubernetes_ingress_v1.i"]["attributes"]["metadata"][0]["uid"], uid);
}
