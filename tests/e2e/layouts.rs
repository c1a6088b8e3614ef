//! One awkward project, on every engine.

use preapply_tests::{Cluster, Package, Project, Run, binary};
use serde_json::json;

use crate::support::*;

#[test]
fn terraform_0_12() {
    repairs_an_awkward_project(legacy_cluster(), Package::terraform("0.12.31"), "1.13.3");
}

#[test]
#[ignore = "`cargo xtask pre-release` runs it"]
fn terraform_0_13() {
    repairs_an_awkward_project(legacy_cluster(), Package::terraform("0.13.7"), "2.3.2");
}

#[test]
#[ignore = "`cargo xtask pre-release` runs it"]
fn terraform_1_5() {
    repairs_an_awkward_project(current_cluster(), Package::terraform("1.5.7"), "2.20.0");
}

#[test]
fn terraform_1_15() {
    repairs_an_awkward_project(current_cluster(), Package::TERRAFORM, PROVIDER);
}

#[test]
fn opentofu() {
    repairs_an_awkward_project(current_cluster(), Package::OPENTOFU, "2.38.0");
}

/// Nested modules, `count`, hostile `for_each` keys, `.tf.json`, a workspace, `-C` and `-var-file`.
fn repairs_an_awkward_project(cluster: &Cluster, engine: Package, provider: &'static str) {
    const MOUNTED: &str = "automount_service_account_token = true";
    let project = Project::new(cluster, engine, provider).unwrap().with_namespace();
    let keys = json!({
        "a.b[0]": "dots",
        "say \"hi\" \\ bye": "quotes",
        "naïve <日本> *": "unicode",
        "0": "digit",
    });
    let names = keys.as_object().unwrap().values().map(|name| name.as_str().unwrap());
    for name in names.chain(["counted-0", "counted-1"]) {
        project.create(
            &format!("serviceaccounts/{name}"),
            json!({"automountServiceAccountToken": true}),
        );
    }
    project.create("configmaps/settings", json!({"data": {"colour": "green"}}));

    project.write("staging.tfvars.json", json!({"accounts": keys}).to_string());
    project.write(
        "outer/inner/keyed.tf",
        hcl![
            r#"variable "accounts" {}"#,
            resource("service_account.keyed", "${each.value}")
                .with("for_each = var.accounts")
                .with(MOUNTED),
        ],
    );
    project.write(
        "outer/main.tf.json",
        json!({
            "variable": {"accounts": {}},
            "module": {"inner": {"source": "./inner", "accounts": "${var.accounts}"}},
            "resource": {"kubernetes_config_map": {"settings": {
                "metadata": {"name": "settings", "namespace": "@NS@"},
                "data": {"colour": "green"},
            }}},
        })
        .to_string(),
    );
    project.configure(hcl![
        r#"variable "accounts" { type = map(string) }"#,
        "module \"outer\" {\n  source = \"./outer\"\n  accounts = var.accounts\n}",
        resource("service_account.counted", "counted-${count.index}")
            .with("count = 2")
            .with(MOUNTED),
    ]);
    project.terraform(&["workspace", "new", "staging"]).exits(0);

    let variables = "-var-file=staging.tfvars.json";
    let mut from_outside = project.command(binary("preapply"));
    from_outside.current_dir(project.sandbox.dir());
    from_outside.args([
        "repair",
        "-C",
        "infra",
        "--format=json",
        "--adopt=*",
        "--out=tfplan",
        "--",
        variables,
    ]);
    let repair = Run::of(&mut from_outside).exits(0);

    let entries = project.entries();
    let addresses: Vec<_> = entries.keys().map(String::as_str).collect();
    assert_eq!(addresses.len(), 7, "{addresses:?}");
    let repair = repair.reports("already-exists", "repaired", &addresses);
    assert_eq!(
        repair.about(r#"module.outer.module.inner.kubernetes_service_account.keyed["0"]"#).location,
        json!({"file": "outer/inner/keyed.tf", "line": 2})
    );
    assert_eq!(project.state_file(), "", "the default workspace is not touched");
    assert!(project.dir.join("tfplan").exists());
    assert_eq!(project.changes(&[variables]), NOTHING);
}
