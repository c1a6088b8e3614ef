//! CustomResourceDefinitions as data, for [preapply]: what the API server would make of an object
//! once its CRD is installed, and how two CRDs differ. It does no I/O.
//!
//! This crate has no public API. Depend on `preapply`.
//!
//! [preapply]: ../preapply/index.html

mod comparison;
mod decoding;
mod definition;
mod fault;
mod json_schema;
#[cfg(test)]
mod tests;
mod validation;

/// What preapply's own crates share. Not public API: it may change in any release.
#[doc(hidden)]
pub mod unstable {
    pub use crate::comparison::{dropped_fields, newly_required_fields};
    pub use crate::definition::Definition;
    pub use crate::fault::Fault;
    pub use crate::validation::{Request, Schema, Validated};
}
