//! Has the helm provider install or upgrade a release, behind a gate of its own.

use std::sync::Arc;

use futures::StreamExt;
use preapply_core::ObjectId;
use preapply_core::unstable::{
    Action, ChartTrial, ChartWrite, Config, Driver, Reply, Trial, Tried, Write,
};
use preapply_gate::unstable::{Answer, Exchange, Target};
use preapply_kube::unstable::read_revision;
use preapply_plugin::unstable::Error;
use serde_json::Value;

use super::helm_script::{HelmScript, Log, identify};
use super::run::STAND_IN;
use super::server::Server;
use super::station::{Launch, Station};
use super::typed;

/// Each release takes a provider process, which loads the cluster's whole schema.
const AT_ONCE: usize = 4;

struct Run<'a> {
    server: &'a Server,
    launch: &'a Launch,
    config: &'a Config,
    driver: Driver,
}

/// How one run of Helm ended.
struct Ending {
    log: Log,
    error: Option<String>,
    doubts: Vec<String>,
}

/// One trial for each of `writes`, in their order.
pub(crate) async fn try_releases(
    server: &Server,
    launch: &Launch,
    config: &Config,
    driver: Driver,
    writes: &[Write],
) -> Vec<Trial> {
    tracing::info!("asking the server about the plan's releases");
    let run = &Run { server, launch, config, driver };
    let trials = (0..writes.len())
        .map(|at| async move { run.trial(&writes[at]).await.unwrap_or_else(Trial::not) });
    futures::stream::iter(trials).buffered(AT_ONCE).collect().await
}

impl Run<'_> {
    async fn trial(&self, write: &Write) -> Result<Trial, String> {
        if write.step.action == Action::Delete || write.keeps_name() {
            return Err("no dry run covers an uninstall".into());
        } else if self.server.is_silent() {
            return Err("the server stopped answering".into());
        }
        let release = write.object.as_ref().ok_or("its name or namespace is not known yet")?;
        let mut ending = self.play(write, HelmScript::new(release.clone(), None)).await?;
        // Helm names only the first object that is in its way, which is the last that it read.
        if ending.error.as_ref().is_some_and(|it| it.contains("invalid ownership metadata")) {
            ending =
                self.play(write, HelmScript::new(release.clone(), Some(ending.log.reads))).await?;
        }
        let Ending { log, error, doubts } = ending;
        let has_failed_late = error.is_some() && log.has_record;
        let failure = error.filter(|_| !log.has_record);
        let mut chart = ChartTrial {
            strangers: log.strangers,
            failure: failure.map(|error| Reply::of_helm(release, &error)),
            ..ChartTrial::default()
        };
        let mut trial = Trial { doubts, ..Trial::default() };
        if has_failed_late {
            trial.result = Tried::Not("Helm did not get through its dry run".into());
        }
        for (exchange, is_record) in &log.writes {
            let reply = match self.server.interpret(exchange) {
                Tried::Replied(reply) => reply,
                // The others may yet be refused.
                not_sent => {
                    trial.result = not_sent;
                    continue;
                }
            };
            let sent: Value = serde_json::from_slice(&exchange.body).unwrap_or_default();
            if *is_record {
                let revision = read_revision(&reply.body, self.driver);
                chart.may_prepare = write.step.after["disable_webhooks"] != true
                    && revision.map_or(!reply.lacks_namespace(), |it| it.has_early_hook);
            } else if reply.operation.plural == "secrets" && !reply.is_success() {
                trial.secrets.extend(["data", "stringData"].map(|field| sent[field].clone()));
            }
            let object = match is_record {
                true => Some(release.clone()),
                false => self.object_of(exchange, &sent).await,
            };
            let stand_in = match reply.lacks_namespace() && !is_record {
                true => self.in_stand_in(exchange, sent).await,
                false => None,
            };
            chart.writes.extend(object.map(|object| ChartWrite { object, reply, stand_in }));
        }
        Ok(Trial { chart: Some(chart), ..trial })
    }

    async fn play(&self, write: &Write, script: HelmScript) -> Result<Ending, String> {
        let (type_name, step, script) =
            (write.address.resource_type(), &write.step, Arc::new(script));
        let upstream = self.server.upstream.clone();
        let said = |error: Error| error.to_string();
        let Station { provider, gate } =
            Station::start(self.launch, upstream, Answer::Scripted(script.clone()))
                .await
                .map_err(said)?;
        let schema = provider.schema(type_name).map_err(said)?;
        let doubts = typed::doubts(schema, self.config, write)?;
        let applied = async {
            let before = if step.action == Action::Update { &step.before } else { &Value::Null };
            let attributes = write.attributes(None);
            let prior = schema.value(before, &Value::Null)?;
            let planned = schema.value(&attributes, &step.unknown)?.into();
            provider
                .apply(type_name, &prior, &planned, &schema.value(&attributes, &Value::Null)?)
                .await
        };
        let error = match applied.await {
            Ok(_) => None,
            Err(Error::Refused(error)) => Some(error.replace(gate.url(), "")),
            Err(failure) => return Err(said(failure)),
        };
        Ok(Ending { log: script.take_log(), error, doubts })
    }

    /// A patch does not say what kind of object it is for.
    async fn object_of(&self, exchange: &Exchange, sent: &Value) -> Option<ObjectId> {
        let target = exchange.target.as_ref()?;
        let (api_version, kind) = match identify(sent) {
            Some(object) => (object.api_version, object.kind),
            None => self.server.kind_of(&target.resource).await?,
        };
        let name = target.name.as_deref().or(sent["metadata"]["name"].as_str()).unwrap_or_default();
        Some(ObjectId::new(&api_version, &kind, target.namespace.as_deref(), name))
    }

    async fn in_stand_in(&self, exchange: &Exchange, mut sent: Value) -> Option<Reply> {
        let target = Target { namespace: Some(STAND_IN.into()), ..exchange.target.clone()? };
        sent.get_mut("metadata")?.as_object_mut()?.remove("namespace");
        match self.server.create(&target, sent.to_string().into()).await {
            Tried::Replied(reply) => Some(reply),
            _ => None,
        }
    }
}
