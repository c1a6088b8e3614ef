//! Which fields of a live object a patch changes, where the server has not said.

use preapply_core::ObjectId;
use preapply_core::unstable::{
    FieldPath, Segment, Writer, differences, has_arrived, is_built_in, is_empty, written_by_others,
};
use serde_json::Value;

/// Maps whose keys the server neither fills in nor drops, so that a missing one was removed.
const PLAIN_MAPS: [&[&str]; 3] = [&["data"], &["metadata", "annotations"], &["metadata", "labels"]];

/// What the patch from one manifest to the next does to `live`. It needs no right to write.
pub(super) fn patched_fields(
    before: &Value,
    after: &Value,
    live: &Value,
    is_three_way: bool,
) -> Vec<FieldPath> {
    let mut fields = differences(before, after);
    fields.retain(|path| match path.get(after) {
        Value::Null => !is_empty(path.get(live)),
        Value::Array(_) if path.get(before).is_array() && !has_arrived(path, before, after) => {
            path.get(after) != path.get(live)
        }
        // Only the server knows whether it keeps a `false` or a `0`, and `runAsUser: 0` matters.
        new @ (Value::Bool(_) | Value::Number(_)) if path.get(live).is_null() => {
            !before.is_null() || !is_empty(new)
        }
        _ => !has_arrived(path, after, live),
    });
    if is_three_way {
        for path in departures(after, live, |_| true) {
            fields.extend(fields.iter().all(|it| !it.overlaps(&path)).then_some(path));
        }
    }
    fields.retain(|path| !path.is_under(&["metadata", "namespace"]));
    fields
}

/// Of any other kind, Helm compares only the two manifests, and so leaves a change by hand.
pub fn is_patched_three_way(object: &ObjectId) -> bool {
    is_built_in(&object.api_version) && object.kind != "APIService"
}

/// The fields to which `wanted` gives a value, and that a writer who `counts` has changed in
/// `live`. Going by the writer keeps the server's own rewriting out.
pub fn departures(wanted: &Value, live: &Value, counts: impl Fn(Writer) -> bool) -> Vec<FieldPath> {
    let written =
        written_by_others(live).into_iter().filter(|it| counts(it.writer)).map(|it| it.path);
    let removed = PLAIN_MAPS.into_iter().map(FieldPath::of).flat_map(|map| {
        let keys = map.get(wanted).as_object().into_iter().flat_map(|it| it.keys());
        keys.map(move |key| map.then(Segment::Key(key.clone())))
    });
    let removed = removed.filter(|path| path.get(live).is_null());
    let mut paths: Vec<FieldPath> =
        written.chain(removed).filter(|path| !has_arrived(path, wanted, live)).collect();
    paths.sort_by_cached_key(ToString::to_string);
    paths.dedup();
    paths
}
