//! Questions that several rules ask. Nothing here proposes anything.

pub(crate) mod accounts;
mod connections;
pub(crate) mod failures;
pub(crate) mod forecast;
pub(crate) mod home;
pub(crate) mod owner;
pub(crate) mod succession;
pub(crate) mod tokens;

pub use connections::cluster_makers;
