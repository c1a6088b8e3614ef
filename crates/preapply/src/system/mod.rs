//! The engine's ports, answered by real programs and real clusters.

mod clusters;
mod contexts;
mod errored;
mod link;
mod not_ready;
mod root_module;

pub(crate) use clusters::Connections;
pub(crate) use contexts::{Contexts, ambient_settings};
pub(crate) use not_ready::not_ready;
pub(crate) use root_module::RootModule;
