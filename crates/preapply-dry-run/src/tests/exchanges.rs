//! Requests and answers, as the gate records them.

use std::convert::Infallible;
use std::future::ready;
use std::time::Duration;

use bytes::Bytes;
use http::{Request, Response};
use kube::client::Body;
use preapply_gate::unstable::{Exchange, Upstream};
use serde_json::Value;

/// `request` is a method and a path. One without a leading slash is in the namespace `team`.
pub(crate) fn exchange(request: &str, sent: &Value, status: u16, answer: &Value) -> Exchange {
    let (method, path) = request.split_once(' ').unwrap();
    let home = if path.starts_with('/') { "" } else { "/api/v1/namespaces/team/" };
    let answer = answer.to_string().into_bytes();
    let server = tower::service_fn(move |_: Request<Body>| {
        let response =
            Response::builder().status(status).header("content-type", "application/json");
        ready(Ok::<_, Infallible>(response.body(Body::from(answer.clone())).unwrap()))
    });
    // Only the gate can make a reply, and it passes a read on with no probe.
    let read = Request::get(format!("{home}{path}")).body(Bytes::new()).unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let read = runtime.block_on(async {
        let client = kube::Client::new(server, "default");
        Upstream::new(client, Duration::from_secs(60)).exchange(read).await
    });
    assert!(read.outcome.is_ok(), "{request} has no answer");
    let body = if sent.is_null() { Bytes::new() } else { sent.to_string().into() };
    Exchange { method: method.parse().unwrap(), body, ..read }
}

pub(crate) fn read(path: &str, status: u16, answer: &Value) -> Exchange {
    exchange(&format!("GET {path}"), &Value::Null, status, answer)
}
