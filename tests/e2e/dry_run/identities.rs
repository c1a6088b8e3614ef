//! Identities that may not write, and clusters that will not talk to them.

use serde_json::json;
use wiremock::matchers::{any, path};
use wiremock::{Mock, MockServer, ResponseTemplate};

use super::*;
use crate::support::{hcl, project_with_namespace, resource};

#[test]
fn a_reader_checks_as_before_and_a_repair_lists_all_that_is_missing() {
    let mut project = project_with_namespace();
    project.configure(hcl![resource("service_account_v1.old", "old")]);
    project.apply(&[]).exits(0);
    let user = project.cluster.user(&project.namespace);
    project.kubectl(&[
        "create",
        "role",
        "ci",
        "--verb=get",
        "--resource=configmaps,secrets,serviceaccounts",
    ]);
    project.kubectl(&["create", "role", "maker", "--verb=get,create", "--resource=roles"]);
    for role in ["ci", "maker"] {
        project.kubectl(&["create", "rolebinding", role, "--role", role, "--user", &user.name]);
    }
    project.env.insert("KUBE_CONFIG_PATH", user.kubeconfig.clone().into());
    let rule = "rule {\n api_groups = [\"\"]\n resources = [\"pods\"]\n verbs = [\"delete\"]\n }";
    project.write(
        "main.tf",
        hcl![
            resource("config_map_v1.c", "c"),
            resource("secret_v1.s", "s"),
            resource("role_v1.greedy", "greedy").with(rule),
        ],
    );

    let run = project.report(&["check", "--strict"]).finds_nothing();
    assert_eq!((&run.json()["checked"], unchecked(&run).len()), (&json!(0), 4));
    let finding = project.report(&["repair"]).exits(3).finding("forbidden", "blocked");
    for missing in
        ["create configmaps", "create secrets", "delete serviceaccounts", "\"pods\"", &user.name]
    {
        finding.mentions(missing);
    }
    project.report(&["check", "--deny", "forbidden"]).exits(3).finding("forbidden", "blocked");
    project.apply(&[]).exits(1).says("is forbidden");

    project.env.insert("KUBE_CONFIG_PATH", project.cluster.kubeconfig.clone().into());
    let overridden = project.report(&["repair", "--kubeconfig", user.kubeconfig.to_str().unwrap()]);
    overridden.exits(0).finding("forbidden", "warning").mentions("create configmaps");
    project.report(&["repair"]).finds_nothing();
}

#[test]
fn a_cluster_that_cannot_be_asked_is_an_error_if_the_plan_writes_to_it() {
    let mut project = project_with_namespace();
    // No rule reads anything for this type.
    project.configure(hcl![resource("config_map_v1_data.d", "c").with("data = { a = \"b\" }")]);
    project.create("configmaps/c", json!({}));
    project.report(&["check"]).finds_nothing();

    let runtime = tokio::runtime::Runtime::new().unwrap();
    let gateways = [false, true].map(|has_version| {
        runtime.block_on(async {
            let server = MockServer::start().await;
            if has_version {
                let version =
                    ResponseTemplate::new(200).set_body_json(json!({"gitVersion": "v1.34.3"}));
                Mock::given(path("/version")).respond_with(version).mount(&server).await;
            }
            Mock::given(any()).respond_with(ResponseTemplate::new(404)).mount(&server).await;
            server
        })
    });
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    for (server, words) in [
        (project.cluster.url.clone(), "401"),
        (format!("https://{closed}"), "refused"),
        (gateways[0].uri(), "404"),
        (gateways[1].uri(), "404"),
    ] {
        let kubeconfig = project.kubeconfig(json!({"server": server}), json!({"token": "stale"}));
        project.env.insert("KUBE_CONFIG_PATH", kubeconfig.into());
        let report = project.report(&["check", "--timeout", "2s"]).exits(1).json();
        assert!(report["error"].as_str().unwrap().contains(words), "{report}");
    }
}
