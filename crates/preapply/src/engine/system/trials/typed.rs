//! Has the provider apply a typed resource or a patch resource, up to its first write.

use preapply_core::unstable::{Action, Config, Trial, Tried, Write, listing};
use preapply_gate::unstable::Exchange;
use preapply_plugin::unstable::{Error, Schema};
use serde_json::Value;

use super::server::Server;
use super::station::Station;

/// With `namespace`, the object goes there instead of into its own.
pub(super) async fn attempt(
    station: &Station,
    server: &Server,
    config: &Config,
    write: &Write,
    namespace: Option<&str>,
) -> Result<Trial, Error> {
    let (type_name, step) = (write.address.resource_type(), &write.step);
    let schema = station.provider.schema(type_name)?;
    let doubts = match doubts(schema, config, write) {
        Ok(doubts) => doubts,
        Err(reason) => return Ok(Trial::not(reason)),
    };
    let before = if step.action == Action::Update { &step.before } else { &Value::Null };
    let prior = schema.value(before, &Value::Null)?;
    let attributes = write.attributes(namespace);
    let planned = schema.value(&attributes, &step.unknown)?.into();
    let written = schema.value(&attributes, &Value::Null)?;

    let result = match station.provider.apply(type_name, &prior, &planned, &written).await {
        Ok(_) => Tried::Not("its provider sends nothing for this change".into()),
        Err(Error::Refused(error)) => {
            // A patch resource does not pass on why it could not read its object.
            let failed_read = || station.gate.take_one(|exchange| is_read_of(exchange, write));
            match station.gate.redeem(&error).or_else(failed_read) {
                Some(exchange) => server.interpret(&exchange),
                None if error.contains(station.gate.url()) || server.has_faltered() => {
                    Tried::Not("its provider lost its way to the server".into())
                }
                None => Tried::ProviderFailed(error),
            }
        }
        Err(failure) => return Err(failure),
    };
    let secrets = [&step.before, &step.after].into_iter().flat_map(|it| schema.sensitive(it));
    Ok(Trial { result, doubts, secrets: secrets.cloned().collect(), ..Trial::default() })
}

/// The attributes that may be unknown or may be null; or why the write cannot be tried at all.
pub(super) fn doubts(
    schema: &Schema,
    config: &Config,
    write: &Write,
) -> Result<Vec<String>, String> {
    let unknowns = schema.unknowns(&write.unknown());
    if !unknowns.configured.is_empty() {
        return Err(format!("{} will not be known until the apply", listing(unknowns.configured)));
    }
    let write_only = write.configured(config, schema.write_only());
    if !write_only.is_empty() {
        return Err(format!("a plan does not hold the write-only {}", listing(write_only)));
    }
    Ok(write.configured(config, unknowns.either.iter().map(String::as_str)))
}

fn is_read_of(exchange: &Exchange, write: &Write) -> bool {
    let is_same = exchange.target.as_ref().zip(write.object.as_ref()).is_some_and(|(read, own)| {
        let namespace = own.namespace.as_deref().unwrap_or("default");
        read.name.as_ref() == Some(&own.name)
            && read.resource.group == own.group()
            && read.namespace.as_deref().is_none_or(|it| it == namespace)
    });
    is_same && exchange.method == http::Method::GET
}
