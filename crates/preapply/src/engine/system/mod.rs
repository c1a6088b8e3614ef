//! The engine's ports, answered by real programs and real clusters.

mod clusters;
mod contexts;
mod errored;
mod link;
mod not_ready;
mod root_module;
mod trials;

pub(crate) use clusters::Connections;
pub(crate) use contexts::Contexts;
pub(crate) use not_ready::not_ready;
pub(crate) use root_module::RootModule;
