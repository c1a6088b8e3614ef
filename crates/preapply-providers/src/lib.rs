//! What [preapply] knows of each Terraform provider, behind one trait. It does no I/O.
//!
//! To add a provider, implement `Provider` in a module of its own, and list it in `registry.rs`.
//!
//! This crate has no public API. Depend on `preapply`.
//!
//! [preapply]: ../preapply/index.html

mod arguments;
mod attributes;
mod block;
mod entries;
mod faults;
mod foreign;
mod helm;
mod kubectl;
mod kubernetes;
mod parts;
mod provider;
mod registry;

mod sensitive;
mod steps;
#[cfg(test)]
mod tests;
mod types;
mod waits;

/// What preapply's own crates share. Not public API: it may change in any release.
#[doc(hidden)]
pub mod unstable {
    pub use crate::arguments::Arguments;
    pub use crate::entries::{connection_of, read_entry};
    pub use crate::faults::{FAULTS, Fault, Resource, Sign};
    pub use crate::foreign::{may_do_anything, writes_files};
    pub use crate::parts::Releases;
    pub use crate::provider::Provider;
    pub use crate::registry::{
        PROVIDERS, comparison, newer_providers, provider_for, provider_named, provider_of,
        subject_of_type,
    };
    pub use crate::sensitive::sensitive_names;
    pub use crate::steps::{made_up_steps, objects_of};
    pub use crate::types::{
        AccountSite, Adoption, BlockArguments, Caveat, Comparison, Context, Conversion,
        EntryContent, Found, Guide, Method, ProbeRequest, Progress, field,
    };
    pub use crate::waits::{Flaw, Wait};

    /// For the rules about this provider's own faults.
    pub mod helm {
        pub use crate::helm::{HELM, changes_only_status, meaningless_edit};
    }

    /// For the rules about this provider's own faults.
    pub mod kubernetes {
        pub use crate::kubernetes::{
            AUTOMOUNT, KUBERNETES, ResourceType, listed_names, planned_metadata,
        };
    }
}
