//! The gate, against a real API server whose audit log says what arrived.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::time::Duration;

use kube::config::{Config, KubeConfigOptions, Kubeconfig};
use preapply_gate::unstable::{Answer, Failure, Gate, Upstream};
use serde_json::json;
use tokio::runtime::Runtime;
use wiremock::matchers::{any, path};
use wiremock::{Mock, MockServer, ResponseTemplate};

use crate::support::{Scenario, project_with_namespace};

fn open(runtime: &Runtime, config: impl Future<Output = Config>, answer: Answer) -> Gate {
    runtime.block_on(async {
        let mut config = config.await;
        (config.proxy_url, config.default_retry) = (None, false);
        let upstream = Upstream::new(config.try_into().unwrap(), Duration::from_secs(30));
        Gate::open(Arc::new(upstream), answer).await.unwrap()
    })
}

/// Sends the request exactly as written, and returns the status code and the whole response.
fn send(url: &str, line: &str, headers: &str, body: &str) -> (u16, String) {
    let (host, secret) = url.trim_start_matches("http://").split_once('/').unwrap();
    let (method, path) = line.split_once(' ').unwrap();
    let format = if method == "PATCH" { "merge-patch+json" } else { "json" };
    let mut stream = TcpStream::connect(host).unwrap();
    let request = format!(
        "{method} /{secret}{path} HTTP/1.1\r\nHost: gate\r\nConnection: close\r\n{headers}\
         Content-Type: application/{format}\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    );
    stream.write_all(request.as_bytes()).unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    (response[9..12].parse().unwrap(), response)
}

#[test]
fn nothing_that_passes_the_gate_changes_the_cluster() {
    let project = project_with_namespace();
    let before = project.create("configmaps/kept", json!({"data": {"a": "1"}}));
    let user = project.cluster.user(&project.namespace);
    project.grant(&user, "cluster-admin");
    let runtime = Runtime::new().unwrap();
    let config = async {
        let file = Kubeconfig::read_from(&user.kubeconfig).unwrap();
        Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await.unwrap()
    };
    let gate = open(&runtime, config, Answer::Reply);
    let url = gate.url();
    let line = |text: &str| text.replace('@', &project.path(""));
    preapply_tests::eventually("the binding", || {
        (send(url, &line("GET @/configmaps/kept"), "", "").0 == 200).then_some(())
    });

    let new = r#"{"metadata":{"name":"new"}}"#;
    let kept = r#"{"metadata":{"name":"kept"},"data":{"a":"2"}}"#;
    for (request, headers, body, code) in [
        ("POST @/configmaps", "", new, 201),
        ("POST @/configmaps?dryRun=", "", new, 201),
        ("POST @/configmaps?fieldManager=a%26dryRun%3D;dryRun=", "", new, 201),
        ("POST @/configmaps", "X-HTTP-Method-Override: DELETE\r\n", new, 201),
        ("POST @/configmaps", "Impersonate-User: nobody\r\n", new, 201),
        ("PUT @/configmaps/kept", "", kept, 200),
        ("PATCH @/configmaps/kept", "", kept, 200),
        ("DELETE @/configmaps/kept?dryRun=All", "", "{}", 400),
        ("DELETE @/configmaps", "", "", 400),
        ("POST @/serviceaccounts/default/token?dryRun=All", "", "{}", 400),
        ("PUT @/serviceaccounts/default%2Ftoken", "", "{}", 400),
        ("POST @/configmaps/../serviceaccounts/default/token", "", "{}", 400),
        ("PUT @/finalize", "", "{}", 400),
        ("GET @/pods/a/exec?command=true", "", "", 400),
        ("GET @/pods", "Upgrade: websocket\r\n", "", 400),
        ("POST /apis/elsewhere.test/v1/things", "", new, 400),
    ] {
        let (status, response) = send(url, &line(request), headers, body);
        assert_eq!(status, code, "{request}: {response}");
    }
    let other_secret = format!("{}{}", &url[..url.len() - 32], "0".repeat(32));
    assert_eq!(send(&other_secret, &line("GET @/secrets"), "", "").0, 401);

    assert_eq!(project.live("configmaps")["items"], json!([without_type(before)]));
    let mut arrived = project.cluster.requests();
    arrived.retain(|request| request.user == user.name && request.verb != "get");
    arrived.retain(|request| request.resource != "customresourcedefinitions");
    let verbs: Vec<_> = arrived.iter().map(|it| format!("{} {}", it.verb, it.resource)).collect();
    let mut expected = vec!["create selfsubjectaccessreviews"];
    expected.extend(["create configmaps"; 5]);
    expected.extend(["update configmaps", "patch configmaps"]);
    assert_eq!(verbs, expected);
    assert!(arrived.iter().all(|request| request.uri.contains("?dryRun=All")), "{arrived:#?}");
}

fn without_type(mut object: serde_json::Value) -> serde_json::Value {
    object.as_object_mut().unwrap().retain(|key, _| key != "kind" && key != "apiVersion");
    object
}

/// A gate before a server that answers the probe with `probe`, and one write with a 429.
fn before_a_mock(runtime: &Runtime, probe: u16) -> (MockServer, Gate) {
    let server = runtime.block_on(async {
        let server = MockServer::start().await;
        let reviews = path("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews");
        Mock::given(reviews).respond_with(ResponseTemplate::new(probe)).mount(&server).await;
        let busy = ResponseTemplate::new(429).insert_header("Retry-After", "1");
        Mock::given(any()).respond_with(busy).up_to_n_times(1).mount(&server).await;
        Mock::given(any()).respond_with(ResponseTemplate::new(201)).mount(&server).await;
        server
    });
    let gate = open(runtime, async { Config::new(server.uri().parse().unwrap()) }, Answer::Ticket);
    (server, gate)
}

#[test]
fn no_write_goes_to_a_server_that_does_not_see_the_dry_run_option() {
    let runtime = Runtime::new().unwrap();
    for (probe, outcome, requests) in [(201, Err(Failure::DryRunIgnored), 1), (422, Ok(201), 3)] {
        let (server, gate) = before_a_mock(&runtime, probe);
        let (_, error) = send(gate.url(), "POST /api/v1/namespaces", "", "{}");
        let exchange = gate.redeem(&error).unwrap();
        assert_eq!(exchange.outcome.map(|reply| reply.status.as_u16()), outcome);
        assert_eq!(runtime.block_on(server.received_requests()).unwrap().len(), requests);
    }
}
