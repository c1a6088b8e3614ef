//! What a dry run of a release showed. A chart is many writes, where other resources are one.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;
use std::sync::OnceLock;

use serde_json::Value;

use crate::ObjectId;
use crate::compare::differences;
use crate::field_path::FieldPath;
use crate::live::Live;
use crate::plan::Side;
use crate::reply::Reply;
use crate::step::{Step, Verb};

/// All that Helm sent for one release, and what stopped it.
#[derive(Clone, Default)]
pub struct ChartTrial {
    /// Its writes, in their order.
    pub writes: Vec<ChartWrite>,
    /// The live objects that it needs, and that are not marked as its own.
    pub foreign_objects: Vec<(ObjectId, Live)>,
    /// Why Helm gave up, unless a write explains that: its error in the shape of a reply, or the
    /// 403 of a read that it needs.
    pub failure: Option<Reply>,

    /// Whether a hook, which no dry run runs, may change the cluster before the writes.
    pub may_prepare: bool,
    /// What the chart rendered, if Helm got as far as its record.
    pub rendering: Option<Rendering>,
    /// The CRDs that an install sent from `crds/`, those of subcharts included.
    pub definitions: Vec<Value>,
    /// Whether Helm got as far as its record.
    pub has_rendered: bool,
    /// The values of the Secrets that it read before then, as a template's `lookup` does.
    pub looked_up: Vec<Value>,
    /// Where each object is in `writes`, once that has been asked.
    pub positions: OnceLock<HashMap<ObjectId, usize>>,
}

impl ChartTrial {
    /// Its last write to `object`. A manifest gives a namespace to a kind that may have none.
    pub fn write_to(&self, object: &ObjectId) -> Option<&ChartWrite> {
        let index =
            || self.writes.iter().enumerate().map(|(at, it)| (it.object.clone(), at)).collect();
        let positions = self.positions.get_or_init(index);
        self.writes.get(*positions.get(object).or(positions.get(&object.in_namespace(None)))?)
    }

    /// Whether `object` is in its way, and not its own.
    pub fn is_foreign(&self, object: &ObjectId) -> bool {
        self.foreign_objects.iter().any(|(it, _)| it == object || *it == object.in_namespace(None))
    }
}

impl ChartWrite {
    /// The object as the server would store it.
    pub fn stored(&self) -> Option<&Value> {
        Some(self.stand_in.as_ref().unwrap_or(&self.reply))
            .filter(|it| it.is_success())
            .map(|it| &it.body)
    }
}

/// What a chart makes of its values. It has no `Debug`, because it holds Secrets.
#[derive(Clone, Default)]
pub struct Rendering {
    /// The objects of its manifest.
    pub objects: BTreeMap<ObjectId, Value>,
    /// Its hooks.
    pub hooks: Vec<Hook>,
    /// The kinds of which it may have more, depending on a value that is not known yet.
    pub open_kinds: BTreeSet<String>,
    /// The CRDs in its `crds/`, without those of subcharts.
    pub definitions: Vec<Value>,
    /// The chart's name and version.
    pub chart: String,
    /// The subcharts that it declares, and that its values have not turned off.
    pub subcharts: Vec<String>,
    /// A digest of each file that Helm loaded, but for subcharts.
    pub files: BTreeMap<String, u64>,
    /// The values that it was given, as JSON.
    pub values: String,
    /// Those of them that neither its defaults nor its templates mention.
    pub unmentioned: Vec<FieldPath>,
    /// The chart, as JSON.
    pub source: Box<str>,
}

/// A rendering, or Helm's error. That is empty if Helm was not run.
pub type Rendered = Result<Rendering, String>;

/// How a chart is rendered beside its dry run.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Variant {
    /// As it is configured.
    Configured,
    /// Only for the CRDs that an install would send, those of subcharts included.
    Definitions,
    /// With these values, as JSON.
    With(String),
    /// From the chart and the inputs on one `side` of the change, with each secret made up.
    MadeUp {
        /// The side.
        side: Side,
        /// The words of those secrets that stay.
        kept: BTreeSet<String>,
    },
}

/// Values may be secret.
impl fmt::Debug for Variant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Configured { "as configured" } else { "with other values" })
    }
}

/// An object that Helm creates before or after the others.
#[derive(Clone)]
pub struct Hook {
    /// Its name.
    pub object: ObjectId,
    /// Its content.
    pub content: Value,
    /// Such as `pre-upgrade`.
    pub events: Vec<String>,
    /// Whether Helm first deletes what an earlier run has left.
    pub replaces_leftover: bool,
}

impl Hook {
    /// Whether Helm runs it when it installs, upgrades or uninstalls the release of `step`.
    pub fn runs_for(&self, step: &Step) -> bool {
        self.runs_early_for(step) || self.has_event("post", step)
    }

    /// Whether it runs it before all else.
    pub fn runs_early_for(&self, step: &Step) -> bool {
        self.has_event("pre", step)
    }

    fn has_event(&self, when: &str, step: &Step) -> bool {
        let operation = match step.verb {
            Verb::Creates => "install",
            Verb::Deletes => "delete",
            _ => "upgrade",
        };
        self.events.contains(&format!("{when}-{operation}"))
    }
}

impl Rendering {
    /// The fields in which it differs from `other`. The empty path stands for an object that only
    /// one of them has.
    pub fn differences(&self, other: &Self) -> Vec<(ObjectId, FieldPath)> {
        let (ours, theirs) = (self.all(), other.all());
        let lone = theirs.keys().filter(|it| !ours.contains_key(*it));
        let mut found: Vec<_> = lone.map(|&it| (it.clone(), FieldPath::default())).collect();
        for (object, content) in ours {
            let paths = theirs
                .get(object)
                .map_or_else(|| vec![FieldPath::default()], |it| differences(content, it));
            found.extend(paths.into_iter().map(|path| (object.clone(), path)));
        }
        found
    }

    /// Its objects and its hooks.
    pub fn all(&self) -> BTreeMap<&ObjectId, &Value> {
        self.objects
            .iter()
            .chain(self.hooks.iter().map(|hook| (&hook.object, &hook.content)))
            .collect()
    }
}

/// One of a chart's writes.
#[derive(Clone)]
pub struct ChartWrite {
    /// The object. For the release's record, it is the release.
    pub object: ObjectId,
    /// What the server said.
    pub reply: Reply,
    /// What it said in another namespace, if the object's own is absent.
    pub stand_in: Option<Reply>,
}
