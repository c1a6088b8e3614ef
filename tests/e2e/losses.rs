//! What goes with a delete, and guards that cannot see.

use std::sync::atomic::{AtomicUsize, Ordering};

use preapply_tests::{Cluster, Project, eventually};
use serde_json::{Value, json};

use crate::charts::{chart, release};
use crate::rollouts::{cluster_with_nodes, project_on};
use crate::support::*;

const RULE: &str = "destroys-data";
const APP: &str = "helm_release.app";

/// A project whose one release has `objects`, and is upgraded whenever those change.
fn installed<'a>(cluster: &'a Cluster, objects: &[Value]) -> Project<'a> {
    let project = project_on(cluster).with_namespace();
    upgrade_to(&project, objects);
    project.apply(&[]).exits(0);
    project
}

fn upgrade_to(project: &Project, objects: &[Value]) {
    let text: String = objects.iter().map(|it| format!("---\n{it}\n")).collect();
    chart(project, "app", &[("templates/all.yaml", &text)]);
    project.write("main.tf", release("app", "app", &format!("description = md5({text:?})")));
}

fn claim(metadata: Value) -> Value {
    let spec =
        json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": spec})
}

/// Returns its uid.
fn bound(project: &Project, claim: &str) -> Value {
    let path = project.path(&format!("persistentvolumeclaims/{claim}"));
    project.cluster.wait_for(&path, |it| it["status"]["phase"] == "Bound")["metadata"]["uid"].take()
}

#[track_caller]
fn is_foretold_and_lost(project: &Project, claims: &[(&str, Value)]) {
    let blocked = project.report(&["repair"]).exits(3).matching(RULE, "blocked");
    assert_eq!(blocked.len(), claims.len());
    project.apply(&[]).exits(0);
    for (name, uid) in claims {
        let named = format!("PersistentVolumeClaim {}/{name}", project.namespace);
        assert!(blocked.iter().any(|it| it.message.contains(&named)), "{named} is not named");
        let path = project.path(&format!("persistentvolumeclaims/{name}"));
        eventually("the claim to go", || {
            project.cluster.get(&path).is_none_or(|it| it["metadata"]["uid"] != *uid).then_some(())
        });
    }
}

#[test]
fn claims_go_with_a_stateful_set_that_is_dropped_or_scaled_down_and_with_their_owner() {
    let set = |name: &str, replicas: u32, policy: Value| {
        let template = json!({"metadata": {"labels": {"app": name}}, "spec": {"containers": [{"name": "db", "image": "db"}]}});
        let spec = json!({
            "replicas": replicas, "podManagementPolicy": "Parallel", "selector": {"matchLabels": {"app": name}},
            "template": template, "volumeClaimTemplates": [claim(json!({"name": "data"}))],
            "persistentVolumeClaimRetentionPolicy": policy,
        });
        json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": name}, "spec": spec})
    };
    let [dropped, scaled, kept] =
        [json!({"whenDeleted": "Delete"}), json!({"whenScaled": "Delete"}), json!({})];
    let owner = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "owner"}});
    let rest = [set("dropped", 1, dropped), set("scaled", 2, scaled.clone()), owner];
    let cluster = cluster_with_nodes();
    let project = installed(&cluster, &[&rest[..], &[set("kept", 1, kept)]].concat());
    let uid = project.live("configmaps/owner")["metadata"]["uid"].take();
    let references =
        json!([{"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": uid}]);
    project.create("persistentvolumeclaims/owned", claim(json!({"ownerReferences": references})));
    let lost =
        ["data-dropped-0", "data-scaled-1", "owned"].map(|name| (name, bound(&project, name)));
    let staying = ["data-kept-0", "data-scaled-0"].map(|name| (name, bound(&project, name)));

    upgrade_to(&project, &rest);
    project.report(&["check", "--strict"]).finds_nothing();

    upgrade_to(&project, &[set("scaled", 1, scaled)]);
    is_foretold_and_lost(&project, &lost);
    for (name, uid) in staying {
        assert_eq!(project.live(&format!("persistentvolumeclaims/{name}"))["metadata"]["uid"], uid);
    }
}

#[test]
fn a_claim_that_is_a_hook_goes_at_each_upgrade_that_runs_it() {
    let hook = |events| {
        claim(
            json!({"name": "data", "annotations": {"helm.sh/hook": events, "helm.sh/resource-policy": "keep"}}),
        )
    };
    let cluster = cluster_with_nodes();
    let project = installed(&cluster, &[hook("pre-install")]);
    let uid = bound(&project, "data");
    upgrade_to(&project, &[hook("pre-install,post-install")]);
    project.report(&["check", "--strict"]).finds_nothing();
    upgrade_to(&project, &[hook("pre-install,pre-upgrade")]);
    is_foretold_and_lost(&project, &[("data", uid)]);
}

#[test]
fn nobody_is_told_to_delete_a_claim_whose_field_is_immutable() {
    let mut data = claim(json!({"name": "data"}));
    let cluster = cluster_with_nodes();
    let project = installed(&cluster, std::slice::from_ref(&data));
    data["spec"]["accessModes"] = json!(["ReadWriteMany"]);
    upgrade_to(&project, &[data]);
    let refused = project.report(&["check"]).exits(3).about(APP);
    assert!(refused.help.contains("Do not delete the object"), "{}", refused.help);
}

#[test]
fn a_guard_waits_out_throttling_and_does_not_pass_without_an_answer_or_a_right() {
    let namespace = |name: &str| hcl![cluster_wide("namespace_v1.team", name)];
    let project = project();
    project.configure(namespace("@NS@"));
    project.apply(&[]).exits(0);
    project.write("main.tf", namespace("@NS@-new"));
    project.report(&["repair"]).finds_nothing();
    project.create("secrets/precious", json!({}));

    let through = |code, times| {
        let asked = AtomicUsize::new(0);
        let server = Stub::start(move |exchange| match exchange.path.contains("/secrets") {
            true if asked.fetch_add(1, Ordering::SeqCst) < times => exchange.fail(code, "not now"),
            _ => exchange.forward(current_cluster()),
        });
        project.kubeconfig(json!({"server": server.url()}), json!({}))
    };
    let run = |command, timeout, kubeconfig: &str| {
        project.report(&[command, "--no-dry-run", timeout, "--kubeconfig", kubeconfig])
    };
    // Eleven tries take longer than a read that can be done without is given.
    run("repair", "--timeout=2m", &through(429, 11))
        .exits(3)
        .says("/precious")
        .finding(RULE, "blocked");
    run("repair", "--timeout=3s", &through(429, usize::MAX))
        .exits(1)
        .says("cannot list secrets")
        .says("429");

    let forbidden = through(403, usize::MAX);
    run("repair", "--timeout=2m", &forbidden)
        .exits(3)
        .says("secrets cannot be listed")
        .finding(RULE, "blocked");
    run("check", "--timeout=2m", &forbidden).finds_nothing();
}
