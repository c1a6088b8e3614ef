//! The gate, against a real API server whose audit log says what arrived.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use kube::config::{Config, KubeConfigOptions, Kubeconfig};
use preapply_gate::unstable::{Denial, Failure, Gate, ReplyMode, Upstream};
use serde_json::json;
use tokio::runtime::Runtime;
use wiremock::matchers::{any, method, path};
use wiremock::{Mock, MockServer, ResponseTemplate};

use crate::support::{Scenario, project_with_namespace};

fn open(runtime: &Runtime, config: impl Future<Output = Config>, mode: ReplyMode) -> Gate {
    runtime.block_on(async {
        let mut config = config.await;
        (config.proxy_url, config.default_retry) = (None, false);
        let upstream = Upstream::new(config.try_into().unwrap(), Duration::from_secs(30));
        Gate::open(Arc::new(upstream), mode).await.unwrap()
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
    let gate = open(&runtime, config, ReplyMode::Verbatim);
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

const NAMESPACES: &str = "POST /api/v1/namespaces";

fn status(code: u16, kind: &str) -> ResponseTemplate {
    ResponseTemplate::new(code).set_body_json(json!({"kind": "Status", "details": {"kind": kind}}))
}

/// Sends a write to a server that answers the probe and a read of an APIService as given, and its
/// first write with `first`. Returns the outcome, and how many writes arrived.
fn write_to_a_mock(
    line: &str,
    [probe, service, first]: [ResponseTemplate; 3],
) -> (Result<u16, Failure>, usize) {
    let runtime = Runtime::new().unwrap();
    let server = runtime.block_on(async {
        let server = MockServer::start().await;
        let reviews = path("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews");
        Mock::given(reviews).respond_with(probe).mount(&server).await;
        Mock::given(method("GET")).respond_with(service).mount(&server).await;
        Mock::given(any()).respond_with(first).up_to_n_times(1).mount(&server).await;
        Mock::given(any()).respond_with(ResponseTemplate::new(201)).mount(&server).await;
        server
    });
    let config = async { Config::new(server.uri().parse().unwrap()) };
    let gate = open(&runtime, config, ReplyMode::Ticket);
    let exchange = gate.redeem(&send(gate.url(), line, "", "{}").1).unwrap();
    let arrived = runtime.block_on(server.received_requests()).unwrap();
    let writes = arrived.iter().filter(|it| line.ends_with(it.url.path())).count();
    (exchange.outcome.map(|reply| reply.status.as_u16()), writes)
}

#[test]
fn no_write_is_sent_without_proof_that_the_dry_run_option_arrives() {
    let unproven = |code| (Err(Failure::DryRunUnproven(StatusCode::from_u16(code).unwrap())), 0);
    for (probe, expected) in [
        (status(422, "CreateOptions"), (Ok(201), 1)),
        (status(201, ""), (Err(Failure::DryRunIgnored), 0)),
        (status(422, "SelfSubjectAccessReview"), unproven(422)),
        (status(403, "CreateOptions"), unproven(403)),
        (ResponseTemplate::new(404), unproven(404)),
        (ResponseTemplate::new(500), unproven(500)),
    ] {
        let replies = [probe, status(404, ""), status(201, "")];
        assert_eq!(write_to_a_mock(NAMESPACES, replies), expected);
    }
}

#[test]
fn no_write_is_sent_without_proof_that_its_group_is_not_aggregated() {
    let found = |body| ResponseTemplate::new(200).set_body_json(body);
    let service = |service| {
        let spec = json!({"group": "a.test", "version": "v1", "service": service});
        found(json!({"kind": "APIService", "spec": spec}))
    };
    for (read, is_sent) in [
        (service(json!(null)), true),
        (service(json!({"name": "extension"})), false),
        (found(json!({"kind": "APIService"})), false),
        (status(403, "apiservices"), false),
        (status(404, "apiservices"), false),
        (status(500, ""), false),
    ] {
        let replies = [status(422, "CreateOptions"), read, status(201, "")];
        let (outcome, writes) = write_to_a_mock("POST /apis/a.test/v1/things", replies);
        let is_denied = matches!(outcome, Err(Failure::Denied(Denial::MayIgnoreDryRun(_))));
        assert_eq!((is_denied, writes), (!is_sent, usize::from(is_sent)));
    }
}

#[test]
fn a_busy_server_and_a_passing_error_are_asked_again() {
    for first in [ResponseTemplate::new(429).insert_header("Retry-After", "1"), status(500, "")] {
        let replies = [status(422, "CreateOptions"), status(404, ""), first];
        assert_eq!(write_to_a_mock(NAMESPACES, replies), (Ok(201), 2));
    }
}
