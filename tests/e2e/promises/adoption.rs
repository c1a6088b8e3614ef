//! An adoption destroys nothing, hides nothing, and says what it overwrites.

use serde_json::json;

use crate::support::hcl::{default_account, workload_spec};
use crate::support::*;

#[test]
fn what_another_provider_is_about_to_delete_is_never_adopted() {
    let project = project_with_namespace();
    project.write("chart/Chart.yaml", "apiVersion: v2\nname: shop\nversion: 1.0.0\n");
    project.write(
        "chart/templates/a.yaml",
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: charted}\n",
    );
    let path = format!("config_path = {:?}", project.cluster.kubeconfig);
    project.write(
        "providers.tf",
        hcl![
            "terraform {\n required_providers {\n kubectl = { source = \"alekc/kubectl\" }\n }\n}",
            format!("provider \"kubernetes\" {{ {path} }}\nprovider \"kubectl\" {{ {path} }}"),
            format!("provider \"helm\" {{\n kubernetes = {{ {path} }}\n}}"),
        ],
    );
    project.write(
        "main.tf",
        r#"resource "helm_release" "shop" {
          name      = "shop"
          namespace = "@NS@"
          chart     = "./chart"
        }
        resource "kubectl_manifest" "plain" {
          yaml_body = yamlencode({ apiVersion = "v1", kind = "ConfigMap", metadata = { name = "plain", namespace = "@NS@" } })
        }"#,
    );
    project.init_with(&[("hashicorp/helm", "3.1.2"), ("alekc/kubectl", "2.1.3")]);
    project.apply(&[]).exits(0);

    project.write(
        "main.tf",
        hcl![
            resource("config_map_v1.charted", "charted"),
            resource("config_map_v1.plain", "plain")
        ],
    );
    let repair = ["repair", "--adopt", "*", "--adopt", "kubernetes_config_map_v1.charted"];
    let (state, refused) = (project.state_file(), project.report(&repair).exits(3));
    refused.about("helm_release.shop").mentions("state rm helm_release.shop");
    refused.about("kubernetes_config_map_v1.plain").mentions("state rm kubectl_manifest.plain");
    assert_eq!(project.state_file(), state);

    let uids = || {
        ["charted", "plain"]
            .map(|name| project.live(&format!("configmaps/{name}"))["metadata"]["uid"].take())
    };
    let before = uids();
    project.terraform(&["state", "rm", "helm_release.shop", "kubectl_manifest.plain"]).exits(0);
    project.report(&repair).exits(0);
    project.converges(&[]);
    assert_eq!(uids(), before);
}

#[test]
fn a_repair_never_brings_about_a_replacement() {
    let secret = || resource("secret_v1.login", "login");
    let project = pending_adoption(&hcl![secret()]);
    project.write(
        "main.tf",
        hcl![secret().with(&format!("lifecycle {{ replace_triggered_by = [{DEFAULT_ACCOUNT}] }}"))],
    );
    let state = project.state_file();
    for command in ["check", "repair"] {
        project
            .report(&[command])
            .exits(3)
            .finding("already-exists", "blocked")
            .mentions("would replace kubernetes_secret_v1.login");
    }
    assert_eq!(project.state_file(), state);

    project
        .report(&["repair", "--", "-replace=kubernetes_secret_v1.login"])
        .exits(0)
        .finding("already-exists", "repaired");
}

#[test]
fn values_that_the_provider_never_reads_back_reach_the_object() {
    let project = project();
    let class = format!("/apis/storage.k8s.io/v1/storageclasses/{}", project.namespace);
    let role = format!("/apis/rbac.authorization.k8s.io/v1/clusterroles/{}", project.namespace);
    for (path, mut object) in
        [(&class, json!({"provisioner": "example.com/disk"})), (&role, json!({}))]
    {
        object["metadata"] = json!({"name": project.namespace});
        project.cluster.create(path.rsplit_once('/').unwrap().0, object);
    }
    project.configure(hcl![
        cluster_wide("storage_class_v1.disk", "@NS@")
            .with("storage_provisioner = \"example.com/disk\"")
            .with("allow_volume_expansion = true"),
        cluster_wide("cluster_role_v1.all", "@NS@").with(
            "aggregation_rule {\n cluster_role_selectors { match_labels = { team = \"@NS@\" } }\n }"
        ),
    ]);
    project.report(&["repair", "--adopt", "*"]).exits(0);
    project.converges(&[]);
    assert_eq!(project.cluster.get(&class).unwrap()["allowVolumeExpansion"], true);
    assert!(project.cluster.get(&role).unwrap()["aggregationRule"].is_object());
}

#[test]
fn consent_names_what_the_apply_would_overwrite() {
    let project = project_with_namespace();
    project.create(
        "secrets/db",
        json!({"stringData": {"password": "live-canary", "extra": "x", "user": "same"}}),
    );
    project.create("configmaps/colours", json!({"data": {"sky": "live-canary"}}));
    project.kubectl(&["create", "deployment", "shop", "--image=shop:1", "--replicas=5"]);
    project.configure(hcl![
        resource("secret_v1.db", "db").with(r#"data = { password = "new-canary", user = "same" }"#),
        resource("deployment_v1.shop", "shop").with(&workload_spec("").replacen("selector", "replicas = 1\n selector", 1)),
        r#"resource "kubernetes_manifest" "colours" {
          manifest = { apiVersion = "v1", kind = "ConfigMap", metadata = { name = "colours", namespace = "@NS@" }, data = { sky = "blue" } }
          field_manager { force_conflicts = true }
        }"#,
    ]);
    let check = project.report(&["check"]).exits(3).never_says("canary").never_says("data.user");
    check
        .about("kubernetes_secret_v1.db")
        .mentions("overwrite its data.password")
        .mentions("data key extra");
    check.about("kubernetes_deployment_v1.shop").mentions("spec.replicas");
    check.about("kubernetes_manifest.colours").mentions("overwrite its data.sky.");
}

#[test]
fn an_object_that_is_made_anew_before_the_push_is_looked_at_again() {
    let project = project_with_namespace();
    project.create("configmaps/app", json!({}));
    project.configure(hcl![resource("config_map_v1.app", "app")]);
    let held = project.sandbox.dir().join("held");
    let holder = project.spy(
        r#"case "$*" in plan*-state=*)
             "$real" "$@"; code=$?
             mkdir "$lab/once" 2> /dev/null && touch "$lab/held"
             while [ -e "$lab/held" ]; do sleep 0.05; done; exit $code
           esac"#,
    );
    let mut repair = project.start(&["repair", "--adopt", "*", "--terraform", &holder]);
    repair.until("the rehearsal", || held.exists());
    project.cluster.delete(&project.path("configmaps/app"));
    project.create(
        "configmaps/app",
        json!({"metadata": {"annotations": {"meta.helm.sh/release-name": "shop"}}}),
    );
    std::fs::remove_file(held).unwrap();

    repair.finish().exits(3).finding("already-exists", "blocked").mentions("Helm");
    assert_eq!(project.calls("state push"), 0);
}

#[test]
fn a_typo_is_never_repairable() {
    let account = resource("service_account_v1.app", "app").to_string();
    let reader = resource("config_map_v1.reader", "reader")
        .with("data = { token = kubernetes_service_account_v1.app.default_secret_name }");
    let project = project_with_namespace();
    project.configure(hcl![account, reader]);
    project.apply(&[]).exits(0);

    let typo = project
        .write("typo.tf", hcl![resource("secret_v1.s", "s").with("tpye = 1"), default_account()]);
    project.report(&["repair", "--create-tokens"]).exits(1).says("tpye");
    assert_eq!(project.live("secrets")["items"], json!([]));
    std::fs::remove_file(typo).unwrap();
    project
        .report(&["repair", "--create-tokens"])
        .exits(0)
        .finding("default-secret-name", "repaired");
}
