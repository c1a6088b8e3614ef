//! Which fields of a live object a write changes.

use preapply_core::ObjectId;
use preapply_core::unstable::{
    FieldPath, Segment, Step, Trial, Writer, differences, has_arrived, is_built_in, is_empty,
    written_by_others,
};
use serde_json::Value;

use super::World;
use super::releases::options;
use crate::snapshot::Unread;

/// Maps whose keys the server neither fills in nor drops, so that a missing one was removed.
const PLAIN_MAPS: [&[&str]; 3] = [&["data"], &["metadata", "annotations"], &["metadata", "labels"]];

/// One object, before and after a write.
pub(crate) struct Update<'a> {
    pub(crate) live: &'a Value,
    /// What the chart renders, or else what the server would store.
    pub(crate) after: &'a Value,
    pub(crate) fields: Vec<FieldPath>,
}

impl<'a> World<'a> {
    /// What a resource's own update does, by the server's answer to it.
    pub(crate) fn update(&self, step: &Step) -> Result<Option<Update<'a>>, Unread> {
        let reply = self
            .trials
            .get(&step.address)
            .filter(|it| it.stand_in.is_none())
            .and_then(Trial::accepted);
        let Some((reply, object)) = reply.zip(step.object.as_ref()) else { return Ok(None) };
        let live = self.live_content(&step.provider, object)?.filter(|it| !it.is_null());
        Ok(live.map(|live| Update {
            live,
            after: &reply.body,
            fields: differences(live, &reply.body),
        }))
    }

    /// What Helm's patch does to the object of `part`. It is worked out from the two manifests and
    /// the live object, so it needs no right to write. `live` is null if the object is absent.
    pub(crate) fn upgrade(
        &self,
        release: &Step,
        part: &Step,
    ) -> Result<Option<Update<'a>>, Unread> {
        let (Some(object), Some(after)) = (&part.object, self.rendered(part)) else {
            return Ok(None);
        };
        let manifest = self
            .latest(release)?
            .map(|latest| latest.deployed.as_ref().unwrap_or(&latest.manifest));
        let stored = manifest.and_then(|it| it.contents()?.get(object));
        let live = self.live_content(&part.provider, object)?.or(stored).unwrap_or(&Value::Null);
        let is_three_way = is_patched_three_way(object) || options(release).forces_update;
        // Helm starts from the new manifest where it takes an object over.
        let before = stored.unwrap_or(if is_three_way { &Value::Null } else { after });

        let mut fields = differences(before, after);
        fields.retain(|path| match path.get(after) {
            Value::Null => !is_empty(path.get(live)),
            Value::Array(_) if path.get(before).is_array() && !has_arrived(path, before, after) => {
                path.get(after) != path.get(live)
            }
            _ => !has_arrived(path, after, live),
        });
        if is_three_way {
            for path in departures(after, live, |_| true) {
                fields.extend(fields.iter().all(|it| !it.overlaps(&path)).then_some(path));
            }
        }
        // The server may fill in the very value that the chart no longer gives.
        let chart = self.trials.get(&part.address).and_then(|it| it.chart.as_ref());
        if let Some(sent) =
            chart.and_then(|it| it.write_to(object)).filter(|it| it.reply.code == 200)
        {
            fields.retain(|path| path.get(&sent.reply.body) != path.get(live));
        }
        fields.retain(|path| !path.is_under(&["metadata", "namespace"]));
        Ok(Some(Update { live, after, fields }))
    }
}

/// Of any other kind, Helm compares only the two manifests, and so leaves a change by hand.
pub(crate) fn is_patched_three_way(object: &ObjectId) -> bool {
    is_built_in(&object.api_version) && object.kind != "APIService"
}

/// The fields to which `wanted` gives a value, and that a writer who `counts` has changed in
/// `live`. Going by the writer keeps the server's own rewriting out.
pub(crate) fn departures(
    wanted: &Value,
    live: &Value,
    counts: impl Fn(Writer) -> bool,
) -> Vec<FieldPath> {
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
