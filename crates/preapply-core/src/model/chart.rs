//! What a dry run of a release showed. A chart is many writes, where other resources are one.

use super::{Live, ObjectId, Reply};

/// All that Helm sent for one release, and what stopped it.
#[derive(Clone, Default)]
pub struct ChartTrial {
    /// Its writes, in their order.
    pub writes: Vec<ChartWrite>,
    /// The live objects that it needs, and that are not marked as its own.
    pub strangers: Vec<(ObjectId, Live)>,
    /// Helm's error in the shape of a reply, if it gave up before it wrote the release's record.
    pub failure: Option<Reply>,
    /// Whether a hook, which no dry run runs, may change the cluster before the writes.
    pub may_prepare: bool,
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
