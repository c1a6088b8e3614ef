//! The vocabulary of preapply: Terraform addresses, Kubernetes objects,
//! rules and findings. It does no I/O, and knows no provider.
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
mod change;
mod chart;
mod compare;
mod config;
mod connection;
mod environment;
mod field_path;
mod finding;
mod goal;
mod health;
mod inventory;
mod json;
mod kinds;
mod live;
mod made_up;
mod managers;
mod moves;
mod object;
mod objects;
mod openshift;
mod order;
mod plan;
mod policy;
mod quantity;

mod repair;
mod reply;
mod rule;
mod sensitive;
mod settings;
mod step;
mod stored;
mod text;
mod token;
mod trial;

pub use address::{Address, AddressError, Key};
pub use change::{Change, ChangeAction, Highlight, Topic};
pub use finding::{Finding, Location, Status};
pub use object::ObjectId;
pub use rule::{Rule, UnknownRule};
pub use trial::Unchecked;

/// What preapply's own crates share. Not public API: it may change in any release.
#[doc(hidden)]
pub mod unstable {
    pub use crate::address::{ModulePath, Pattern, ProviderName, ProviderRef, Target, Versions};
    pub use crate::chart::{ChartTrial, ChartWrite, Hook, Rendered, Rendering, Variant};
    pub use crate::compare::{LAST_APPLIED, differences, has_arrived, is_empty};
    pub use crate::config::{Automount, Config, Insertion, ResourceConfig};
    pub use crate::connection::{Denied, Ignored, Unknown};
    pub use crate::environment::Environment;
    pub use crate::field_path::{FieldPath, Segment};
    pub use crate::goal::Goal;
    pub use crate::inventory::{Inventory, Scope, Selection, Served};
    pub use crate::json::{fields, items, leaves, text};
    pub use crate::kinds::{BuiltIn, WORKLOADS, is_built_in, plural, removed_in};
    pub use crate::live::{Live, TOKEN_ACCOUNT_NAME, TOKEN_ACCOUNT_UID, TOKEN_TYPE};
    pub use crate::made_up::{MADE_UP, UNKNOWN, in_common};
    pub use crate::managers::{Managed, Writer, written_by_others};
    pub use crate::moves::{Moved, Moves};
    pub use crate::objects::Objects;
    pub use crate::openshift::OpenShift;
    pub use crate::order::{Graph, Order};
    pub use crate::plan::{
        Action, Invocation, Plan, ResourceChange, Side, errors_in, is_marked, marked,
    };
    pub use crate::policy::{Policy, RuleScope, RuleScopeError};
    pub use crate::quantity::Quantity;

    pub use crate::repair::{
        ClusterWrite, Field, NewEntry, Origin, Proposal, Repair, Stage, StateEdit, Token, Waiting,
    };
    pub use crate::reply::{Operation, Reply};
    pub use crate::rule::KnownRule;
    pub use crate::sensitive::{HIDDEN, SensitiveNames, make_up, words};
    pub use crate::settings::{Settings, is_true};
    pub use crate::step::{OnExisting, Step, Subject, Verb};
    pub use crate::stored::{Stored, StoredState, Taint};
    pub use crate::text::{
        hcl_string, is_unprintable, listing, mentions, pattern, shell_word, short_listing,
    };
    pub use crate::token::{token_name, token_secret};
    pub use crate::trial::{Coverage, Rewrite, Trial, Tried};
}
