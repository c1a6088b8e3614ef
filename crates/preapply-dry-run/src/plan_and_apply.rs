//! Has the provider plan and apply a manifest to the end, since Terraform judges the result too.

use preapply_core::unstable::{Action, Config, Rewrite, Step, Trial, Tried};
use preapply_gate::unstable::{Exchange, Target};
use preapply_plugin::unstable::{Error, Inconsistency, Instance, inconsistencies};
use preapply_providers::unstable::provider_for;
use serde_json::Value;

use super::provider_process::ProviderProcess;
use super::server::Server;
use super::values;

/// Sends a new manifest as it is written, and is `Some` only if the server keeps all that the
/// plan knows. Anything else is for the provider to confirm, which takes far longer.
pub(super) async fn screen(server: &Server, step: &Step, namespace: Option<&str>) -> Option<Trial> {
    let known = provider_for(&step.provider).shortcuts()?;
    let (manager, body) = known.as_written(step, namespace)?;
    let target = locate(server, step, namespace).await?;
    let Tried::Replied(reply) = server.apply(&target, &manager, &body).await else { return None };
    let is_settled =
        reply.lacks_namespace() || (reply.code == 201 && known.is_kept_in(step, &reply.body));
    is_settled.then(|| Tried::Replied(reply).into())
}

/// With `namespace`, the object goes there instead of into its own. `result` is the attribute that
/// holds the object as the server returns it.
pub(super) async fn attempt(
    ProviderProcess { provider, gate, .. }: &ProviderProcess,
    server: &Server,
    config: &Config,
    step: &Step,
    namespace: Option<&str>,
    result: &str,
) -> Result<Trial, Error> {
    let (type_name, change) = (step.address.resource_type(), &step.change);
    let schema = provider.schema(type_name)?;
    if let Err(reason) = values::doubts(schema, config, step) {
        return Ok(Trial::not(reason));
    }
    let Some(target) = locate(server, step, namespace).await else {
        return Ok(Trial::not("the server does not list its kind"));
    };
    let written = schema
        .value(&provider_for(&step.provider).trial_attributes(step, namespace), &Value::Null)?;
    let (prior, proposed) = if change.action == Action::Update {
        // A refresh gives the object back the types that plan JSON drops.
        let stored = schema.value(&change.before, &Value::Null)?;
        let prior = provider.read(type_name, stored.into()).await?;
        if prior.value.is_null() {
            return Ok(Trial::not("its object is not there now"));
        }
        let proposed = written.clone().with(result, &prior.value);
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
    if change.action.creates() && met_another {
        // An apply to an object that is there is judged as an update. This one will be new.
        trial.result = server.create(&target, exchange.body).await;
    } else if let Ok(applied) = applied {
        let within = format!(".{result}.");
        let rewrite = |Inconsistency { path, planned, actual }| {
            Some(Rewrite { path: path.strip_prefix(&within)?.into(), planned, actual })
        };
        let found = inconsistencies(&planned.value, &applied.value);
        trial.rewrites = found.into_iter().filter_map(rewrite).collect();
    }
    Ok(trial)
}

async fn locate(server: &Server, step: &Step, namespace: Option<&str>) -> Option<Target> {
    let target = server.discovery.locate(step.object.as_ref()?).await?;
    Some(Target { namespace: namespace.map(Into::into).or(target.namespace), ..target })
}
