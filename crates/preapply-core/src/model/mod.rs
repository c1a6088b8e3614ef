//! What the rules read (plan, state, configuration, cluster, policy) and what they propose.

mod config;
mod live;
mod plan;
mod policy;
mod repair;
mod snapshot;
mod stored;

pub use config::{Automount, Config, Insertion, Moved, ResourceConfig};
pub use live::{Live, TOKEN_ACCOUNT_NAME, TOKEN_ACCOUNT_UID, TOKEN_TYPE};
pub use plan::{Action, Change, Plan, Step};
pub use policy::Policy;
pub use repair::{Field, NewEntry, Origin, Proposal, Repair, Token};
pub use snapshot::{Cluster, Denied, Ignored, Query, Snapshot, Unknown};
pub(crate) use snapshot::{Optional, Unread};
pub use stored::{Stored, StoredState};
