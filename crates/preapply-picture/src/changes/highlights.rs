//! What a reviewer would ask about one write of a release.

use preapply_core::unstable::{FieldPath, Segment, listing, short_listing};
use preapply_core::{Highlight, Topic};
use preapply_crds::unstable::{Definition, dropped_fields, newly_required_fields};

use super::versions::Versions;
use super::{images, rights, traffic};

/// How many fields of a CRD are named.
const NAMED: usize = 5;
/// Paths are cut shorter until there are no more than this.
const MOST_PATHS: usize = 5;
const POD: [&str; 3] = ["spec", "template", "spec"];

pub(super) fn highlights(object: &Versions<'_>) -> Vec<Highlight> {
    let topics = [images::highlights, rights::highlights, traffic::highlights, of_definition];
    topics.iter().flat_map(|topic| topic(object)).collect()
}

/// The changed fields that `highlights` leave untold, without version labels.
pub(super) fn other_fields(object: &Versions<'_>, highlights: &[Highlight]) -> Vec<FieldPath> {
    let has = |topic| highlights.iter().any(|it| it.topic == topic);
    let is_told = |path: &&FieldPath| match path.segments() {
        _ if path.is_under(&["spec", "versions"]) => object.is("CustomResourceDefinition"),
        [.., Segment::Key(map), Segment::Key(key)] if map == "labels" => is_version_label(key),
        // Not those of a pod template, which restart its pods.
        [_, Segment::Key(map), Segment::Key(key)] if map == "annotations" => is_version_label(key),
        [.., Segment::Key(key)] if key == "image" => has(Topic::Image),
        _ => path.is_under(&["rules"]) && has(Topic::Rights),
    };
    let within_pod = |path: &FieldPath| {
        let is_within = path.is_under(&POD) && path.segments().len() > POD.len();
        path.part(if is_within { POD.len() } else { 0 }, usize::MAX)
    };
    let mut paths =
        Vec::from_iter(object.write.fields.iter().filter(|it| !is_told(it)).map(within_pod));
    let longest = paths.iter().map(|it| it.segments().len()).max().unwrap_or_default();
    // A container and its name take two segments.
    for length in (3..longest).rev() {
        if paths.len() > MOST_PATHS {
            paths.iter_mut().for_each(|it| *it = it.part(0, length));
            paths.dedup();
        }
    }
    paths
}

fn is_version_label(key: &str) -> bool {
    matches!(key.rsplit(['/', '-', '.']).next(), Some("chart" | "version"))
}

fn of_definition(object: &Versions<'_>) -> Vec<Highlight> {
    if !object.is("CustomResourceDefinition") || object.old.is_null() {
        return Vec::new();
    }
    let (old, new) = (Definition(object.old), Definition(object.new));
    let only = |a: Definition<'_>, b: Definition<'_>| {
        listing(a.served().filter(|it| b.served().all(|other| other != *it)).map(object.show))
    };
    let stored = new.stored().filter(|it| Some(*it) != old.stored()).map(object.show);
    let fields = |compare: fn(_, _) -> Vec<FieldPath>| {
        let schemas = new.served().filter_map(|it| old.schema(it).zip(new.schema(it)));
        let paths = schemas.flat_map(|(old, new)| compare(old, new));
        // Only a controller writes the status.
        let paths = paths.filter(|it| !it.is_under(&["status"]));
        let mut shown = Vec::from_iter(paths.map(|it| object.path(&it)));
        shown.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
        shown.dedup();
        short_listing(shown, NAMED)
    };
    let phrases = [
        ("stops serving", only(old, new)),
        ("serves", only(new, old)),
        ("stores", stored.unwrap_or_default()),
        ("drops", fields(dropped_fields)),
        ("requires", fields(newly_required_fields)),
    ];
    let said = phrases.into_iter().filter(|(_, what)| !what.is_empty());
    said.map(|(verb, what)| Highlight::new(Topic::Definition, format!("{verb} {what}"))).collect()
}
