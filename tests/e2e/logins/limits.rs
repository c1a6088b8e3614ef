//! Input without end is refused, and large input within the limits is not.

use super::*;
use crate::support::*;

const MEBIBYTE: usize = 1 << 20;

fn nested(depth: usize) -> String {
    "[".repeat(depth) + &"]".repeat(depth)
}

#[test]
fn files_and_plugins_have_limits() {
    let project = project();
    let good = project.cluster.kubeconfig_with(json!({"token": project.cluster.token})).to_string();
    let with_field = |name: &str, value: &str| {
        let text = good.replacen('{', &format!("{{\"padding\": {value},"), 1);
        project.sandbox.write(name, text).display().to_string()
    };
    let user = |user| project.kubeconfig(json!({}), user);
    let running = |name, script: &str| user(json!({"exec": plugin(&project, name, script)}));
    let endless_authority =
        json!({"certificate-authority": "/dev/zero", "certificate-authority-data": ""});
    let (too_large, too_deep) =
        ("larger than the limit of 16 MiB", "deeper than the limit of 64 levels");

    for (kubeconfig, cause) in [
        ("/dev/zero".into(), too_large),
        (user(json!({"tokenFile": "/dev/zero"})), too_large),
        (user(json!({"client-certificate": "/dev/zero"})), too_large),
        (project.kubeconfig(endless_authority, json!({})), too_large),
        (with_field("deep", &nested(100_000)), too_deep),
        (running("endless", "exec yes"), "printed more than the limit of 1 MiB"),
        (running("deep", &format!("echo '{}'", nested(1000))), too_deep),
    ] {
        wait(&project, &kubeconfig).exits(1).says(cause);
    }
    for kubeconfig in [
        with_field("large", &format!("\"{}\"", "x".repeat(2 * MEBIBYTE))),
        with_field("nested", &nested(60)),
        running("wordy", &format!("{}; yes '' | head -n 500000", print_token(&project))),
    ] {
        wait(&project, &kubeconfig).exits(0);
    }
}

#[test]
fn replies_and_events_have_limits() {
    let project = project();
    let wait = |server: Stub| {
        let kubeconfig = project.kubeconfig(json!({"server": server.url()}), json!({}));
        project.report(&["wait", "default", "--service-account=ci", "--kubeconfig", &kubeconfig])
    };
    // These answer one request about the account, and leave the rest to the cluster.
    let answering = |request: &'static str, body: Option<String>| {
        Stub::start(move |exchange| match &body {
            _ if !exchange.path.contains(request) => exchange.forward(current_cluster()),
            Some(body) => exchange.reply(200, body),
            None => exchange.flood(" "),
        })
    };
    let (get, watch) = ("serviceaccounts/ci", "serviceaccounts?&watch=");
    let account = |secrets: &str| {
        format!(r#"{{"metadata": {{"name": "ci", "namespace": "default"}}, "secrets": {secrets}}}"#)
    };
    let large = account(&format!("[{}]", " ".repeat(4 * MEBIBYTE)));

    wait(answering(get, None)).exits(1).says("reply is larger than the limit of 128 MiB");
    wait(answering(get, Some(large.clone()))).finds_nothing();
    wait(answering(get, Some(account(&nested(100_000))))).exits(1).says("limit of 128 levels");
    wait(answering(get, Some(account(&nested(100))))).finds_nothing();
    wait(answering(watch, None)).exits(1).says("event is larger than the limit of 16 MiB");
    let event = format!("{{\"type\": \"ADDED\", \"object\": {large}}}\n");
    wait(answering(watch, Some(event))).finds_nothing();
}
