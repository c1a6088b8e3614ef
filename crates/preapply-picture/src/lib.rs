//! The picture of objects that the rules of [preapply] read: each write of an apply, who holds each
//! object afterwards, the server's verdicts, and what of all that may be shown. It does no I/O.
//! What it needs of a cluster, it returns as a question.
//!
//! This crate has no public API. Depend on `preapply`.
//!
//! [preapply]: ../preapply/index.html

mod cascade;
mod changes;
mod cluster;
mod custody;
mod disclosure;
mod made_up;
mod releases;
mod snapshot;
mod unknown_places;
mod verdict;
mod world;
mod writes;

/// What preapply's own crates share. Not public API: it may change in any release.
#[doc(hidden)]
pub mod unstable {
    pub use crate::cascade::{Cascade, Disk, Gap};
    pub use crate::cluster::kinds::Fate;
    pub use crate::custody::Custody;
    pub use crate::disclosure::Decision;
    pub use crate::disclosure::screen::Screen;
    pub use crate::made_up::what_both_show;
    pub use crate::releases::{Contents, installs_over, options, takes_ownership};
    pub use crate::snapshot::{
        Cluster, Optional, Query, Snapshot, StandIn, Trials, Undecided, Unread, all_at_once, gather,
    };
    pub use crate::verdict::Verdicts;
    pub use crate::verdict::cause::Cause;
    pub use crate::verdict::earlier_changes::{EarlierChange, EarlierChanges};
    pub use crate::verdict::helm_error::HelmError;
    pub use crate::verdict::judged::{Doubt, Judged, Refusal, Verdict};
    pub use crate::world::World;
    pub use crate::writes::Writes;
    pub use crate::writes::fields::{departures, is_patched_three_way};
    pub use crate::writes::write::{Known, Source, Timing, Validation, Write};
}
