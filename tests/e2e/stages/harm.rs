//! Plans that destroy more than they show, and taints that need not.

use serde_json::json;

use super::{CRDS, await_versions, crd, manifest};
use crate::support::hcl::{Block, MANAGED_NAMESPACE};
use crate::support::{Scenario, hcl, project, project_with_namespace, resource};

const CLAIM: &str = "kubernetes_persistent_volume_claim_v1.c";

fn claim(size: &str) -> Block {
    resource("persistent_volume_claim_v1.c", "data").with("timeouts { create = \"1s\" }").with(
        &format!(
            "spec {{\naccess_modes = [\"ReadWriteOnce\"]\nstorage_class_name = \"@NS@\"\n\
         resources {{ requests = {{ storage = \"{size}\" }} }}\n}}"
        ),
    )
}

#[test]
fn a_claim_is_kept_once_it_is_bound_and_a_later_replacement_is_announced() {
    let p = project_with_namespace();
    p.configure(hcl![claim("5Gi")]);
    p.apply(&[]).exits(1);
    p.report(&["check"]).exits(0).reports("would-hang", "warning", &[CLAIM]);

    p.cluster.patch(
        &p.path("persistentvolumeclaims/data/status"),
        json!({"status": {"phase": "Bound"}}),
    );
    p.report(&["repair", "--deny", "destroys-data"]).exits(0).reports(
        "failed-create",
        "repaired",
        &[CLAIM],
    );
    p.converges(&[]);

    p.terraform(&["taint", CLAIM]).exits(0);
    let warned = p.report(&["repair"]).exits(0).reports("destroys-data", "warning", &[CLAIM]);
    assert_eq!(warned.reports("would-hang", "warning", &[CLAIM]).findings().len(), 2);
    p.report(&["repair", "--deny", "destroys-data"]).exits(3);
}

#[test]
fn a_manifest_that_a_rewritten_value_tainted_is_kept() {
    let p = project_with_namespace();
    let quota = |cpu: &str| {
        let metadata = json!({"name": "q", "namespace": "@NS@"});
        let body = json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": metadata, "spec": {"hard": {"cpu": cpu}}});
        p.configure(manifest("q", &body, ""));
    };
    quota("1000m");
    p.apply(&[]).exits(1).says("inconsistent result");
    quota("1");
    p.report(&["repair"]).exits(0).reports("failed-create", "repaired", &["kubernetes_manifest.q"]);
    p.converges(&[]);
    p.terraform(&["taint", "kubernetes_manifest.q"]).exits(0);
    p.report(&["check"]).exits(0).finds_nothing();
}

#[test]
fn a_workload_is_kept_once_it_has_rolled_out_and_a_manifest_is_left_to_a_person() {
    let p = project_with_namespace();
    let timeout = "timeouts { create = \"1s\" }";
    let metadata = json!({"name": "late", "namespace": "@NS@"});
    let map =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"a": "b"}});
    p.configure(hcl![
        resource("deployment_v1.d", "shop").with(timeout).with(&hcl::workload_spec("")),
        manifest("m", &map, &format!("wait {{ fields = {{ \"data.a\" = \"c\" }} }}\n{timeout}")),
    ]);
    p.apply(&[]).exits(1);
    let unready = p.report(&["check"]).exits(2);
    assert_eq!(unready.findings().len(), 2, "{unready}");
    unready.finding("null-identity", "repairable");
    unready
        .finding("failed-create", "warning")
        .mentions("`terraform untaint kubernetes_manifest.m`");
    p.terraform(&["untaint", "kubernetes_manifest.m"]).exits(0);

    let status = json!({"status": {
        "observedGeneration": 1, "replicas": 1, "updatedReplicas": 1,
        "readyReplicas": 1, "availableReplicas": 1,
    }});
    let path = format!("/apis/apps/v1/namespaces/{}/deployments/shop/status", p.namespace);
    p.cluster.patch(&path, status);
    let repaired = p.report(&["repair"]).exits(0);
    repaired.reports("failed-create", "repaired", &["kubernetes_deployment_v1.d"]);
    p.converges(&[]);
}

#[test]
fn a_bound_volume_is_announced_and_aws_auth_is_also_adopted_only_by_its_address() {
    const AUTH: &str = "kubernetes_config_map_v1.auth";
    let p = project();
    let volume = |name: &str| {
        let body = json!({
            "apiVersion": "v1",
            "kind": "PersistentVolume",
            "metadata": {"name": format!("@NS@-{name}")},
            "spec": {
                "capacity": {"storage": "1Gi"},
                "accessModes": ["ReadWriteOnce"],
                "hostPath": {"path": "/data"},
            },
        });
        manifest(name, &body, "")
    };
    let maps = "/api/v1/namespaces/kube-system/configmaps";
    p.cluster.create(maps, json!({"metadata": {"name": "aws-auth"}}));
    let auth = resource("config_map_v1.auth", "aws-auth").namespace("kube-system");
    p.configure(hcl![volume("bound"), volume("idle"), auth]);
    p.report(&["repair", "--adopt", "*"]).exits(3).reports("already-exists", "blocked", &[AUTH]);
    p.report(&["repair", "--adopt", AUTH]).exits(0);
    p.apply(&[]).exits(0);

    let path = format!("/api/v1/persistentvolumes/{}-bound/status", p.namespace);
    p.cluster.patch(&path, json!({"status": {"phase": "Bound"}}));
    p.write("main.tf", "");
    let warned = p.report(&["check"]).exits(0);
    warned.reports("destroys-data", "warning", &["kubernetes_manifest.bound", AUTH]);
}

#[test]
fn a_namespace_or_a_crd_names_what_would_go_with_it() {
    let p = project();
    p.configure(hcl![
        hcl::namespace(),
        resource("config_map_v1.c", "in-state").namespace(MANAGED_NAMESPACE),
        manifest("crd", &crd(&p, &[("v1", true)]), ""),
    ]);
    p.apply(&[]).exits(0);
    await_versions(&p, 1);
    p.write("main.tf", "provider \"kubernetes\" {}\n");
    p.report(&["check"]).exits(0).finds_nothing();

    let (ns, group) = (&p.namespace, format!("{}.test/v1", p.namespace));
    let theirs = json!({"apiVersion": group, "kind": "Ledger", "metadata": {"name": "theirs"}});
    p.cluster.create(&format!("/apis/{group}/namespaces/{ns}/ledgers"), theirs);
    let warned = p.report(&["check"]).exits(0);
    for address in ["kubernetes_namespace_v1.team", "kubernetes_manifest.crd"] {
        warned.about(address).mentions(&format!("With it would go Ledger {ns}/theirs."));
    }

    let reader = p.cluster.user(&format!("{ns}-reader"));
    p.grant(&reader, "view");
    let kubeconfig = reader.kubeconfig.display().to_string();
    let blind = p.report(&["check", "--kubeconfig", &kubeconfig]).exits(0).finds_nothing().json();
    assert_eq!(blind["unchecked"].as_array().unwrap().len(), 3, "{blind}");
    assert!(p.cluster.get(&format!("{CRDS}/ledgers.{ns}.test")).is_some());
}

#[test]
fn what_openshift_injects_is_no_bar_to_adoption_and_the_advice_ends_the_churn() {
    let p = project_with_namespace();
    let secrets = json!([{"name": "default-dockercfg-x7k2p"}]);
    let annotations = json!({"openshift.io/internal-registry-pull-secret-ref": secrets[0]["name"]});
    let injected = json!({"metadata": {"annotations": annotations}, "secrets": secrets, "imagePullSecrets": secrets});
    p.cluster.patch(&p.path("serviceaccounts/default"), injected);
    let account = || resource("service_account_v1.a", "default");
    p.configure(hcl![account()]);
    let repaired = p.report(&["repair"]).exits(0);
    repaired.finding("already-exists", "repaired");

    let help = repaired.finding("injected-secret", "warning").help;
    p.write("main.tf", hcl![account().with(help.split_once('\n').unwrap().1)]);
    p.report(&["check"]).exits(0).finds_nothing();
    p.converges(&[]);
    assert_eq!(p.live("serviceaccounts/default")["imagePullSecrets"], secrets);
}
