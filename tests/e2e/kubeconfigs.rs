//! Finding the cluster the way that kubectl and Go do.

use std::fs;

use preapply_tests::{Run, binary};
use serde_json::json;

use crate::support::*;

#[test]
fn several_paths_are_merged_and_a_missing_one_is_passed_over() {
    let mut project = project();
    let whole = project.cluster.kubeconfig_with(json!({"token": project.cluster.token}));
    let part = |name: &str, fields: &[&str]| {
        let mut config = json!({"apiVersion": "v1", "kind": "Config"});
        fields.iter().for_each(|field| config[field] = whole[field].clone());
        project.sandbox.write(name, config.to_string())
    };
    let paths = [
        part("contexts", &["current-context", "contexts"]),
        project.dir.join("absent"),
        part("servers", &["clusters", "users"]),
        // Its entries have the same names, and the first definition wins.
        project.kubeconfig(json!({}), json!({"token": "revoked"})).into(),
    ];
    project.env.remove("KUBE_CONFIG_PATH");
    project.env.insert("KUBECONFIG", std::env::join_paths(paths).unwrap());
    project.report(&["wait", "default"]).finds_nothing().says(&project.cluster.url);
}

#[test]
fn a_broken_kubeconfig_never_falls_back_to_the_runners_own_cluster() {
    let mut project = project();
    project.env.remove("KUBE_CONFIG_PATH");
    project.env.remove("KUBECONFIG");
    project.preapply(&["wait", "default"]).exits(1).says("--kubeconfig");

    let own_cluster = Stub::start(drop);
    project.env.insert("KUBERNETES_SERVICE_HOST", own_cluster.address.ip().to_string().into());
    project.env.insert("KUBERNETES_SERVICE_PORT", own_cluster.address.port().to_string().into());
    let file = project.sandbox.write("mistyped.yaml", "clusters: [");
    project.env.insert("KUBECONFIG", file.clone().into());
    project.preapply(&["wait", "default"]).exits(1).says("mistyped.yaml");
    fs::remove_file(file).unwrap();
    project.preapply(&["wait", "default"]).exits(1).says("mistyped.yaml");
    assert_eq!(own_cluster.connections(), 0);
}

#[test]
fn proxies_are_chosen_as_go_chooses_them() {
    let project = project();
    let proxy = Stub::start(|exchange| exchange.tunnel(current_cluster()));
    let kubeconfig = |cluster| project.kubeconfig(cluster, json!({"token": project.cluster.token}));
    // This address reaches the same server, but does not count as loopback.
    let server = project.cluster.url.replace("127.0.0.1", "0.0.0.0");
    let distant = kubeconfig(json!({"server": server, "tls-server-name": "127.0.0.1"}));
    let explicit = kubeconfig(json!({"proxy-url": proxy.url()}));
    let loopback = kubeconfig(json!({}));

    let is_proxied = |kubeconfig: &str, variables: &[(&str, &str)]| {
        let before = proxy.connections();
        let mut wait = project.command(binary("preapply"));
        wait.envs(variables.iter().copied()).args([
            "wait",
            "default",
            "-vv",
            "--timeout=20s",
            "--kubeconfig",
            kubeconfig,
        ]);
        Run::of(&mut wait).exits(0).never_says("hunter2");
        proxy.connections() > before
    };
    let with_password = format!("http://ci:hunter2@{}", proxy.address);
    let proxied = ("HTTPS_PROXY", with_password.as_str());
    assert!(is_proxied(&distant, &[proxied]));
    assert!(is_proxied(&distant, &[("https_proxy", &proxy.address.to_string())]));
    assert!(is_proxied(&distant, &[proxied, ("NO_PROXY", "example.com,10.0.0.0/8")]));
    assert!(!is_proxied(&distant, &[proxied, ("NO_PROXY", "example.com, 0.0.0.0/8,")]));
    assert!(!is_proxied(&loopback, &[proxied]));
    assert!(is_proxied(&explicit, &[("NO_PROXY", "*")]));
}
