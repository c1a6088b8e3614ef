//! Provider blocks whose values are computed, as the modules for EKS, GKE and AKS write them.

use std::fs;

use preapply_tests::{Package, Project};
use serde_json::json;

use crate::support::hcl::default_account;
use crate::support::*;

#[test]
fn each_alias_is_followed_to_its_own_cluster() {
    let project = without_ambient_cluster(project_with_namespace());
    let (near, far) = (project.cluster, legacy_cluster());
    far.create_namespace(&project.namespace);
    let user = near.user(&project.namespace);
    project.grant(&user, "cluster-admin");

    let output = |value: &str| json!({"value": value, "type": "string"});
    let outputs = json!({"host": output(&near.url), "token": output(&near.token), "ca": output(&near.authority())});
    project.write(
        "../cluster.tfstate",
        json!({"version": 4, "serial": 1, "lineage": "a", "outputs": outputs}).to_string(),
    );
    project.write(
        "terraform.tfvars.json",
        json!({
            "far": {"host": far.url, "token": far.token, "ca": far.authority()},
            "client": {"certificate": user.certificate, "key": user.key},
        })
        .to_string(),
    );
    project.sandbox.script("bin/cloud-login", r#"printf '{"apiVersion": "client.authentication.k8s.io/v1beta1", "kind": "ExecCredential", "status": {"token": "%s"}}' "$TOKEN""#);
    project.write("cluster/main.tf", include_str!("fixtures/computed/cluster.tf"));
    project.write(
        "tenant/main.tf",
        hcl![include_str!("fixtures/computed/tenant.tf"), resource("service_account_v1.ci", "ci")],
    );
    project.create("serviceaccounts/ci", json!({}));
    project.configure(hcl![
        include_str!("fixtures/computed/main.tf"),
        default_account(),
        resource("service_account_v1.far", "default").with("provider = kubernetes.far"),
    ]);

    project
        .report(&["repair", "-vv", "--adopt", "module.tenant.*"])
        .exits(0)
        .never_says(&near.token)
        .never_says(&far.token)
        .never_says("PRIVATE KEY");
    let entries = project.entries();
    for (address, cluster, account) in [
        (DEFAULT_ACCOUNT, near, "serviceaccounts/default"),
        ("kubernetes_service_account_v1.far", far, "serviceaccounts/default"),
        ("module.tenant.kubernetes_service_account_v1.ci", near, "serviceaccounts/ci"),
    ] {
        let live = cluster.get(&project.path(account)).unwrap();
        assert_eq!(
            entries[address]["attributes"]["metadata"][0]["uid"], live["metadata"]["uid"],
            "{address}"
        );
    }
    project.assert_no_temporary_files();
    project.apply(&[]).exits(0).says("0 added");
}

#[test]
fn a_kubeconfig_stands_in_for_an_alias_only_by_name() {
    let project = project_with_namespace();
    let far = legacy_cluster();
    far.create_namespace(&project.namespace);
    project.configure(hcl![
        format!(
            "provider \"kubernetes\" {{\n alias = \"far\"\n config_path = {:?}\n}}",
            far.kubeconfig
        ),
        default_account(),
        resource("config_map_v1.far", "settings").with("provider = kubernetes.far"),
    ]);
    project.create("configmaps/settings", json!({}));
    let near = ["check", "--kubeconfig", project.cluster.kubeconfig.to_str().unwrap()];
    project.report(&near).exits(2).says(&far.url).says("--context kubernetes.far=NAME");
    project.report(&[&near[..], &["--context", "far=lab"]].concat()).exits(3).reports(
        "already-exists",
        "blocked",
        &["kubernetes_config_map_v1.far"],
    );
    project.preapply(&["check", "--context", "fra=lab"]).exits(1).says("kubernetes.far");
}

#[test]
fn a_token_that_has_expired_is_evaluated_again() {
    let project = Project::new(current_cluster(), Package::OPENTOFU, PROVIDER).unwrap();
    let project = without_ambient_cluster(project.with_namespace());
    let token = project.write("token", "expired");
    // The first connection proves that the old token was read, and makes a new one available.
    let proxy = Stub::start(move |exchange| {
        fs::write(&token, &current_cluster().token).unwrap();
        exchange.tunnel(current_cluster());
    });
    project.configure(hcl![
        format!(
            r#"provider "kubernetes" {{
              host                   = {:?}
              cluster_ca_certificate = {:?}
              proxy_url              = {:?}
              token                  = file("${{path.module}}/token")
            }}"#,
            project.cluster.url,
            project.cluster.authority(),
            proxy.url(),
        ),
        default_account(),
    ]);
    project.terraform(&["plan"]).exits(0);
    assert_eq!(proxy.connections(), 0, "planning alone does not renew the token");
    project.report(&["check"]).exits(2).finding("already-exists", "repairable");
}

#[test]
fn a_cluster_known_only_after_the_apply_holds_up_nothing_until_it_has_objects() {
    let project = without_ambient_cluster(project_with_namespace());
    let kubeconfig = project.cluster.kubeconfig.to_str().unwrap();
    let configuration = |generation: u8| {
        hcl![
            format!(
                r#"resource "terraform_data" "cluster" {{
                  input            = {:?}
                  triggers_replace = {generation}
                }}
                provider "kubernetes" {{
                  config_path = {kubeconfig:?}
                  host        = terraform_data.cluster.output
                }}"#,
                project.cluster.url,
            ),
            resource("config_map_v1.settings", "settings"),
        ]
    };
    project.configure(configuration(1));
    project.report(&["repair"]).exits(0).finding("cluster-unknown", "warning").mentions("-target");
    project.apply(&[]).exits(0);

    project.write("main.tf", hcl![configuration(2), default_account()]);
    // Without a refresh, a provider that does not know its host has no reason to guess one.
    project
        .report(&["check", "--", "-refresh=false"])
        .exits(3)
        .finding("cluster-unknown", "blocked")
        .mentions("--kubeconfig");
    project
        .report(&["check", "--kubeconfig", kubeconfig, "--", "-refresh=false"])
        .exits(2)
        .finding("already-exists", "repairable");
}

#[test]
fn a_block_is_evaluated_despite_absolute_paths_and_an_implied_move() {
    let mut project = without_ambient_cluster(project_with_namespace());
    let sandbox = project.sandbox.dir().to_owned();
    project.env.insert("TF_DATA_DIR", sandbox.join("data").into());
    fs::copy(&project.cluster.kubeconfig, project.dir.join("kubeconfig")).unwrap();
    // An absolute source is installed into the data folder, as a download is.
    let block = r#"provider "kubernetes" { config_path = abspath("kubeconfig") }"#;
    project.write("../tenant/main.tf", hcl![block, default_account()]);
    let configuration = |count| {
        let call = format!("module \"tenant\" {{ source = {:?} }}", sandbox.join("tenant"));
        hcl![call, format!("resource \"terraform_data\" \"other\" {{ {count} }}")]
    };
    project.configure(configuration(""));
    project.apply(&["-target=terraform_data.other"]).exits(0);
    project.write("main.tf", configuration("count = 1"));

    let (address, id) =
        (format!("module.tenant.{DEFAULT_ACCOUNT}"), format!("{}/default", project.namespace));
    project.report(&["adopt", &address, &id]).exits(0).finding("already-exists", "repaired");
}

#[test]
fn a_known_host_that_the_apply_brings_up_holds_up_nothing() {
    let project = without_ambient_cluster(project());
    let block = |path: &str| {
        hcl![
            r#"resource "terraform_data" "file" { input = "later" }"#,
            format!("provider \"kubernetes\" {{ host = {path} }}"),
            hcl::namespace()
        ]
    };
    let server = Stub::start(drop);
    project.configure(block(&format!("{:?}", server.url())));
    project.preapply(&["check", "--timeout=1s"]).exits(1).says(&server.url());
    project.write(
        "main.tf",
        block(&format!("terraform_data.file.input == \"\" ? null : {:?}", server.url())),
    );
    project.report(&["check", "--timeout=1s"]).exits(0).finding("cluster-unknown", "warning");
}

fn without_ambient_cluster(mut project: Project<'_>) -> Project<'_> {
    project.env.retain(|name, _| !name.starts_with("KUBE"));
    project
}
