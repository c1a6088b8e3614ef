//! The one list of providers.

use preapply_core::Address;
use preapply_core::unstable::{ProviderRef, Subject, Versions};
use serde_json::Value;

use crate::helm::Helm;
use crate::kubectl::Kubectl;
use crate::kubernetes::Kubernetes;
use crate::provider::Provider;
use crate::types::Comparison;

/// Every provider that preapply knows.
pub const PROVIDERS: &[&dyn Provider] = &[&Kubernetes, &Helm, &Kubectl];

/// The provider that has `resource_type`.
pub fn provider_of(resource_type: &str) -> Option<&'static dyn Provider> {
    PROVIDERS.iter().copied().find(|provider| provider.has_type(resource_type))
}

/// The provider with this name or source address.
pub fn provider_named(source: &str) -> Option<&'static dyn Provider> {
    PROVIDERS.iter().copied().find(|provider| source.rsplit('/').next() == Some(provider.name().0))
}

/// The provider of a block that a step, an entry or a repair names.
///
/// # Panics
///
/// If the block's name did not come from a provider in this list.
pub fn provider_for(block: &ProviderRef) -> &'static dyn Provider {
    provider_named(block.name.0).expect("only a listed provider names a block")
}

/// A sentence for each of the installed providers that is of a newer major version than is known.
pub fn newer_providers(versions: &Versions) -> impl Iterator<Item = String> {
    PROVIDERS.iter().filter_map(|provider| {
        let (name, known) = (provider.name().0, provider.newest_major());
        let version = versions.get(&provider.name()).filter(|it| it.major > known)?;
        Some(format!(
            "The {name} provider is at {version}, and preapply knows it only up to {known}.x. Its \
             resources were checked as far as its schema allows."
        ))
    })
}

/// What a resource's type alone says of its object.
pub fn subject_of_type(resource_type: &str) -> Option<Subject> {
    Some(provider_of(resource_type)?.subject(resource_type, &Value::Null, &Value::Null))
}

/// How two plans of the resource at `address`, of any provider, are compared.
pub fn comparison(address: &Address) -> Comparison {
    let foreign = Comparison { identity: &["/id", "/arn", "/uid"], ..Comparison::default() };
    provider_of(address.resource_type()).map_or(foreign, |provider| provider.comparison())
}
