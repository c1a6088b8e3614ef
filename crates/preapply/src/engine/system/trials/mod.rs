//! The user's provider and a gate, put together: for dry runs, and for imports.

mod chart;
mod helm_script;
mod import;
mod kubectl;
mod manifest;
mod pool;
mod run;
mod server;
mod station;
mod typed;

use serde_json::Value;

pub(super) use chart::try_releases;
pub(super) use import::import_all;
pub(super) use run::try_all;
pub(super) use server::Server;
pub(super) use station::Launch;

/// How many writes or imports are under way at a time.
const AT_ONCE: usize = 16;

/// The strings, numbers and booleans within `document`.
pub(super) fn leaves(document: Value) -> Vec<Value> {
    match document {
        Value::Array(items) => items.into_iter().flat_map(leaves).collect(),
        Value::Object(fields) => fields.into_values().flat_map(leaves).collect(),
        leaf => vec![leaf],
    }
}
