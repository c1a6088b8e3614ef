//! Has the provider plan and apply a manifest to the end, since Terraform judges the result too.

use preapply_core::unstable::{Action, Config, MANIFEST_RESULT, Rewrite, Trial, Tried, Write};
use preapply_gate::unstable::{Exchange, Target};
use preapply_plugin::unstable::{Error, Inconsistency, Instance, inconsistencies};
use serde_json::Value;

use super::server::Server;
use super::station::Station;
use super::typed;

/// Sends a new manifest as it is written, and is `Some` only if the server keeps all that the
/// plan knows. Anything else is for the provider to confirm, which takes far longer.
pub(super) async fn screen(
    server: &Server,
    write: &Write,
    namespace: Option<&str>,
) -> Option<Trial> {
    let (manager, body) = write.as_written(namespace)?;
    let target = locate(server, write, namespace).await?;
    let Tried::Replied(reply) = server.apply(&target, manager, &body).await else { return None };
    let is_settled =
        reply.lacks_namespace() || (reply.code == 201 && write.is_kept_in(&reply.body));
    is_settled.then(|| Tried::Replied(reply).into())
}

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
    let Some(target) = locate(server, write, namespace).await else {
        return Ok(Trial::not("the server does not list its kind"));
    };
    let written = schema.value(&write.attributes(namespace), &Value::Null)?;
    let (prior, proposed) = if step.action == Action::Update {
        // A refresh gives the object back the types that plan JSON drops.
        let stored = schema.value(&step.before, &Value::Null)?;
        let prior = provider.read(type_name, stored.into()).await?;
        if prior.value.is_null() {
            return Ok(Trial::not("its object is not there now"));
        }
        let proposed = written.clone().with(MANIFEST_RESULT, &prior.value);
        (prior, proposed)
    } else {
        (Instance::from(schema.value(&Value::Null, &Value::Null)?), written.clone())
    };
    let planned = provider.plan(type_name, &prior, &proposed, &written).await?;
    // With no prior value it would first look for the object, and stop at the one that it replaces.
    let applied = match provider.apply(type_name, &proposed, &planned, &written).await {
        Err(Error::Refused(error)) => Err(error),
        other => Ok(other?),
    };

    let is_own = |exchange: &Exchange| exchange.target.as_ref() == Some(&target);
    let Some(exchange) = std::iter::from_fn(|| gate.take_one(is_own)).last() else {
        return Ok(Trial::not("its write could not be sent as a dry run"));
    };
    let mut trial = Trial::from(server.interpret(&exchange));
    let met_another =
        matches!(&trial.result, Tried::Replied(it) if matches!(it.code, 200 | 409 | 422));
    if step.action.creates() && met_another {
        // An apply to an object that is there is judged as an update. This one will be new.
        trial.result = server.create(&target, exchange.body).await;
    } else if let Ok(applied) = applied {
        let within = format!(".{MANIFEST_RESULT}.");
        let rewrite = |Inconsistency { path, planned, actual }| {
            Some(Rewrite { path: path.strip_prefix(&within)?.into(), planned, actual })
        };
        let found = inconsistencies(&planned.value, &applied.value);
        trial.rewrites = found.into_iter().filter_map(rewrite).collect();
    }
    Ok(trial)
}

async fn locate(server: &Server, write: &Write, namespace: Option<&str>) -> Option<Target> {
    let target = server.locate(write.object.as_ref()?).await?;
    Some(Target { namespace: namespace.map(Into::into).or(target.namespace), ..target })
}
