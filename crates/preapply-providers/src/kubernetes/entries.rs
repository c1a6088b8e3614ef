//! How the provider's entries look in state.

use preapply_core::unstable::{Field, Stored, Taint};
use serde::Deserialize;
use serde_json::{Value, json};

use super::subjects::{field_manager, metadata_in, subject};
use super::types::{ResourceType, Role};
use crate::types::{Progress, RawEntry, field};

/// The attribute that names an account's token.
pub(super) const TOKEN: &str = "default_secret_name";

#[derive(Default, Deserialize)]
#[serde(default)]
struct Attributes {
    id: Option<String>,
    metadata: Value,
    default_secret_name: Option<String>,
    /// A manifest's live object, wrapped with its type.
    object: Value,
}

pub(super) fn read_entry(stored: Stored, entry: &RawEntry<'_>) -> serde_json::Result<Stored> {
    let type_name = stored.address.resource_type();
    let Some(resource_type) = ResourceType::parse(type_name) else {
        let subject = subject(type_name, &entry.attributes()?, &Value::Null);
        let (object, patched) =
            if subject.is_patch { (None, subject.object()) } else { (subject.object(), None) };
        return Ok(Stored { object, patched, ..stored });
    };
    let is_manifest = resource_type.role() == Role::Manifest;
    let flat = |name| Some(entry.attributes_flat.get(name)?.as_str()?.to_owned());
    let attributes = entry.attributes::<Option<Attributes>>()?.unwrap_or_else(|| Attributes {
        id: flat("id"),
        metadata: json!([{"uid": flat("metadata.0.uid")}]),
        default_secret_name: flat("default_secret_name"),
        object: Value::Null,
    });
    let mut values = json!({"manifest": attributes.object["value"]});
    values["metadata"] = attributes.metadata;
    let object = match is_manifest {
        true => subject(type_name, &values, &Value::Null).object(),
        false => attributes.id.and_then(|id| resource_type.object_with_id(&id)),
    };
    let metadata = metadata_in(&values);
    let uid =
        metadata["uid"].as_str().map(str::to_owned).or_else(|| (!is_manifest).then(String::new));
    let taint = match stored.taint {
        Some(_) if is_manifest => Some(taint_of_manifest(&entry.attributes()?)),
        Some(_) if uid.as_deref() == Some("") => Some(Taint::FailedCreate),
        other => other,
    };
    let version = metadata["resource_version"].as_str();
    Ok(Stored {
        object,
        uid,
        taint,
        creator: version.filter(|name| name.starts_with(Stored::CREATOR_PREFIX)).map(Into::into),
        token: attributes.default_secret_name.unwrap_or_default(),
        keys: json!({"labels": metadata["labels"], "annotations": metadata["annotations"]})
            .to_string()
            .into(),
        ..stored
    })
}

pub(super) fn record(progress: Progress<'_>) -> Vec<Field> {
    let metadata = |name, value| field(&["attributes", "metadata", "0", name], Some(value));
    let token_field = |name| field(&["attributes", TOKEN], Some(json!(name)));
    match progress {
        Progress::Announced { manager } => vec![metadata("resource_version", json!(manager))],
        Progress::Token(name) => vec![token_field(name)],
        Progress::Created { object, live, token } => {
            let fields = [
                metadata("uid", json!(live.metadata.uid)),
                metadata("resource_version", json!(live.metadata.resource_version)),
                metadata("generation", json!(live.metadata.generation)),
            ];
            fields
                .into_iter()
                .chain(object.is_core("ServiceAccount").then(|| token_field(token)))
                .collect()
        }
    }
}

fn taint_of_manifest(attributes: &Value) -> Taint {
    let differing = differing_fields(attributes);
    if !differing.is_empty() {
        Taint::Differs { fields: differing, manager: field_manager(attributes).into() }
    } else if attributes["wait"][0].is_null() && attributes["wait_for"].is_null() {
        Taint::Deliberate
    } else {
        Taint::Unexplained
    }
}

/// The top-level fields in which a manifest's object has another text than the one sent. An apply
/// that ends well leaves none, except in the fields that are declared computed.
fn differing_fields(attributes: &Value) -> Vec<String> {
    fn differs(sent: &Value, kept: &Value, path: &str, computed: &[&str]) -> bool {
        let below =
            |sent, kept, step: String| differs(sent, kept, &format!("{path}{step}"), computed);
        match (sent, kept) {
            _ if path == ".metadata"
                || computed.iter().any(|field| {
                    path.get(1..).is_some_and(|it| field.split("[\"").next() == Some(it))
                }) =>
            {
                false
            }
            (Value::Object(sent), _) => {
                sent.iter().any(|(key, sent)| below(sent, &kept[key], format!(".{key}")))
            }
            (Value::Array(sent), _) => {
                sent.iter().enumerate().any(|(at, sent)| below(sent, &kept[at], format!("[{at}]")))
            }
            (Value::String(sent), Value::String(kept)) => sent != kept,
            _ => false,
        }
    }
    let computed = attributes["computed_fields"].as_array().into_iter().flatten();
    let computed: Vec<&str> = computed.filter_map(Value::as_str).collect();
    let (sent, kept) = (&attributes["manifest"]["value"], &attributes["object"]["value"]);
    let keys = sent.as_object().into_iter().flat_map(|fields| fields.keys());
    keys.filter(|key| differs(&sent[key], &kept[key], &format!(".{key}"), &computed))
        .cloned()
        .collect()
}
