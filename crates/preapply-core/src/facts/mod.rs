//! Questions that several rules ask. Nothing here proposes anything.

pub(crate) mod cause;
pub(crate) mod failures;
pub(crate) mod holders;
pub(crate) mod home;
pub(crate) mod inventory;
pub(crate) mod lifts;
pub(crate) mod openshift;
pub(crate) mod overwrites;
pub(crate) mod owner;
mod releases;
mod same_cluster;
pub(crate) mod succession;
pub(crate) mod tokens;
pub(crate) mod verdict;
pub(crate) mod visibility;
mod world;

pub use world::World;
