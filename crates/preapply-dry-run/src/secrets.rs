//! The data of the Secrets that pass the gate, which a refusal may quote.

use preapply_core::unstable::leaves;
use preapply_gate::unstable::Exchange;
use serde_json::Value;

/// Its packed text is in no message. The values within it are hidden by themselves.
const HELM_RECORD: &str = "helm.sh/release.v1";

/// The values in what was sent and what came back, if `exchange` is about Secrets.
pub(super) fn in_exchange(exchange: &Exchange) -> Vec<Value> {
    let resource = exchange.target.as_ref().map(|target| &target.resource);
    if !resource.is_some_and(|it| it.group.is_empty() && it.plural == "secrets") {
        return Vec::new();
    }
    let sent = serde_json::from_slice(&exchange.body).unwrap_or_default();
    let received = exchange.outcome.as_ref().map(|reply| reply.json()).unwrap_or_default();
    let listed = received["items"].as_array().into_iter().flatten();
    [&sent, &received].into_iter().chain(listed).flat_map(in_secret).collect()
}

pub(super) fn in_secret(secret: &Value) -> Vec<Value> {
    let fields = ["data", "stringData"].into_iter().filter(|_| secret["type"] != HELM_RECORD);
    fields.flat_map(|field| leaves(secret[field].clone())).filter(|it| !it.is_null()).collect()
}
