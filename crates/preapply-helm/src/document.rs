//! Reads the YAML of a chart.

use base64::prelude::{BASE64_STANDARD, Engine};
use preapply_core::ObjectId;
use preapply_core::unstable::Subject;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_saphyr::options::DuplicateKeyPolicy;

/// The documents in `text`; `None` if one cannot be read.
pub fn documents<T: DeserializeOwned>(text: &str) -> Option<Vec<T>> {
    // A record's size is limited already, and a chart's CRDs exceed the parser's own budget.
    let budget = serde_saphyr::budget! {
        max_events: usize::MAX, max_nodes: usize::MAX, enforce_alias_anchor_ratio: false
    };
    let options = serde_saphyr::options! {
        duplicate_keys: DuplicateKeyPolicy::LastWins, with_snippet: false, budget: budget,
        legacy_octal_numbers: true
    };
    let mut all = Vec::new();
    // Helm splits its manifest so too, and each document then has the parser's limits to itself.
    for text in text.split("\n---\n") {
        all.extend(serde_saphyr::from_multiple_with_options(text, options.clone()).ok()?);
    }
    Some(all)
}

/// `documents` with its items in place of each list.
pub(crate) fn without_lists(documents: Vec<Value>) -> Vec<Value> {
    let unpack = |mut document: Value| {
        let kind = document["kind"].as_str().unwrap_or_default();
        let is_list = kind == "List" || (kind.ends_with("List") && document["items"].is_array());
        match is_list.then(|| document["items"].take()) {
            Some(Value::Array(items)) => without_lists(items),
            Some(_) => Vec::new(),
            None => vec![document],
        }
    };
    documents.into_iter().flat_map(unpack).collect()
}

/// `object` with a Secret's `stringData` in its `data`, where the server puts it.
pub fn as_stored(mut object: Value) -> Value {
    if object["kind"] == "Secret"
        && let Some(fields) = object.as_object_mut()
        && let Some(Value::Object(plain)) = fields.remove("stringData")
    {
        let mut data =
            fields.remove("data").and_then(|it| it.as_object().cloned()).unwrap_or_default();
        let encode =
            |value: Value| BASE64_STANDARD.encode(value.as_str().unwrap_or_default()).into();
        data.extend(plain.into_iter().map(|(key, value)| (key, encode(value))));
        fields.insert("data".into(), data.into());
    }
    object
}

/// The object that a document is, in a release in `namespace`.
pub(crate) fn identify(document: &Value, namespace: &str) -> Option<ObjectId> {
    let (text, metadata) =
        (|value: &Value| value.as_str().map(str::to_owned), &document["metadata"]);
    let name = &metadata["name"];
    let subject = Subject {
        api_version: text(&document["apiVersion"])?,
        kind: text(&document["kind"])?,
        name: text(name).or_else(|| name.as_number().map(ToString::to_string)),
        namespace: text(&metadata["namespace"])
            .filter(|it| !it.is_empty())
            .or_else(|| Some(namespace.into())),
        ..Subject::default()
    };
    subject.object()
}
