//! Builders of the findings and repairs that several rules propose.

pub(crate) mod adoption;
pub(crate) mod ahead;
pub(crate) mod default_account;
mod diagnosis;
pub mod entry;
pub(crate) mod hand_over;
pub(crate) mod holding;
mod refusal;
pub(crate) mod release;
pub(crate) mod shift;
pub(crate) mod stage;

pub use adoption::name_overwrites;
pub(crate) use diagnosis::{Diagnosis, Examined};
