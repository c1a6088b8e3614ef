//! `preapply wait`, which needs a cluster and no Terraform.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use preapply_tests::{Cluster, Package, Project, Request, User};
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn many_ready_namespaces_take_a_few_requests() {
    let project = project();
    let user = administrator(&project);
    let names: Vec<_> = (0..40).map(|index| format!("{}-{index}", project.namespace)).collect();
    for name in &names {
        let metadata = json!({"name": name, "labels": {"group": project.namespace}});
        project.cluster.create("/api/v1/namespaces", json!({"metadata": metadata}));
    }
    project
        .report(&["wait", "--selector", &format!("group={}", project.namespace)])
        .finds_nothing();
    for name in &names {
        let account = format!("/api/v1/namespaces/{name}/serviceaccounts/default");
        assert!(project.cluster.get(&account).is_some(), "returned before {name} was ready");
    }

    let mut args = vec!["wait", "--kubeconfig", user.kubeconfig.to_str().unwrap()];
    args.extend(names.iter().map(String::as_str));
    project.report(&args).finds_nothing();
    let requests = requests_by(project.cluster, &user);
    assert!((1..=5).contains(&requests.len()), "{requests:#?}");
}

#[test]
fn it_watches_through_a_restart_and_names_what_is_late() {
    let cluster = Cluster::start_audited(CURRENT).unwrap();
    let project = Project::new(&cluster, Package::TERRAFORM, PROVIDER).unwrap();
    let user = administrator(&project);
    cluster.create_namespace("leaving");
    project.report(&["wait", "--all"]).finds_nothing();
    cluster.pause_controllers();
    cluster.delete("/api/v1/namespaces/leaving");
    cluster.create(
        "/api/v1/namespaces",
        json!({"metadata": {"name": "late", "labels": {"pace": "slow"}}}),
    );

    let kubeconfig = user.kubeconfig.to_str().unwrap();
    let mut patient =
        project.start(&["wait", "late", "--service-account", "ci", "--kubeconfig", kubeconfig]);
    patient.until("a watch", || {
        requests_by(&cluster, &user).iter().any(|request| request.verb == "watch")
    });

    let hasty = project
        .report(&["wait", "default", "late", "leaving", "absent", "--timeout", "2s"])
        .exits(3);
    let findings = hasty.matching("not-ready", "blocked");
    let mut late: Vec<_> = findings.iter().map(|finding| &finding.object["namespace"]).collect();
    late.sort_by_key(|name| name.as_str());
    assert_eq!(late, ["absent", "late", "leaving"]);
    assert!(hasty.stdout.to_lowercase().contains("terminating"), "{hasty}");
    let selected = project.report(&["wait", "--selector", "pace=slow", "--timeout", "1s"]).exits(3);
    assert_eq!(selected.finding("not-ready", "blocked").object["namespace"], "late");

    let requests = requests_by(&cluster, &user);
    assert!(requests.len() <= 6, "three idle seconds cost requests: {requests:#?}");

    cluster.restart_api_server().unwrap();
    assert!(patient.is_running());
    cluster.create("/api/v1/namespaces/late/serviceaccounts", json!({"metadata": {"name": "ci"}}));
    patient.finish().finds_nothing();
}

#[test]
fn it_lists_again_when_a_watch_has_expired() {
    let project = project_with_namespace();
    let (accounts, watches) = (project.path("serviceaccounts"), AtomicUsize::new(0));
    // No watch ever delivers the account, so only a new list can find it.
    let server = Stub::start(move |exchange| {
        if !exchange.path.contains("watch=") {
            return exchange.forward(current_cluster());
        }
        if !exchange.path.contains("serviceaccounts") {
            return exchange.ignore();
        }
        match watches.fetch_add(1, Ordering::SeqCst) {
            0 => {
                let status = json!({"kind": "Status", "status": "Failure", "code": 410, "reason": "Expired", "message": "too old"});
                return exchange
                    .reply(200, format!("{}\n", json!({"type": "ERROR", "object": status})));
            }
            1 => drop(current_cluster().create(&accounts, json!({"metadata": {"name": "ci"}}))),
            _ => {}
        }
        exchange.fail(410, "too old");
    });
    let kubeconfig = project.kubeconfig(json!({"server": server.url()}), json!({}));
    project
        .report(&[
            "wait",
            &project.namespace,
            "--service-account",
            "ci",
            "--timeout",
            "30s",
            "--kubeconfig",
            &kubeconfig,
        ])
        .finds_nothing();
}

#[test]
fn an_account_that_is_gone_does_not_come_back_from_a_stale_cache() {
    let project = project_with_namespace();
    let gone = json!({"type": "ADDED", "object": project.create("serviceaccounts/ci", json!({}))});
    project.cluster.delete(&project.path("serviceaccounts/ci"));
    let version =
        |object: &Value| object["metadata"]["resourceVersion"].as_str()?.parse::<u64>().ok();
    let created = version(&gone["object"]);
    let watches = Arc::new(AtomicUsize::new(0));
    let counted = Arc::clone(&watches);
    // A slow server that replays the account to any watch that starts before its deletion.
    let server = Stub::start(move |exchange| {
        if !(exchange.path.contains("watch=") && exchange.path.contains("serviceaccounts")) {
            return exchange.forward(current_cluster());
        }
        counted.fetch_add(1, Ordering::SeqCst);
        let start = exchange.path.split('&').find_map(|pair| pair.strip_prefix("resourceVersion="));
        if start.and_then(|start| start.parse().ok()) > created {
            return exchange.ignore();
        }
        std::thread::sleep(Duration::from_secs(1));
        exchange.reply(200, format!("{gone}\n"));
    });
    let kubeconfig = project.kubeconfig(json!({"server": server.url()}), json!({}));
    let wait = ["wait", &project.namespace, "--service-account=ci", "--kubeconfig", &kubeconfig];
    project
        .report(&[&wait[..], &["--timeout=3s"]].concat())
        .exits(3)
        .finding("not-ready", "blocked");
    assert_eq!(watches.load(Ordering::SeqCst), 1);

    project.create("serviceaccounts/ci", json!({}));
    project.report(&wait).finds_nothing();
}

#[test]
fn with_token_waits_for_a_token_of_that_very_account() {
    let project = project_with_namespace();
    let token_for = |account: &str| {
        json!({
            "type": "kubernetes.io/service-account-token",
            "metadata": {"annotations": {"kubernetes.io/service-account.name": account}},
        })
    };
    project.create("serviceaccounts/other", json!({}));
    project.create("secrets/default-token-decoy", token_for("other"));
    let patient = project.start(&["wait", &project.namespace, "--with-token"]);
    project
        .report(&["wait", &project.namespace, "--with-token", "--timeout", "1s"])
        .exits(3)
        .finding("not-ready", "blocked")
        .mentions("token");
    project.create("secrets/any-name", token_for("default"));
    patient.finish().finds_nothing();
    assert!(project.live("secrets/any-name")["data"]["token"].is_string());

    let legacy =
        Project::new(legacy_cluster(), Package::TERRAFORM, PROVIDER).unwrap().with_namespace();
    legacy.report(&["wait", &legacy.namespace, "--with-token"]).finds_nothing();
}

/// Someone with every permission, whose requests can be told from those of other tests.
fn administrator(project: &Project) -> User {
    let user = project.cluster.user(&project.namespace);
    project.grant(&user, "cluster-admin");
    user
}

fn requests_by(cluster: &Cluster, user: &User) -> Vec<Request> {
    cluster.requests().into_iter().filter(|request| request.user == user.name).collect()
}
