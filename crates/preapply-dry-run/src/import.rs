//! Has the provider make the state entries that `terraform import` would write.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use futures::{StreamExt, TryStreamExt};
use preapply_core::ObjectId;
use preapply_core::unstable::NewEntry;
use preapply_gate::unstable::Upstream;
use preapply_plugin::unstable::Error;
use serde_json::{Value, json};

use super::AT_ONCE;
use super::launch::Launch;
use super::pool::Pool;
use super::provider_process::ProviderProcess;

/// An import that the provider could not make.
#[derive(Debug, thiserror::Error)]
#[error("the provider could not import {object}: {cause}")]
pub struct ImportError {
    object: Box<ObjectId>,
    cause: Error,
}

/// One state entry for each of the `wanted` objects and their import ids, in their order.
pub async fn import_all(
    launch: &Launch,
    upstream: Upstream,
    wanted: &[(&NewEntry, &str)],
) -> Result<Vec<Value>, ImportError> {
    let pool = &Pool::new(launch, &Arc::new(upstream));
    let imports = (0..wanted.len()).map(|at| async move {
        let (NewEntry { address, object, .. }, id) = wanted[at];
        let entry =
            pool.next().run(|at| async move { import(&at, address.resource_type(), id).await });
        entry.await.map_err(|cause| ImportError { object: object.clone().into(), cause })
    });
    futures::stream::iter(imports).buffered(AT_ONCE).try_collect().await
}

async fn import(
    ProviderProcess { provider, gate, .. }: &ProviderProcess,
    type_name: &str,
    id: &str,
) -> Result<Value, Error> {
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
