//! What may be adopted, and on whose word.

use serde_json::{Value, json};

use crate::support::hcl::default_account;
use crate::support::*;

#[test]
fn a_pattern_covers_plain_objects_and_an_owned_one_needs_its_address() {
    let project = project_with_namespace();
    let owner = project.create("configmaps/parent", json!({}));
    let owned: [(&str, &str, Value); 7] = [
        (
            "child",
            "parent",
            json!({"ownerReferences": [
                {"apiVersion": "v1", "kind": "ConfigMap", "name": "parent", "uid": owner["metadata"]["uid"]},
            ]}),
        ),
        (
            "helm",
            "Helm",
            json!({
                "labels": {"app.kubernetes.io/managed-by": "Helm"},
                "annotations": {"meta.helm.sh/release-name": "shop"},
            }),
        ),
        (
            "argo",
            "Argo CD",
            json!({"annotations": {"argocd.argoproj.io/tracking-id": "shop:/ServiceAccount:a/argo"}}),
        ),
        ("flux", "Flux", json!({"labels": {"kustomize.toolkit.fluxcd.io/name": "shop"}})),
        ("eks", "EKS", json!({"labels": {"eks.amazonaws.com/component": "coredns"}})),
        ("gke", "add-on", json!({"labels": {"addonmanager.kubernetes.io/mode": "Reconcile"}})),
        ("aks", "AKS", json!({"labels": {"kubernetes.azure.com/managedby": "aks"}})),
    ];
    let address = |name: &str| format!(r#"kubernetes_service_account_v1.each["{name}"]"#);
    for (name, _, metadata) in &owned {
        project.create(&format!("serviceaccounts/{name}"), json!({"metadata": metadata}));
    }
    project.create("serviceaccounts/plain", json!({}));
    let names: Vec<_> = owned.iter().map(|(name, ..)| *name).chain(["plain"]).collect();
    project.configure(hcl![
        resource("service_account_v1.each", "${each.key}")
            .with(&format!("for_each = toset({names:?})"))
    ]);

    let unasked = project.report(&["check", "--adopt", "kubernetes_secret_v1.*"]).exits(3);
    assert_eq!(unasked.matching("already-exists", "blocked").len(), names.len());
    unasked.about(&address("plain")).mentions("--adopt");

    let by_pattern = project.report(&["repair", "--adopt", "*"]).exits(3).reports(
        "already-exists",
        "repairable",
        &[&address("plain")],
    );
    for (name, owner, _) in &owned {
        by_pattern.about(&address(name)).mentions(owner);
    }
    assert_eq!(project.state_file(), "", "nothing is written while anything is blocked");

    let exact: Vec<_> =
        owned.iter().map(|(name, ..)| format!("--adopt={}", address(name))).collect();
    let mut args = vec!["repair", "--adopt=*.each[\"pl*\"]"];
    args.extend(exact.iter().map(String::as_str));
    project.report(&args).exits(0);
    assert_eq!(project.entries().len(), names.len());
}

#[test]
fn a_default_account_needs_consent_if_the_apply_would_strip_it() {
    let project = pending_adoption("");
    let account = project.path("serviceaccounts/default");
    let metadata =
        json!({"labels": {"cost-centre": "7"}, "annotations": {"mesh.example/inject": "yes"}});
    project.cluster.patch(
        &account,
        json!({"metadata": metadata, "imagePullSecrets": [{"name": "old-registry"}]}),
    );
    project
        .report(&["repair"])
        .exits(3)
        .finding("already-exists", "blocked")
        .mentions("cost-centre")
        .mentions("mesh.example/inject")
        .mentions("old-registry");

    project.cluster.patch(&account, json!({"imagePullSecrets": null}));
    project.write(
        "main.tf",
        r#"
        provider "kubernetes" {
          ignore_labels      = ["^cost-"]
          ignore_annotations = ["mesh\\.example/.*"]
        }"#,
    );
    project.report(&["repair"]).exits(0).finding("already-exists", "repaired");
    project.apply(&[]).exits(0);
    for map in ["labels", "annotations"] {
        assert_eq!(project.live("serviceaccounts/default")["metadata"][map], metadata[map]);
    }
}

#[test]
fn no_consent_covers_an_object_that_is_held_or_going_or_would_be_replaced() {
    let project = pending_adoption(&hcl![resource("config_map_v1.holder", "shared")]);
    project.create("configmaps/going", json!({"metadata": {"finalizers": ["example.com/keep"]}}));
    project.cluster.delete(&project.path("configmaps/going"));
    project.write(
        "account.tf",
        hcl![
            default_account(),
            resource("config_map_v1.second", "shared"),
            resource("config_map_v1.going", "going"),
        ],
    );
    let state = project.state_file();
    let refused = ["kubernetes_config_map_v1.second", "kubernetes_config_map_v1.going"];
    let repair = project
        .report(&["repair", "--adopt", refused[0], "--adopt", refused[1]])
        .exits(3)
        .reports("already-exists", "blocked", &refused);
    repair.about(refused[0]).mentions("kubernetes_config_map_v1.holder");
    repair.about(refused[1]).mentions("deleted");
    assert_eq!(project.state_file(), state);

    project.create("secrets/frozen", json!({"immutable": true, "stringData": {"key": "old"}}));
    project.write(
        "account.tf",
        hcl![
            resource("secret_v1.frozen", "frozen")
                .with("immutable = true")
                .with(r#"data = { key = "new" }"#)
        ],
    );
    project
        .report(&["repair", "--adopt", "kubernetes_secret_v1.frozen"])
        .exits(3)
        .finding("already-exists", "blocked")
        .mentions("replace");
    assert_eq!(project.state_file(), state, "this is found out before any push");
}
