//! What a dry run of a release showed. A chart is many writes, where other resources are one.

use std::collections::BTreeSet;

use crate::ObjectId;
use crate::live::Live;
use crate::trial::Reply;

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
    /// The objects of the new manifest, if Helm got as far as its record.
    pub rendering: Option<BTreeSet<ObjectId>>,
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
