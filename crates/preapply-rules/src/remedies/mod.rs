//! Builders of the findings and repairs that several rules propose.

pub(crate) mod adoption;
pub(crate) mod advice;
pub(crate) mod ahead;
pub(crate) mod default_account;
mod diagnosis;
pub(crate) mod entry;
pub(crate) mod hand_over;
pub(crate) mod newer_provider;
mod obstacle;
pub(crate) mod provider_faults;
mod refusal;
mod rehearsed;
pub(crate) mod release;
pub(crate) mod shift;
pub(crate) mod stage;

pub(crate) use diagnosis::{Diagnose, Diagnosis, Examined};
pub(crate) use obstacle::Foreseen;
pub use rehearsed::add_rehearsed_effects;
pub(crate) use rehearsed::{other_version, resent_step};
