//! What the server has added to a typed resource's object, and the next plan would take out again.

use preapply_core::unstable::{
    FieldPath, Ignored, Segment, Step, fields, hcl_string, is_marked, items, text,
};
use serde_json::Value;

use super::visibility::is_internal;
use crate::types::Context;

/// Each such field of `stored`, with its name in `ignore_changes`.
pub(super) fn unplanned(
    step: &Step,
    stored: &Value,
    ignored: &Ignored,
    context: Context<'_>,
) -> Vec<(FieldPath, String)> {
    let mut place =
        Place { keys: Vec::new(), planned: &step.change.after, unknown: &step.change.unknown };
    let mut found = place.keys_in(stored, ignored, context);
    // Kubernetes itself labels the template of a Job.
    if ["DaemonSet", "Deployment", "StatefulSet"].iter().any(|it| step.is_kind(it)) {
        place = place.within("spec").within("template");
        found.extend(place.keys_in(stored, ignored, context));
    } else if !step.is_kind("Pod") {
        place.planned = &Value::Null;
    }
    let pod = place.within("spec");
    for (list, block) in [("containers", "container"), ("initContainers", "init_container")] {
        let (path, planned) = (pod.path(&[list]), &pod.planned[block]);
        let is_known = pod.planned.is_object()
            && pod.unknown[block] != true
            && items(planned).all(|it| it["name"].is_string());
        let added = items(path.get(stored))
            .filter(|it| items(planned).all(|own| own["name"] != it["name"]));
        for name in added.filter_map(|it| text(&it["name"])).filter(|_| is_known) {
            let item = Segment::Item([("name".into(), name.into())].into_iter().collect());
            found.push((path.then(item), pod.attribute(block)));
        }
    }
    found.retain(|(_, attribute)| !is_ignored(step, attribute, context));
    found
}

/// A block of the resource, which has the same name in the object.
struct Place<'a> {
    keys: Vec<&'static str>,
    planned: &'a Value,
    unknown: &'a Value,
}

impl Place<'_> {
    fn within(&self, key: &'static str) -> Self {
        let keys = self.keys.iter().copied().chain([key]).collect();
        Self { keys, planned: &self.planned[key][0], unknown: &self.unknown[key][0] }
    }

    fn path(&self, rest: &[&str]) -> FieldPath {
        FieldPath::of(&[&self.keys[..], rest].concat())
    }

    fn attribute(&self, name: &str) -> String {
        self.keys.iter().map(|key| format!("{key}[0].")).collect::<String>() + name
    }

    /// The labels and annotations.
    fn keys_in(
        &self,
        stored: &Value,
        ignored: &Ignored,
        context: Context<'_>,
    ) -> Vec<(FieldPath, String)> {
        let (metadata, mut found) = (self.within("metadata"), Vec::new());
        for (map, patterns) in [("annotations", &ignored.annotations), ("labels", &ignored.labels)]
        {
            let is_known = metadata.planned.is_object() && !is_marked(&metadata.unknown[map]);
            let added =
                fields(metadata.path(&[map]).get(stored)).map(|(key, _)| key).filter(|key| {
                    is_known
                        && metadata.planned[map][key].is_null()
                        && !is_internal(context, key)
                        && !patterns.iter().any(|it| it.is_match(key))
                });
            found.extend(added.map(|key| {
                (
                    metadata.path(&[map, key]),
                    metadata.attribute(&format!("{map}[{}]", hcl_string(key))),
                )
            }));
        }
        found
    }
}

fn is_ignored(step: &Step, attribute: &str, context: Context<'_>) -> bool {
    let (names, key) = attribute.split_once("[\"").unwrap_or((attribute, ""));
    let key = key.strip_suffix("\"]");
    context.config.ignores(&step.address, &Vec::from_iter(names.split("[0].").chain(key)))
}
