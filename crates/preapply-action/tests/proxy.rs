//! The comment step behind a proxy. The variables are the process's, so this runs the binary.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::{fs, io, thread};

use serde_json::json;
use tokio::process::Command;
use wiremock::matchers::{any, path};
use wiremock::{Mock, MockServer, ResponseTemplate};

#[tokio::test]
async fn the_comment_goes_through_the_proxy_unless_its_host_is_exempt() {
    for (exempt, is_proxied) in [("", true), ("127.0.0.1", false)] {
        let (github, proxy) = (server().await, server().await);
        let variables = [("http_proxy", &*proxy.uri()), ("NO_PROXY", exempt)];
        assert!(comment(&github.uri(), &variables).await.unwrap().contains("up to date"));
        assert_eq!(github.received_requests().await.unwrap().is_empty(), is_proxied);
        assert_eq!(proxy.received_requests().await.unwrap().is_empty(), !is_proxied);
    }
}

#[tokio::test]
async fn https_asks_the_proxy_for_a_tunnel() {
    let (github, proxy) = (server().await, TcpListener::bind("127.0.0.1:0").unwrap());
    let proxy_url = format!("http://{}", proxy.local_addr().unwrap());
    let asked = thread::spawn(move || BufReader::new(proxy.accept().unwrap().0).lines().next());
    let api = format!("https://{}", github.address());
    let log = comment(&api, &[("HTTPS_PROXY", &proxy_url)]).await.unwrap();
    assert!(log.contains("skipped") && asked.is_finished(), "{log}");
    let request = asked.join().unwrap().unwrap().unwrap();
    assert_eq!(request, format!("CONNECT {} HTTP/1.1", github.address()));
}

/// Answers as GitHub would. A proxy for plain HTTP gets the same requests, with whole URLs.
async fn server() -> MockServer {
    let server = MockServer::start().await;
    let reply = |body| ResponseTemplate::new(200).set_body_json(body);
    Mock::given(path("/user")).respond_with(reply(json!({"login": "me"}))).mount(&server).await;
    Mock::given(any()).respond_with(reply(json!([]))).mount(&server).await;
    server
}

/// What the step prints.
async fn comment(api: &str, variables: &[(&str, &str)]) -> io::Result<String> {
    let dir = tempfile::tempdir()?;
    let (comment, event) = (dir.path().join("comment"), dir.path().join("event"));
    fs::write(&comment, "text")?;
    fs::write(&event, json!({"pull_request": {"number": 7}}).to_string())?;
    let output = Command::new(env!("CARGO_BIN_EXE_preapply-action"))
        .arg("comment")
        .env_clear()
        .envs(variables.iter().copied())
        .envs([("PREAPPLY_COMMENT_FILE", &comment), ("GITHUB_EVENT_PATH", &event)])
        .envs([("GITHUB_EVENT_NAME", "pull_request"), ("GITHUB_REPOSITORY", "o/r")])
        .envs([("GITHUB_API_URL", api), ("PREAPPLY_INPUT_GITHUB_TOKEN", "secret")])
        .output()
        .await?;
    Ok(String::from_utf8_lossy(&output.stdout).into())
}
