//! A planned write in the values of the provider's protocol.

use preapply_core::unstable::{Action, Config, Step, listing};
use preapply_plugin::unstable::{Error, Schema};
use preapply_providers::unstable::provider_for;
use serde_json::Value;

use crate::provider_process::ProviderProcess;

/// The attributes that may be unknown or may be null; or why the write cannot be tried at all.
pub(crate) fn doubts(schema: &Schema, config: &Config, step: &Step) -> Result<Vec<String>, String> {
    let unknowns = schema.unknowns(&provider_for(&step.provider).trial_unknowns(step));
    if !unknowns.configured.is_empty() {
        return Err(format!("{} will not be known until the apply", listing(unknowns.configured)));
    }
    let is_missing = |name: &&str| {
        let releases = provider_for(&step.provider).releases();
        step.change.after[name].is_null() && releases.is_none_or(|it| it.sends_write_only(step))
    };
    let write_only = configured(config, step, schema.write_only().filter(is_missing));
    if !write_only.is_empty() {
        return Err(format!("a plan does not hold the write-only {}", listing(write_only)));
    }
    Ok(configured(config, step, unknowns.either.iter().map(String::as_str)))
}

/// Has the provider apply `step` as planned, in `namespace` if that is given. Returns its error.
pub(crate) async fn apply(
    process: &ProviderProcess,
    step: &Step,
    namespace: Option<&str>,
) -> Result<Option<String>, Error> {
    let (type_name, change) = (step.address.resource_type(), &step.change);
    let schema = process.provider.schema(type_name)?;
    let before = if change.action == Action::Update { &change.before } else { &Value::Null };
    let prior = schema.value(before, &Value::Null)?;
    let attributes = provider_for(&step.provider).trial_attributes(step, namespace);
    let planned = schema.value(&attributes, &change.unknown)?.into();
    let written = schema.value(&attributes, &Value::Null)?;
    match process.provider.apply(type_name, &prior, &planned, &written).await {
        Ok(_) => Ok(None),
        Err(Error::Refused(error)) => Ok(Some(error)),
        Err(failure) => Err(failure),
    }
}

/// The values that the schema calls sensitive. An old plan does not mark them.
pub(crate) fn sensitive(schema: &Schema, step: &Step) -> Vec<Value> {
    [&step.change.before, &step.change.after]
        .into_iter()
        .flat_map(|it| schema.sensitive(it))
        .cloned()
        .collect()
}

/// Those of `paths` at which the configuration writes something.
fn configured<'p>(
    config: &Config,
    step: &Step,
    paths: impl IntoIterator<Item = &'p str>,
) -> Vec<String> {
    let block = config.resource(&step.address).filter(|_| config.unread.is_empty());
    let is_written = |path: &&str| {
        let mut outer = path.match_indices('.').map(|(at, _)| &path[..at]);
        block.is_none_or(|block| {
            block.arguments.contains(*path)
                || block.dynamic_blocks.contains(*path)
                || outer.any(|outer| block.arguments.contains(outer))
        })
    };
    paths.into_iter().filter(is_written).map(Into::into).collect()
}
