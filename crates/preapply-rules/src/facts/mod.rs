//! Questions that several rules ask. Nothing here proposes anything.

pub(crate) mod accounts;
pub(crate) mod cause;
mod connections;
mod contents;
pub(crate) mod custody;
pub(crate) mod earlier_changes;
pub(crate) mod failures;
pub(crate) mod forecast;
pub(crate) mod home;
pub(crate) mod inventory;
pub(crate) mod owner;
mod reason;
pub(crate) mod releases;
mod same_cluster;
pub(crate) mod succession;
pub(crate) mod tokens;
pub(crate) mod updates;
pub(crate) mod verdict;
mod world;

pub use connections::cluster_makers;
pub use world::World;
