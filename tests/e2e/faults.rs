//! A cluster that fails is an error with its cause, never an object that is absent.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;

use crate::support::*;

#[test]
fn every_fault_ends_a_wait_and_a_repair_with_its_cause() {
    let project = pending_adoption("");
    let through = |server: Stub| project.kubeconfig(json!({"server": server.url()}), json!({}));
    let failing =
        |code, message| through(Stub::start(move |exchange| exchange.fail(code, message)));
    let replying = |code, body| through(Stub::start(move |exchange| exchange.reply(code, body)));
    let plugin = |command: &str| {
        let exec =
            json!({"apiVersion": "client.authentication.k8s.io/v1beta1", "command": command});
        project.kubeconfig(json!({}), json!({"exec": exec}))
    };
    let token = |token: &str| project.kubeconfig(json!({}), json!({"token": token}));
    project.sandbox.script("bin/hanging-login", "exec sleep 600");
    project.sandbox.script("bin/failing-login", "exit 7");
    let credential = json!({"status": {"token": project.cluster.token}});
    project.sandbox.script("bin/good-login", &format!("echo '{credential}'"));
    let stranger = project.cluster.user(&project.namespace);
    let strangers = stranger.kubeconfig.display().to_string();
    // It knows the version, and nothing else.
    let gateway = Stub::start(|exchange| match exchange.path.as_str() {
        "/version" => exchange.forward(current_cluster()),
        _ => exchange.reply(404, r#"{"message": "Not Found"}"#),
    });

    let faults = [
        (token("revoked"), "rejected the credentials (401 Unauthorized)"),
        (strangers.clone(), "may not get serviceaccounts \"default\""),
        (failing(429, "slow down"), "429 Too Many Requests slow down"),
        (failing(500, "etcd is unwell"), "500 Internal Server Error etcd is unwell"),
        (failing(503, "back soon"), "503 Service Unavailable back soon"),
        (through(gateway), "404 Not Found, but not from a Kubernetes API"),
        (replying(404, "<h1>nginx</h1>"), "404 Not Found, but not from a Kubernetes API"),
        (replying(200, "<h1>Sign in</h1>"), "the reply is not from a Kubernetes API"),
        (through(Stub::start(drop)), "connection closed before message completed"),
        (through(Stub::start(|exchange| exchange.ignore())), "timed out with no answer"),
        (plugin("no-such-login"), "`no-such-login` was not found"),
        (plugin("failing-login"), "`failing-login` failed (exit status: 7)"),
        (plugin("hanging-login"), "`hanging-login` timed out after 2s"),
    ];
    // The faults cost only time, so they share it.
    let start = |command: &[&str], kubeconfig: &str| {
        project.start(&[command, &["--timeout=2s", "--kubeconfig", kubeconfig]].concat())
    };
    let waits =
        faults.each_ref().map(|(kubeconfig, _)| start(&["wait", &project.namespace], kubeconfig));
    for ((kubeconfig, cause), wait) in faults.iter().zip(waits) {
        wait.finish().exits(1).says(cause);
        start(&["repair"], kubeconfig).finish().exits(1).says(cause);
    }
    assert_eq!(project.state_file(), "");
    project.assert_no_temporary_files();

    // Each way to the cluster works without its fault.
    project.grant(&stranger, "cluster-admin");
    let honest = through(Stub::start(|exchange| exchange.forward(current_cluster())));
    for kubeconfig in [token(&project.cluster.token), strangers, honest, plugin("good-login")] {
        project.report(&["wait", &project.namespace, "--kubeconfig", &kubeconfig]).finds_nothing();
        let check = project.report(&["check", "--kubeconfig", &kubeconfig]);
        check.exits(2).finding("already-exists", "repairable");
    }
}

#[test]
fn passing_faults_are_retried() {
    let project = pending_adoption("");
    let flaky = || {
        let requests = AtomicUsize::new(0);
        let server = Stub::start(move |exchange| match requests.fetch_add(1, Ordering::SeqCst) {
            0 => exchange.fail(429, "slow down"),
            1 => exchange.fail(502, "no upstream"),
            2 => drop(exchange),
            _ => exchange.forward(current_cluster()),
        });
        project.kubeconfig(json!({"server": server.url()}), json!({}))
    };
    project.report(&["wait", &project.namespace, "--kubeconfig", &flaky()]).finds_nothing();
    project
        .report(&["check", "--kubeconfig", &flaky()])
        .exits(2)
        .finding("already-exists", "repairable");
}
