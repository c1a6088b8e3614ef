//! How to put a write to the provider, or a new manifest to the server as its author wrote it.

use preapply_core::unstable::{Action, ResourceChange, Side, Step, is_marked, leaves, marked};
use serde_json::{Value, json};

use super::subjects::field_manager;

const MANIFEST: &str = "manifest";
/// The attribute in which a manifest's provider keeps the object, with the server's defaults.
pub(super) const RESULT: &str = "object";

pub(super) fn attributes(step: &Step, namespace: Option<&str>) -> Value {
    let mut attributes = step.change.after.clone();
    if is_manifest(step) {
        attributes["wait"] = json!([]);
        attributes["wait_for"] = Value::Null;
        attributes[RESULT] = Value::Null;
    }
    let at = if is_manifest(step) { "/manifest/metadata" } else { "/metadata/0" };
    if let Some((namespace, Value::Object(metadata))) = namespace.zip(attributes.pointer_mut(at)) {
        metadata.insert("namespace".into(), namespace.into());
    }
    attributes
}

pub(super) fn unknowns(step: &Step) -> Value {
    let mut unknown = step.change.unknown.clone();
    if let Some(marks) = unknown.as_object_mut().filter(|_| is_manifest(step)) {
        marks.remove(RESULT);
    }
    unknown
}

pub(super) fn with_any_namespace(step: &Step) -> Option<Step> {
    let mut change = (step.creates() && step.subject.awaits_namespace)
        .then(|| ResourceChange::clone(&step.change))?;
    change.unknown.pointer_mut("/metadata/0/namespace")?.take();
    Some(Step { change: change.into(), ..step.clone() })
}

pub(super) fn as_written(step: &Step, namespace: Option<&str>) -> Option<(String, Value)> {
    let after = &step.change.after;

    // The provider leaves out some of what `computed_fields` names.
    let is_plain = is_manifest(step)
        && step.change.action == Action::Create
        && after["computed_fields"].is_null()
        && !is_marked(&unknowns(step));
    is_plain.then(|| (field_manager(after).into(), attributes(step, namespace)[MANIFEST].take()))
}

/// Whether `stored` has all that the plan knows of the object, and nothing that it rules out.
pub(super) fn is_kept_in(step: &Step, stored: &Value) -> bool {
    let (planned, mut stored) = (&step.change.after[RESULT], stored.clone());
    let Some(fields) = stored.as_object_mut() else { return false };
    fields.remove("status");
    if let Some(namespace) = stored.pointer_mut("/metadata/namespace") {
        namespace.clone_from(&planned["metadata"]["namespace"]);
    }
    is_kept(planned, &step.change.unknown[RESULT], &stored)
}

pub(super) fn is_manifest(step: &Step) -> bool {
    step.address.resource_type() == "kubernetes_manifest"
}

fn is_kept(planned: &Value, unknown: &Value, stored: &Value) -> bool {
    match (planned, stored) {
        _ if unknown == true => true,
        (Value::Object(fields), Value::Object(others)) => {
            let mut keys = fields.keys().chain(others.keys());
            keys.all(|key| is_kept(&planned[key], &unknown[key], &stored[key]))
        }
        // The provider spells out each object that the schema allows, though it sends none.
        (Value::Object(fields), Value::Null) => {
            is_marked(unknown)
                && fields.iter().all(|(key, field)| is_kept(field, &unknown[key], stored))
        }
        (Value::Array(items), Value::Array(others)) => {
            items.len() == others.len()
                && (0..items.len()).all(|at| is_kept(&items[at], &unknown[at], &others[at]))
        }
        // It keeps what may be a number or a name as text.
        (Value::String(text), Value::Number(number)) => *text == number.to_string(),
        _ => planned == stored,
    }
}

/// All the values that a Secret holds are, marked or not.
pub(super) fn secrets(step: &Step, side: Side) -> Vec<Value> {
    let (attributes, marks) = step.change.on(side);
    let roots = [attributes, &attributes[MANIFEST], &attributes[RESULT]];
    let roots = roots.into_iter().filter(|_| step.is_kind("Secret"));
    let data =
        roots.flat_map(|root| ["data", "binary_data", "stringData"].map(|at| root[at].clone()));
    [marked(attributes, marks), leaves(data.collect())].concat()
}
