//! What a reply means.

use bytes::Bytes;
use http::StatusCode;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::Body as _;
use kube::client::Body;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::Request;
use crate::Error;
use crate::connect::tls;
use crate::limits::REPLY;

pub(crate) const FOREIGN_REPLY: &str = "the reply is not from a Kubernetes API";
pub(crate) const FOREIGN_404: &str =
    "404 Not Found, but not from a Kubernetes API; the URL or a proxy may be wrong";

/// Why a body could not be read.
pub(super) enum Unread {
    TooLarge,
    Broken(String),
}

/// The body of a failure.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Status {
    kind: String,
    pub(super) message: String,
}

impl Status {
    /// The error that a refusal with this `code` stands for.
    pub(super) fn into_error(self, code: StatusCode, request: &Request, server: &str) -> Error {
        let (action, server) = (request.action.clone(), server.to_owned());
        match code {
            StatusCode::UNAUTHORIZED => Error::Unauthorized { server },
            StatusCode::FORBIDDEN if !(request.is_write() && self.is_from_admission()) => {
                Error::Forbidden(format!(
                    "may not {action} (403 Forbidden); grant that to this identity. The server \
                     said: {}",
                    self.message
                ))
            }
            // It says nothing about the object, so it must never pass for "absent".
            StatusCode::NOT_FOUND if self.kind != "Status" => {
                Error::Unavailable { server, action, cause: FOREIGN_404.into() }
            }
            _ => Error::Rejected { action, code: code.as_u16(), reason: self.message },
        }
    }

    /// A quota, Pod Security and a webhook answer 403 too. Only an authorizer's words differ.
    fn is_from_admission(&self) -> bool {
        let reason = self.message.split_once("forbidden: ").map_or("", |(_, reason)| reason);
        let is_denial = reason.starts_with("User \"") && reason.contains("\" cannot ");
        self.kind == "Status" && !is_denial
    }
}

pub(crate) fn too_large() -> String {
    format!("the reply is larger than {REPLY}")
}

pub(super) async fn read(body: Body) -> Result<Bytes, Unread> {
    if body.size_hint().lower() >= REPLY.exceeded() {
        return Err(Unread::TooLarge);
    }
    match Limited::new(body, REPLY.bytes()).collect().await {
        Ok(collected) => Ok(collected.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => Err(Unread::TooLarge),
        Err(error) => Err(Unread::Broken(cause(&*error))),
    }
}

/// serde's own message could quote a Secret.
pub(super) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, &'static str> {
    serde_json::from_slice(bytes).map_err(|error| describe(&error))
}

pub(super) fn describe(error: &serde_json::Error) -> &'static str {
    if error.to_string().starts_with("recursion limit") {
        "the reply is nested deeper than the limit of 128 levels"
    } else {
        FOREIGN_REPLY
    }
}

/// The innermost cause says the most: "Connection refused", not "client error (Connect)".
pub(super) fn cause(error: &(dyn std::error::Error + 'static)) -> String {
    let innermost = std::iter::successors(Some(error), |error| error.source()).last();
    innermost
        .map(|error| tls::explain(error).unwrap_or_else(|| error.to_string()))
        .unwrap_or_default()
}
