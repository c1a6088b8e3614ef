//! The roles in `docs/rbac` are enough, and a missing permission is named.

use preapply_tests::{Package, Project, User, repository};
use serde_json::json;

use crate::support::hcl::{MANAGED_NAMESPACE, default_account, namespace};
use crate::support::*;

#[test]
fn wait_works_down_to_get_on_one_name() {
    let project = project_with_namespace();
    let user = project.cluster.user(&project.namespace);
    let wait = |args: &[&str]| {
        project
            .start(&[&["wait", "--kubeconfig", user.kubeconfig.to_str().unwrap()], args].concat())
    };
    // An error, and not the timeout's exit code 3: it does not wait for a permission.
    wait(&[&project.namespace]).finish().exits(1).says("serviceaccounts").says(&project.namespace);

    let role = install(&project, "wait");
    project.kubectl(&[
        "create",
        "rolebinding",
        "wait",
        "--clusterrole",
        &role,
        "--user",
        &user.name,
    ]);
    wait(&[&project.namespace]).finish().finds_nothing();
    wait(&["--all"]).finish().exits(1).says("list").says("namespaces");
    wait(&[&project.namespace, "--with-token"]).finish().exits(1).says("secrets");

    let late = format!("{}-late", project.namespace);
    project.grant(&user, &role);
    let mut polling = wait(&[&late]);
    polling.until("a request for the account", || {
        let account = format!("/api/v1/namespaces/{late}/serviceaccounts/default");
        project.cluster.requests().iter().any(|request| request.uri.starts_with(&account))
    });
    project.cluster.create("/api/v1/namespaces", json!({"metadata": {"name": late}}));
    polling.finish().finds_nothing();

    allow(&project, &user, "wait-watch");
    wait(&["--selector", &format!("kubernetes.io/metadata.name={late}")]).finish().finds_nothing();

    allow(&project, &user, "wait-token");
    project.create(
        "secrets/token",
        json!({
            "type": "kubernetes.io/service-account-token",
            "metadata": {"annotations": {"kubernetes.io/service-account.name": "default"}},
        }),
    );
    wait(&[&project.namespace, "--with-token"]).finish().finds_nothing();
}

#[test]
fn each_role_is_enough_for_its_command() {
    let mut project =
        Project::new(current_cluster(), Package::terraform("1.5.7"), "2.20.0").unwrap();
    let user = project.cluster.user(&project.namespace);
    project.env.insert("KUBE_CONFIG_PATH", user.kubeconfig.clone().into());
    project.configure(hcl![
        namespace(),
        default_account()
            .namespace(MANAGED_NAMESPACE)
            .with("automount_service_account_token = false"),
    ]);

    allow(&project, &user, "check");
    project.report(&["check"]).exits(2);
    let requests = project.cluster.requests();
    let mut by_check = requests.iter().filter(|request| request.user == user.name);
    assert!(
        by_check.all(|request| ["get", "list", "watch"].contains(&request.verb.as_str())
            || request.uri.contains("?dryRun=All")),
        "check only reads, and makes dry runs"
    );
    let run = project.report(&["repair"]).exits(3);
    run.finding("forbidden", "blocked").mentions("create namespaces");
    project.report(&["repair", "--skip=forbidden"]).exits(1).says("create").says("namespaces");

    allow(&project, &user, "repair");
    project.report(&["repair"]).exits(0).finding("automount-mismatch", "repaired");

    project.write(
        "output.tf",
        r#"output "token" { value = kubernetes_service_account_v1.default.default_secret_name }"#,
    );
    allow(&project, &user, "create-tokens");
    project
        .report(&["repair", "--create-tokens"])
        .exits(0)
        .finding("default-secret-name", "repaired");
}

/// Applies a documented manifest, and returns the name of its role.
fn install(project: &Project, name: &str) -> String {
    let manifest = repository().join(format!("docs/rbac/{name}.yaml"));
    project.kubectl(&["create", "--filename", manifest.to_str().unwrap()]);
    format!("preapply-{name}")
}

fn allow(project: &Project, user: &User, name: &str) {
    project.grant(user, &install(project, name));
}
