//! What the rules read (plan, state, configuration, cluster, policy) and what they propose. It
//! knows no resource type.

mod address;
mod chart;
mod config;
mod finding;
mod health;
mod inventory;
mod live;
mod object;
mod plan;
mod policy;
mod redaction;
mod release;
mod repair;
mod rule;
mod sensitive;
mod snapshot;
mod stored;
mod text;
mod trial;

pub use address::{
    Address, AddressError, Key, ModulePath, Pattern, Provider, ProviderRef, Target, Versions,
};
pub use chart::{ChartTrial, ChartWrite};
pub use config::{Automount, Config, Insertion, Moved, ResourceConfig};
pub use finding::{Finding, Location, Status};
pub use inventory::{Inventory, Scope, Served};
pub use live::{Live, TOKEN_TYPE};
pub(crate) use live::{TOKEN_ACCOUNT_NAME, TOKEN_ACCOUNT_UID};
pub use object::ObjectId;
pub(crate) use plan::is_marked;
pub use plan::{Action, Invocation, Plan, Step};
pub use policy::Policy;
pub(crate) use redaction::Redaction;
pub use release::{Driver, History, Revision};
pub use repair::{Field, NewEntry, Origin, Proposal, Repair, Stage, Token};
pub use rule::{Rule, UnknownRule};
pub use sensitive::SensitiveNames;
pub use snapshot::{Cluster, Denied, Ignored, Query, Snapshot, Unknown};
pub(crate) use snapshot::{Optional, Unread};
pub use stored::{Stored, StoredState};
pub use text::{hcl_string, listing, mentions, shell_word};
pub use trial::{Coverage, Operation, Reply, Rewrite, Trial, Tried, Unchecked};
