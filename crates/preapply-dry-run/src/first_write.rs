//! Has the provider apply a resource, up to its first write.

use preapply_core::unstable::{Config, Step, Trial, Tried};
use preapply_gate::unstable::Exchange;
use preapply_plugin::unstable::Error;

use super::provider_process::ProviderProcess;
use super::server::Server;
use super::values;

/// With `namespace`, the object goes there instead of into its own.
pub(super) async fn attempt(
    process: &ProviderProcess,
    server: &Server,
    config: &Config,
    step: &Step,
    namespace: Option<&str>,
) -> Result<Trial, Error> {
    let schema = process.provider.schema(step.address.resource_type())?;
    let doubts = match values::doubts(schema, config, step) {
        Ok(doubts) => doubts,
        Err(reason) => return Ok(Trial::not(reason)),
    };
    let result = match values::apply(process, step, namespace).await? {
        None => Tried::Not(Trial::SENDS_NOTHING.into()),
        Some(error) => {
            // A patch resource does not pass on why it could not read its object.
            let failed_read = || process.gate.take_one(|exchange| is_read_of(exchange, step));
            match process.gate.redeem(&error).or_else(failed_read) {
                Some(exchange) => server.interpret(&exchange),
                None if error.contains(process.gate.url()) || server.has_faltered() => {
                    Tried::Not("its provider lost its way to the server".into())
                }
                None => Tried::ProviderFailed(error),
            }
        }
    };
    Ok(Trial { result, doubts, secrets: values::sensitive(schema, step), ..Trial::default() })
}

fn is_read_of(exchange: &Exchange, step: &Step) -> bool {
    let is_same = exchange.target.as_ref().zip(step.object.as_ref()).is_some_and(|(read, own)| {
        let namespace = own.namespace.as_deref().unwrap_or("default");
        read.name.as_ref() == Some(&own.name)
            && read.resource.group == own.group()
            && read.namespace.as_deref().is_none_or(|it| it == namespace)
    });
    is_same && exchange.method == http::Method::GET
}
