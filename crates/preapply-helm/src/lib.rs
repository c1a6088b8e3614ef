//! Helm's records, manifests and marks as data, for [preapply]. It does no I/O, and knows nothing
//! of Terraform.
//!
//! This crate has no public API. Depend on `preapply`.
//!
//! [preapply]: ../preapply/index.html

mod anchors;
mod document;
mod manifest;
mod marks;
mod options;
mod record;
mod revision;
mod source;
mod values;

/// What preapply's own crates share. Not public API: it may change in any release.
#[doc(hidden)]
pub mod unstable {
    pub use crate::anchors::anchored_paths;
    pub use crate::document::{as_stored, documents};
    pub use crate::manifest::{Listed, Manifest};
    pub use crate::marks::{
        flux_namespace, has_keep_policy, is_hook, marked_release, ownership_marks, recorded_release,
    };
    pub use crate::options::ReleaseOptions;
    pub use crate::record::{mark_failed, read_payload, read_revision};
    pub use crate::revision::{Driver, History, Revision, StoredHook};
    pub use crate::source::{ChartFiles, chart_words};
    pub use crate::values::ReleaseValues;
}
