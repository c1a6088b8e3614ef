//! How two schemas of one kind differ for the objects that are written by them.

use preapply_core::unstable::{FieldPath, Segment, fields, items, text};
use serde_json::Value;

/// The server keeps these whatever the schema says.
pub(crate) const IMPLIED: [&str; 3] = ["apiVersion", "kind", "metadata"];

/// The outermost fields of the schema `of` that the server would drop under the schema `under`.
pub fn dropped_fields(of: &Value, under: &Value) -> Vec<FieldPath> {
    let mut found = Vec::new();
    visit_shared(&FieldPath::default(), of, under, &mut |path, of, under| {
        let keeps_any = under["x-kubernetes-preserve-unknown-fields"] == true
            || !under["additionalProperties"].is_null();
        let is_resource =
            path.segments().is_empty() || of["x-kubernetes-embedded-resource"] == true;
        let is_dropped = |name: &&String| {
            let is_kept = keeps_any || (is_resource && IMPLIED.contains(&name.as_str()));
            under["properties"][name].is_null() && !is_kept
        };
        let names = fields(&of["properties"]).map(|(name, _)| name).filter(is_dropped);
        found.extend(names.map(|name| path.then(Segment::Key(name.clone()))));
    });
    found
}

/// The fields that an object may leave out under the schema `old`, and must have under `new`.
pub fn newly_required_fields(old: &Value, new: &Value) -> Vec<FieldPath> {
    let mut found = Vec::new();
    visit_shared(&FieldPath::default(), old, new, &mut |path, old, new| {
        let is_due = |schema: &Value, name: &str| {
            items(&schema["required"]).any(|it| it == name)
                && schema["properties"][name]["default"].is_null()
        };
        let names = items(&new["required"]).filter_map(text);
        let names = names.filter(|name| is_due(new, name) && !is_due(old, name));
        found.extend(names.map(|name| path.then(Segment::Key(name.into()))));
    });
    found
}

/// Calls `visit` for each place that both schemas describe. A list or a map adds nothing to a path.
fn visit_shared(
    path: &FieldPath,
    a: &Value,
    b: &Value,
    visit: &mut dyn FnMut(&FieldPath, &Value, &Value),
) {
    if !a.is_object() || !b.is_object() || a == b {
        return;
    }
    visit(path, a, b);
    for (name, inner) in fields(&a["properties"]) {
        visit_shared(&path.then(Segment::Key(name.clone())), inner, &b["properties"][name], visit);
    }
    for key in ["items", "additionalProperties"] {
        visit_shared(path, &a[key], &b[key], visit);
    }
}
