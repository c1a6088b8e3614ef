//! A request that came to the gate, and what became of it.

use bytes::Bytes;
use http::{HeaderValue, Method, StatusCode};
use serde_json::Value;

use crate::policy::Denial;
use crate::target::Target;

/// One request and its end. It has no `Debug`, because its bodies may be Secrets.
#[derive(Clone)]
pub struct Exchange {
    /// The request's method.
    pub method: Method,
    /// The request's path.
    pub path: String,
    /// What it was about; none if it was denied, or for discovery and the like.
    pub target: Option<Target>,
    /// The request's body.
    pub body: Bytes,
    /// What the server said, or why it said nothing.
    pub outcome: Result<Reply, Failure>,
}

/// What the server said.
#[derive(Clone)]
pub struct Reply {
    /// Its status code.
    pub status: StatusCode,
    /// The text of each `Warning` header.
    pub warnings: Vec<String>,
    /// Its body: JSON or plain text, if it is about an object.
    pub body: Bytes,
    pub(crate) content_type: Option<HeaderValue>,
}

/// Why the server said nothing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    /// The policy kept the request back.
    #[error(transparent)]
    Denied(#[from] Denial),
    /// Something on the way drops `dryRun`, so that every write would be real.
    #[error("the server, or a proxy before it, ignores dry runs")]
    DryRunIgnored,
    /// The probe got this status, which shows neither that `dryRun` arrives nor that it does not.
    #[error("the server gave no proof that dry runs reach it (the probe got {0})")]
    DryRunUnproven(StatusCode),
    /// It was sent, and no answer came.
    #[error("the server did not answer: {0}")]
    Unanswered(String),
}

impl Exchange {
    /// Whether the API server was out of reach or too busy to be read, or no longer took the credentials.
    pub fn is_outage(&self) -> bool {
        match &self.outcome {
            Err(Failure::DryRunUnproven(status)) => *status == StatusCode::UNAUTHORIZED,
            Ok(reply) if reply.status == StatusCode::UNAUTHORIZED => true,
            // A chart that does not render for that would hide what its upgrade deletes.
            Ok(reply) if reply.status == StatusCode::TOO_MANY_REQUESTS => {
                self.method == Method::GET
            }
            // A broken extension fails its own discovery for good, and clients cope.
            _ if self.target.is_none() => false,
            Err(failure) => matches!(failure, Failure::Unanswered(_)),
            Ok(reply) => {
                let is_gateway_error = matches!(reply.status.as_u16(), 502..=504);
                is_gateway_error && self.method != Method::GET && reply.json()["kind"] != "Status"
            }
        }
    }
}

impl Reply {
    /// The body; null if it is not JSON.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }
}
