//! The data of the Secrets that pass the gate, which a refusal may quote.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use preapply_core::unstable::{LAST_APPLIED, leaves, make_up};
use preapply_gate::unstable::Exchange;
use serde_json::Value;

/// Its packed text is in no message. The values within it are hidden by themselves.
const HELM_RECORD: &str = "helm.sh/release.v1";

/// The values in what was sent and what came back, if `exchange` is about Secrets.
pub(super) fn in_exchange(exchange: &Exchange) -> Vec<Value> {
    if !is_about_secrets(exchange) {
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

pub(super) fn is_about_secrets(exchange: &Exchange) -> bool {
    let resource = exchange.target.as_ref().map(|target| &target.resource);
    resource.is_some_and(|it| it.group.is_empty() && it.plural == "secrets")
}

/// Makes up the data of the Secret, or the list of them, that was `found`. Helm's records stay.
pub(super) fn make_up_data(found: &mut Value) {
    if let Some(Value::Array(secrets)) = found.get_mut("items") {
        return secrets.iter_mut().for_each(make_up_data);
    } else if found["type"] == HELM_RECORD {
        return;
    }
    for value in found
        .get_mut("data")
        .and_then(Value::as_object_mut)
        .into_iter()
        .flat_map(|it| it.values_mut())
    {
        let bytes = BASE64_STANDARD.decode(value.as_str().unwrap_or_default()).unwrap_or_default();
        *value = BASE64_STANDARD
            .encode(make_up(&String::from_utf8_lossy(&bytes), &BTreeSet::new()))
            .into();
    }
    // kubectl keeps a copy of the data there.
    if let Some(copy) =
        found.pointer_mut("/metadata/annotations").and_then(|it| it.get_mut(LAST_APPLIED))
    {
        *copy = "{}".into();
    }
}
