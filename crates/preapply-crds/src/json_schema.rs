//! Turns a CRD's schema into JSON Schema, draft 4. Where the two differ, the result is the more
//! lenient, so that whatever it refuses the server refuses too.

use preapply_core::unstable::{fields, items, text};
use serde_json::{Map, Value, json};

/// These mean the same in both.
const SHARED: [&str; 10] = [
    "exclusiveMaximum",
    "exclusiveMinimum",
    "maxItems",
    "maxLength",
    "maxProperties",
    "maximum",
    "minItems",
    "minLength",
    "minProperties",
    "minimum",
];

/// The translation, and whether it lets through nothing more than `schema` does.
pub(crate) fn translate(schema: &Value) -> (Value, bool) {
    let shared = fields(schema).filter(|(key, _)| SHARED.contains(&key.as_str()));
    let mut result: Map<_, _> = shared.map(|(key, it)| (key.clone(), it.clone())).collect();
    for (flag, bound) in [("exclusiveMaximum", "maximum"), ("exclusiveMinimum", "minimum")] {
        result.retain(|key, _| key != flag || schema[bound].is_number());
    }
    let mut set = |key: &str, value| drop(result.insert(key.into(), value));
    // The server's formats are not those of JSON Schema.
    let mut is_exact = schema["format"].is_null();
    let mut within = |inner: &Value| {
        let (translated, is_inner_exact) = translate(inner);
        is_exact &= is_inner_exact;
        (translated, is_inner_exact)
    };

    if schema["x-kubernetes-int-or-string"] == true {
        set("type", json!(["integer", "string"]));
    } else if let Some(name) = text(&schema["type"]) {
        set("type", name.into());
    }
    for key in ["enum", "required"] {
        let mut distinct = Vec::new();
        for item in items(&schema[key]) {
            distinct.extend((!distinct.contains(item)).then(|| item.clone()));
        }
        if !distinct.is_empty() {
            set(key, distinct.into());
        }
    }
    if schema["properties"].is_object() {
        let each = fields(&schema["properties"]).map(|(key, it)| (key.clone(), within(it).0));
        set("properties", each.collect());
    }
    for key in ["additionalProperties", "items"].into_iter().filter(|key| schema[key].is_object()) {
        set(key, within(&schema[key]).0);
    }
    for key in ["allOf", "anyOf", "oneOf"].into_iter().filter(|key| schema[key][0].is_object()) {
        let (branches, exact): (Vec<_>, Vec<_>) = items(&schema[key]).map(&mut within).unzip();
        // Of lenient branches, more may fit than the server would let.
        set(if key == "oneOf" && exact.contains(&false) { "anyOf" } else { key }, branches.into());
    }
    if schema["not"].is_object()
        && let (inner, true) = within(&schema["not"])
    {
        set("not", inner);
    }
    match text(&schema["pattern"]) {
        Some(pattern) if is_portable(pattern) => set("pattern", pattern.into()),
        Some(_) => is_exact = false,
        None => {}
    }
    match &schema["multipleOf"] {
        Value::Null => {}
        whole if whole.as_u64().is_some_and(|it| it > 0) => set("multipleOf", whole.clone()),
        _ => is_exact = false,
    }
    if schema["nullable"] == true {
        result.entry("type").and_modify(allow_null_type);
        let allowed = result.get_mut("enum").and_then(Value::as_array_mut);
        allowed
            .filter(|it| !it.contains(&Value::Null))
            .into_iter()
            .for_each(|it| it.push(Value::Null));
    }
    (result.into(), is_exact)
}

fn allow_null_type(types: &mut Value) {
    let named = if types.is_array() { types.take() } else { json!([types]) };
    *types = items(&named).cloned().chain(["null".into()]).collect();
}

/// Whether Go and Rust read `pattern` alike. Only Rust has operations on character classes.
fn is_portable(pattern: &str) -> bool {
    !["&&", "--", "~~", r"\<", r"\>", r"\b", r"\B"].iter().any(|it| pattern.contains(it))
        && regex_syntax::parse(pattern).is_ok()
}
