//! Has the kubectl provider apply a manifest, and finds its write in the gate's record.

use http::Method;
use preapply_core::unstable::{Action, Config, Reply, Trial, Tried, Write};
use preapply_gate::unstable::{Exchange, Target};
use preapply_plugin::unstable::Error;
use serde_json::Value;

use super::server::Server;
use super::station::Station;
use super::{leaves, typed};

/// With `namespace`, the object goes there instead of into its own.
pub(super) async fn attempt(
    Station { provider, gate }: &Station,
    server: &Server,
    config: &Config,
    write: &Write,
    namespace: Option<&str>,
) -> Result<Trial, Error> {
    let (type_name, step) = (write.address.resource_type(), &write.step);
    let schema = provider.schema(type_name)?;
    if let Err(reason) = typed::doubts(schema, config, write) {
        return Ok(Trial::not(reason));
    }
    let Some(object) = &write.object else { return Ok(Trial::not("its object is not known yet")) };
    if write.keeps_name() {
        // The provider would patch the old object, which by then is gone.
        return Ok(Trial::not("the object that it replaces is in the way of a dry run"));
    }
    let before = if step.action == Action::Update { &step.before } else { &Value::Null };
    let attributes = write.attributes(namespace);
    let prior = schema.value(before, &Value::Null)?;
    let planned = schema.value(&attributes, &step.unknown)?.into();
    let written = schema.value(&attributes, &Value::Null)?;
    let error = match provider.apply(type_name, &prior, &planned, &written).await {
        Ok(_) => None,
        Err(Error::Refused(error)) => Some(error),
        Err(failure) => return Err(failure),
    };

    let target = server.locate(object).await.map(|own| Target {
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
        (None, None) => Tried::Not("its provider sends nothing for this change".into()),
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
    let secrets = [&step.before, &step.after].map(|it| values_in(&it["yaml_body"])).concat();
    Ok(Trial { result, secrets, ..Trial::default() })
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

/// A plan marks the whole body as sensitive. Hiding only its values leaves the server's words
/// about its fields readable.
fn values_in(body: &Value) -> Vec<Value> {
    let parsed = body.as_str().and_then(|yaml| serde_saphyr::from_str::<Value>(yaml).ok());
    let Some(Value::Object(mut object)) = parsed else { return vec![body.clone()] };
    object.retain(|key, _| key != "apiVersion" && key != "kind");
    leaves(object.into())
}
