//! The user's provider and a gate, put together: for dry runs, and for imports.

mod chart;
mod kubectl;
mod manifest;
mod run;
mod server;
mod stage;
mod station;
mod typed;

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use preapply_gate::unstable::{Answer, Upstream};
use preapply_plugin::unstable::Error;
use serde_json::{Value, json};

pub(super) use chart::try_releases;
pub(super) use run::try_all;
pub(super) use server::Server;
pub(super) use station::Launch;
use station::Station;

/// A provider that stays up from one import to the next: it takes long to learn a cluster's kinds.
pub(super) struct Importer(Station);

impl Importer {
    pub(super) async fn start(launch: &Launch, upstream: Upstream) -> Result<Self, Error> {
        Station::start(launch, Arc::new(upstream), Answer::Reply).await.map(Self)
    }

    /// The state entry that `terraform import` would write.
    pub(super) async fn entry(&self, type_name: &str, id: &str) -> Result<Value, Error> {
        let Station { provider, gate } = &self.0;
        let read = async { provider.read(type_name, provider.import(type_name, id).await?).await };
        let instance = read.await.map_err(|error| match error {
            Error::Refused(words) => Error::Refused(words.replace(gate.url(), "")),
            other => other,
        })?;
        if instance.value.is_null() {
            return Err(Error::Refused("it is gone".into()));
        }
        let mut entry = json!({
            "schema_version": provider.schema(type_name)?.version,
            "attributes": instance.value.to_state()?,
        });
        if !instance.private.is_empty() {
            entry["private"] = BASE64_STANDARD.encode(instance.private).into();
        }
        Ok(entry)
    }
}

/// The strings, numbers and booleans within `document`.
pub(super) fn leaves(document: Value) -> Vec<Value> {
    match document {
        Value::Array(items) => items.into_iter().flat_map(leaves).collect(),
        Value::Object(fields) => fields.into_values().flat_map(leaves).collect(),
        leaf => vec![leaf],
    }
}
