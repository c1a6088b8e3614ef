//! A new manifest as its author wrote it, for asking the server without the provider.

use serde_json::Value;

use super::Write;
use super::writes::{MANIFEST, MANIFEST_RESULT};
use crate::model::{Action, is_marked};
use crate::providers::{child, text};

impl Write {
    /// The field manager and the body, if the manifest is new and wholly known.
    pub fn as_written(&self, namespace: Option<&str>) -> Option<(&str, Value)> {
        let manager = text(child(&self.step.after["field_manager"], "name")).unwrap_or("Terraform");
        // The provider leaves out some of what `computed_fields` names.
        let is_plain = self.step.action == Action::Create
            && self.step.after["computed_fields"].is_null()
            && !is_marked(&self.unknown());
        is_plain.then(|| (manager, self.attributes(namespace)[MANIFEST].take()))
    }

    /// Whether `stored` has all that the plan knows of the object, and nothing that it rules out.
    pub fn is_kept_in(&self, stored: &Value) -> bool {
        let (planned, mut stored) = (&self.step.after[MANIFEST_RESULT], stored.clone());
        let Some(fields) = stored.as_object_mut() else { return false };
        fields.remove("status");
        if let Some(namespace) = stored.pointer_mut("/metadata/namespace") {
            namespace.clone_from(&planned["metadata"]["namespace"]);
        }
        is_kept(planned, &self.step.unknown[MANIFEST_RESULT], &stored)
    }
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
