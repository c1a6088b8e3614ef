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

mod address;
mod finding;
mod kinds;
mod model;
mod object;
mod rule;
mod rules;
mod text;

pub use address::{Address, AddressError, Key};
pub use finding::{Finding, Location, Status};
pub use kinds::ResourceType;
pub use object::ObjectId;
pub use rule::{Rule, UnknownRule};

/// What preapply's own crates share. Not public API: it may change in any release.
#[doc(hidden)]
pub mod unstable {
    pub use crate::address::{ModulePath, Pattern, ProviderRef, Target};
    pub use crate::kinds::{Role, plural};
    pub use crate::model::*;
    pub use crate::rules::{Undecided, World, decide, entry, expect};
    pub use crate::text::{hcl_string, mentions, shell_word};
}
