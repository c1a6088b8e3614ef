//! Has the provider apply a resource to the end, and finds its write in the gate's record.

use http::Method;
use preapply_core::unstable::{Config, Reply, Step, Trial, Tried};
use preapply_gate::unstable::{Exchange, Target};
use preapply_plugin::unstable::Error;
use serde_json::Value;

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
    let (schema, gate) = (process.provider.schema(step.address.resource_type())?, &process.gate);
    if let Err(reason) = values::doubts(schema, config, step) {
        return Ok(Trial::not(reason));
    }
    let Some(object) = &step.object else { return Ok(Trial::not("its object is not known yet")) };
    if step.keeps_name() {
        // The provider would patch the old object, which by then is gone.
        return Ok(Trial::not("the object that it replaces is in the way of a dry run"));
    }
    let error = values::apply(process, step, namespace).await?;

    let target = server.discovery.locate(object).await.map(|own| Target {
        namespace: own.namespace.map(|own| namespace.map_or(own, Into::into)),
        ..own
    });
    let is_own = |exchange: &Exchange| target.as_ref().is_some_and(|it| is_about(exchange, it));
    let own: Vec<Exchange> = std::iter::from_fn(|| gate.take_one(is_own)).collect();
    let status = |exchange: &Exchange| exchange.outcome.as_ref().ok().map(|reply| reply.status);
    // The reads before and after a create find nothing. A write that fails is the last one sent.
    let last_write = own.iter().rfind(|exchange| exchange.method != Method::GET);
    let failed_read = own.iter().find(|it| status(it) != Some(http::StatusCode::NOT_FOUND));
    let result = match (last_write.or(failed_read), error) {
        (Some(exchange), _) => server.interpret(exchange),
        (None, None) => Tried::Not(Trial::SENDS_NOTHING.into()),
        (None, Some(error)) if target.is_none() && error.contains("isn't valid for cluster") => {
            Tried::Replied(Reply::unserved(object))
        }
        (None, Some(error))
            if error.contains("error validating") && !error.contains(gate.url()) =>
        {
            Tried::ProviderFailed(error)
        }
        (None, Some(_)) => Tried::Not("its write could not be sent as a dry run".into()),
    };
    Ok(result.into())
}

fn is_about(exchange: &Exchange, own: &Target) -> bool {
    let name = || {
        let body: Value = serde_json::from_slice(&exchange.body).ok()?;
        Some(body["metadata"]["name"].as_str()?.to_owned())
    };
    exchange.target.as_ref().is_some_and(|it| {
        (&it.resource, &it.namespace) == (&own.resource, &own.namespace)
            && it.name.clone().or_else(name) == own.name
    })
}

#[cfg(test)]
mod tests;
