//! Logging in again.

use preapply_tests::Cluster;

use super::*;
use crate::support::*;

/// A kubeconfig whose plugin counts its runs in `runs`, and prints the file of that number, or
/// else the last one. `SOON` stands for a time a few seconds later.
fn counting(project: &Project, statuses: &[Value]) -> String {
    project.write("runs", "");
    for (index, status) in statuses.iter().enumerate() {
        for name in [(index + 1).to_string(), "last".into()] {
            project.write(&name, credential(status.clone()).to_string());
        }
    }
    let script = r#"echo >> runs; file=$(wc -l < runs); [ -f $file ] || file=last
        sed "s/SOON/$(date -u -d 4seconds +%FT%TZ)/" $file"#;
    project.kubeconfig(json!({}), json!({"exec": plugin(project, "counting", script)}))
}

fn runs(project: &Project) -> usize {
    project.read("runs").lines().count()
}

#[test]
fn requests_that_are_refused_together_share_one_login() {
    let project = project();
    let wait = |statuses: &[Value]| {
        let kubeconfig = counting(&project, statuses);
        project.report(&[
            "wait",
            "default",
            "kube-system",
            "kube-public",
            "--kubeconfig",
            &kubeconfig,
        ])
    };
    let stale = json!({"token": "stale"});
    wait(&[stale.clone(), json!({"token": project.cluster.token})]).finds_nothing();
    assert_eq!(runs(&project), 2);

    let member = project.cluster.user(&project.namespace);
    project.grant(&member, "cluster-admin");
    let pair = json!({"clientCertificateData": member.certificate, "clientKeyData": member.key});
    wait(&[stale.clone(), pair]).finds_nothing();
    assert_eq!(runs(&project), 2);

    wait(&[stale.clone(), json!({"token": "no-better"})]).exits(1).says("401 Unauthorized");
    assert_eq!(runs(&project), 2);
    wait(&[stale, json!({})]).exits(1).says("`counting` printed no credentials");
    assert_eq!(runs(&project), 2);
}

#[test]
fn credentials_are_renewed_when_they_expire() {
    let project = project();
    let lasting = json!({"token": project.cluster.token});
    // A selector is polled, so requests keep coming.
    let selector = format!("--selector=kubernetes.io/metadata.name={}", project.namespace);
    let brief = with(&lasting, json!({"expirationTimestamp": "SOON"}));
    let kubeconfig = counting(&project, &[brief, lasting]);
    let mut wait = project.start(&["wait", &selector, "--kubeconfig", &kubeconfig]);
    wait.until("a second login", || runs(&project) == 2);
    project.cluster.create_namespace(&project.namespace);
    wait.finish().finds_nothing();
    assert_eq!(runs(&project), 2);
}

#[test]
fn a_long_wait_outlives_its_token() {
    let cluster = Cluster::start_audited(CURRENT).unwrap();
    let project = Project::new(&cluster, Package::TERRAFORM, PROVIDER).unwrap().with_namespace();
    let token_of = |name: &str| {
        project.create(&format!("serviceaccounts/{name}"), json!({}));
        let account = format!("--serviceaccount={}:{name}", project.namespace);
        project.kubectl(&[
            "create",
            "clusterrolebinding",
            name,
            "--clusterrole=cluster-admin",
            &account,
        ]);
        project.kubectl(&["create", "token", name]).stdout.trim().to_owned()
    };
    let [fixed, filed, printed] = ["fixed", "filed", "printed"].map(token_of);
    let file = project.write("token", filed);
    let [fixed, filed, printed] = [
        ("fixed", project.kubeconfig(json!({}), json!({"token": fixed}))),
        ("filed", project.kubeconfig(json!({}), json!({"tokenFile": file}))),
        (
            "printed",
            counting(&project, &[json!({"token": printed}), json!({"token": cluster.token})]),
        ),
    ]
    .map(|(name, kubeconfig)| {
        let mut wait = project.start(&["wait", "late", "--kubeconfig", &kubeconfig]);
        wait.until("a watch", || {
            cluster.requests().iter().any(|it| it.verb == "watch" && it.user.ends_with(name))
        });
        cluster.delete(&project.path(&format!("serviceaccounts/{name}")));
        wait
    });

    project.write("token", &cluster.token);
    // That ends the watches, and makes the server forget the tokens that it has accepted.
    cluster.restart_api_server().unwrap();
    cluster.create_namespace("late");
    filed.finish().finds_nothing();
    printed.finish().finds_nothing();
    assert_eq!(runs(&project), 2);
    fixed.finish().exits(1).says("401 Unauthorized");
}
