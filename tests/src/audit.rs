//! The API server's own record of who asked for what.

use serde_json::{Value, json};

/// One request that the API server received.
#[derive(Clone, Debug)]
pub struct Request {
    /// Who sent it; `admin` for the lab's administrator.
    pub user: String,
    /// The sender's `User-Agent` header.
    pub user_agent: String,
    /// `get`, `list`, `watch`, `create` and so on.
    pub verb: String,
    /// The plural name of the resource; empty for paths such as `/version`.
    pub resource: String,
    /// The path and query.
    pub uri: String,
}

/// Each request is logged once, on arrival, so open watches count and the log never lags.
pub(crate) fn policy() -> Value {
    json!({
        "apiVersion": "audit.k8s.io/v1",
        "kind": "Policy",
        "omitStages": ["ResponseStarted", "ResponseComplete"],
        "rules": [
            {"level": "None", "users": ["system:apiserver", "controllers"]},
            {"level": "Metadata"},
        ],
    })
}

pub(crate) fn parse(log: &str) -> Vec<Request> {
    // The last line may be half written.
    let events = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    events
        .map(|event| Request {
            user: text(&event["user"]["username"]),
            user_agent: text(&event["userAgent"]),
            verb: text(&event["verb"]),
            resource: text(&event["objectRef"]["resource"]),
            uri: text(&event["requestURI"]),
        })
        .collect()
}
