//! A cluster that fails is an error with its cause, never an object that is absent.

use std::sync::atomic::{AtomicUsize, Ordering};

use preapply_tests::Run;
use serde_json::json;

use crate::support::*;

#[test]
fn every_fault_ends_a_wait_and_a_repair_with_its_cause() {
    let project = pending_adoption("");
    let through = |server: Stub| project.kubeconfig(json!({"server": server.url()}), json!({}));
    let failing =
        |code, message| through(Stub::start(move |exchange| exchange.fail(code, message)));
    let plugin = |command: &str| {
        let exec =
            json!({"apiVersion": "client.authentication.k8s.io/v1beta1", "command": command});
        project.kubeconfig(json!({}), json!({"exec": exec}))
    };
    let hanging = project.sandbox.script("hanging-login", "exec sleep 600");
    let stranger = project.cluster.user("stranger").kubeconfig.display().to_string();

    let faults = [
        (project.kubeconfig(json!({}), json!({"token": "revoked"})), "401"),
        (stranger, "serviceaccounts"),
        (failing(429, "slow down"), "slow down"),
        (failing(500, "etcd is unwell"), "etcd is unwell"),
        (failing(503, "back soon"), "back soon"),
        (through(Stub::start(drop)), "connection"),
        (through(Stub::start(|exchange| exchange.ignore())), "answer"),
        (plugin("no-such-login"), "no-such-login"),
        (plugin(hanging.to_str().unwrap()), "hanging-login"),
    ];
    // The faults cost only time, so they share it.
    let start = |command: &[&str], kubeconfig: &str| {
        project.start(&[command, &["--timeout=2s", "--kubeconfig", kubeconfig]].concat())
    };
    let waits =
        faults.each_ref().map(|(kubeconfig, _)| start(&["wait", &project.namespace], kubeconfig));
    for ((kubeconfig, cause), wait) in faults.iter().zip(waits) {
        assert_failed(wait.finish().says(cause));
        start(&["repair"], kubeconfig).finish().exits(1).says(cause);
    }
    assert_eq!(project.state_file(), "");
    project.assert_no_temporary_files();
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
            _ if exchange.path.contains("watch=") => exchange.ignore(),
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

/// An error, or a wait that ran out.
#[track_caller]
fn assert_failed(run: Run) {
    assert!(matches!(run.code, Some(1 | 3)), "{run}");
}
