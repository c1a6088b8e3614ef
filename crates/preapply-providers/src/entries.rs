//! Reads the state entries of any provider.

use preapply_core::Address;
use preapply_core::unstable::{ProviderRef, Stored, Taint, Versions};
use serde_json::Value;

use crate::provider::Provider;
use crate::registry::provider_of;
use crate::types::RawEntry;
use preapply_core::unstable::items;

/// The connection that the resource at `address` gets from a provider `block`.
pub fn connection_of(address: &Address, block: ProviderRef, versions: &Versions) -> ProviderRef {
    let (resource_type, version) = (address.resource_type(), versions.get(&block.name));
    let is_second = provider_of(resource_type)
        .is_some_and(|it| it.has_second_connection(resource_type, version));
    ProviderRef { is_second, ..block }
}

/// What the rules use of the entry `json`, if the resource at `address` is a known provider's.
pub fn read_entry(
    address: Address,
    block: ProviderRef,
    json: &str,
) -> serde_json::Result<Option<Stored>> {
    let Some(provider) = provider_of(address.resource_type()).filter(|_| !address.is_data()) else {
        return Ok(None);
    };
    let entry: RawEntry<'_> = serde_json::from_str(json)?;
    let mut stored = Stored::new(address, ProviderRef { name: provider.name(), ..block });
    stored.deposed.clone_from(&entry.deposed);
    stored.schema_version = entry.schema_version;
    stored.taint = (entry.status.as_deref() == Some("tainted")).then_some(Taint::Deliberate);
    stored.has_identity = entry.identity.is_some();
    stored.has_null_identity =
        entry.identity.as_ref().is_some_and(|it| it.values().all(Value::is_null));
    stored.has_sensitive_name =
        items(&entry.sensitive_attributes).any(|path| covers_name(provider, path));
    stored.dependencies = entry.dependencies.map(|json| json.get().into()).unwrap_or_default();
    provider.read_entry(stored, &entry).map(Some)
}

/// Whether one of an entry's `sensitive_attributes` is its name, its namespace or a block around them.
fn covers_name(provider: &dyn Provider, path: &Value) -> bool {
    let steps = path.as_array().into_iter().flatten().map(|step| &step["value"]);
    let names: Vec<&str> =
        steps.filter_map(|step| step.as_str().or(step["value"].as_str())).collect();
    !names.is_empty() && provider.name_paths().iter().any(|path| path.starts_with(&names))
}
