//! Who last wrote each field of a live object, by its `managedFields`.

use serde_json::Value;

use crate::field_path::{FieldPath, Segment};

/// How the names of the managers begin, in lower case, that apply a configuration.
const APPLIERS: [&str; 7] = [
    "before-first-apply",
    "go-http-client",
    "hashicorp",
    "helm",
    "opentofu",
    "preapply",
    "terraform",
];
/// Likewise for the tools of a person: command lines, consoles and plain HTTP clients.
const HAND_TOOLS: [&str; 12] = [
    "curl",
    "dashboard",
    "freelens",
    "googlecloudconsole",
    "headlamp",
    "k9s",
    "kubectl",
    "lens",
    "mozilla",
    "node-fetch",
    "openapi-generator",
    "python",
];

/// What kind of writer a field manager is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writer {
    /// Terraform, Helm or preapply.
    Applier,
    /// Terraform in a server-side apply, as by a patch resource. Helm takes back what it sets.
    Patch,
    /// Someone at a keyboard.
    Person,
    /// Anything else, so that an unknown writer never counts as an edit by hand.
    Controller,
}

/// One field, and a manager that has it.
pub struct Managed<'a> {
    /// The field.
    pub path: FieldPath,
    /// The manager's name.
    pub manager: &'a str,
    /// What it is.
    pub writer: Writer,
}

impl Writer {
    /// The kind that a `manager` is.
    pub fn of(manager: &str) -> Self {
        let name = manager.to_lowercase();
        let is_among = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
        if is_among(&APPLIERS) {
            Self::Applier
        } else if is_among(&HAND_TOOLS) || name == "oc" {
            Self::Person
        } else {
            Self::Controller
        }
    }
}

/// The fields of `live` that someone else than an applier has written, outside its status.
pub fn written_by_others(live: &Value) -> Vec<Managed<'_>> {
    let mut all = Vec::new();
    for entry in live["metadata"]["managedFields"].as_array().into_iter().flatten() {
        let manager = entry["manager"].as_str().unwrap_or_default();
        let writer = match Writer::of(manager) {
            Writer::Applier if entry["operation"] == "Apply" => Writer::Patch,
            writer => writer,
        };
        let mut paths = Vec::new();
        if writer != Writer::Applier {
            leaves(&FieldPath::default(), &entry["fieldsV1"], &mut paths);
        }
        paths.retain(|path| !path.is_under(&["status"]));
        all.extend(paths.into_iter().map(|path| Managed { path, manager, writer }));
    }
    all
}

fn leaves(path: &FieldPath, set: &Value, found: &mut Vec<FieldPath>) {
    for (key, inner) in set.as_object().into_iter().flatten() {
        let segment = match key.split_once(':') {
            Some(("f", name)) => Some(Segment::Key(name.into())),
            Some(("k", keys)) => serde_json::from_str(keys).ok().map(Segment::Item),
            Some(("v", member)) => serde_json::from_str(member).ok().map(Segment::Member),
            _ => None,
        };
        let Some(path) = segment.map(|segment| path.then(segment)) else { continue };
        if inner.as_object().is_some_and(|fields| fields.is_empty()) {
            found.push(path);
        } else {
            leaves(&path, inner, found);
        }
    }
}
