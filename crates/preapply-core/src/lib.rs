//! The vocabulary of preapply: Terraform addresses, Kubernetes objects,
//! rules and findings. It does no I/O.
//!
//! ```
//! use preapply_core::{Address, Key};
//!
//! let address: Address = r#"module.apps.kubernetes_service_account.ci["build"]"#.parse()?;
//! assert_eq!(address.resource_type(), "kubernetes_service_account");
//! assert_eq!(address.key(), Some(&Key::Name("build".into())));
//! # Ok::<(), preapply_core::AddressError>(())
//! ```

// Each of these uses only those before it in this order: model, providers, facts, remedies,
// rules, judge. `tests/layers.rs` holds them to it.
mod facts;
mod judge;
mod model;
mod providers;
mod remedies;
mod rules;
#[cfg(test)]
mod tests;

pub use model::{
    Address, AddressError, Finding, Key, Location, ObjectId, Rule, Status, Unchecked, UnknownRule,
};
pub use providers::ResourceType;

/// What preapply's own crates share. Not public API: it may change in any release.
#[doc(hidden)]
pub mod unstable {
    pub use crate::facts::World;
    pub use crate::judge::{Case, Edited, Objection, Ruling, judge, judge_stage};
    pub use crate::model::{
        Action, Automount, Cluster, Config, Coverage, Denied, Field, Ignored, Insertion, Inventory,
        Invocation, Live, ModulePath, Moved, NewEntry, Operation, Origin, Pattern, Plan, Policy,
        Proposal, Provider, ProviderRef, Query, Repair, Reply, ResourceConfig, Rewrite, Scope,
        SensitiveNames, Served, Snapshot, Stage, Step, Stored, StoredState, TOKEN_TYPE, Target,
        Token, Trial, Tried, Unknown, Versions, hcl_string, listing, mentions, shell_word,
    };
    pub use crate::model::{ChartTrial, ChartWrite, Driver, History, Revision};
    pub use crate::providers::{
        Change, Changes, Claims, MANIFEST_RESULT, Role, Style, Write, plural, provider_arguments,
        provider_of, read_entry, sensitive_names,
    };
    pub use crate::providers::{Holding, ownership_marks, release_with_id};
    pub use crate::remedies::{entry, name_overwrites};
    pub use crate::rules::{Undecided, decide, explained, foretell, unapproved_work};
}
