//! Has the helm provider install or upgrade a release, behind a gate of its own.

use std::collections::HashSet;
use std::pin::pin;
use std::sync::Arc;

use bytes::Bytes;
use futures::future::join_all;
use http::Method;
use preapply_core::ObjectId;
use preapply_core::unstable::{
    Action, ChartTrial, ChartWrite, Config, Hook, Operation, Rendering, Reply, Step, Trial, Tried,
    is_built_in,
};
use preapply_gate::unstable::{Exchange, ReplyMode, Script, Target};
use preapply_helm::unstable::{Driver, Revision, read_payload};
use preapply_plugin::unstable::Error;
use preapply_providers::unstable::Releases;
use serde_json::Value;

use super::helm_record::release_text;
use super::helm_script::{HelmScript, Log, Pretence, identify};
use super::launch::Launch;
use super::pool::MOST_STARTS;
use super::provider_process::ProviderProcess;
use super::server::Server;

use super::{STAND_IN, coming_kinds, progress, values};

/// Each release takes a provider process, which loads the cluster's whole schema.
const AT_ONCE: usize = 4;

struct Charts<'a> {
    server: &'a Server,
    launch: &'a Launch,
    config: &'a Config,
    helm: &'a dyn Releases,
    driver: Driver,
}

/// Why Helm is run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// For the server's answer to each write.
    Trial,
    /// Only for what the chart renders.
    Rendering,
    /// For what it renders where `lookup` finds no real secret.
    Witness,
    /// Only for the CRDs that it installs first.
    Definitions,
}

/// How one install or upgrade ended.
struct HelmOutcome {
    log: Log,
    error: Option<String>,
    doubts: Vec<String>,
    /// What it would have recorded.
    revision: Option<Revision>,
    rendering: Option<Rendering>,
}

/// Why a release has no trial.
enum Untried {
    Because(String),
    Provider(Error),
}

impl From<Error> for Untried {
    fn from(error: Error) -> Self {
        Self::Provider(error)
    }
}

/// One trial for each of `writes`, in their order. It fails if the provider keeps crashing.
pub(crate) async fn try_all(
    server: &Server,
    launch: &Launch,
    config: &Config,
    helm: &dyn Releases,
    driver: Driver,
    writes: &[(&Step, Purpose)],
) -> Result<Vec<Trial>, Error> {
    let charts = &Charts { server, launch, config, helm, driver };
    let attempt = |at: usize| async move {
        if writes[at].1 == Purpose::Trial {
            tracing::info!("asking the server about {}", writes[at].0.address);
        }
        charts.trial(writes[at].0, writes[at].1).await.or_else(|untried| match untried {
            Untried::Provider(failure) if failure.is_crash() => Err(failure),
            Untried::Provider(failure) => Ok(Trial::not(failure.to_string())),
            Untried::Because(reason) => Ok(Trial::not(reason)),
        })
    };
    let (mut trials, mut due) =
        (vec![Trial::default(); writes.len()], Vec::from_iter(0..writes.len()));
    while !due.is_empty() {
        let known = launch.definitions.count();
        let steps = Vec::from_iter(due.iter().map(|at| writes[*at].0));
        for (at, trial) in
            due.iter().zip(progress::each(&steps, AT_ONCE, |at| attempt(due[at])).await?)
        {
            trials[*at] = trial;
        }
        // One of these charts may have brought a kind that another has missed.
        due.retain(|at| {
            let failure = trials[*at].chart.as_ref().and_then(|it| it.failure.as_ref());
            launch.definitions.count() > known
                && failure.is_some_and(|it| !launch.definitions.missed_in(it.message()).is_empty())
        });
    }
    Ok(trials)
}

impl Charts<'_> {
    async fn trial(&self, step: &Step, purpose: Purpose) -> Result<Trial, Untried> {
        let Launch { version, kubernetes, .. } = self.launch;
        let quicker = self.helm.without_idle_checks(step, version.as_ref(), kubernetes);
        let step = quicker.as_ref().unwrap_or(step);
        let is_uninstalled = step.keeps_name()
            && step.change.action == (Action::Replace { create_first: false })
            && !step.change.keeps_old;
        if step.destroys() || (step.keeps_name() && !is_uninstalled) {
            return Ok(Trial::not("no dry run covers an uninstall"));
        } else if self.server.is_silent() {
            return Ok(Trial::not("the server stopped answering"));
        }
        let Some(release) = &step.object else {
            return Ok(Trial::not("its name or namespace is not known yet"));
        };
        let mut pretence = Pretence {
            is_uninstalled,
            refuses_record: purpose != Purpose::Trial,
            makes_up_secrets: purpose == Purpose::Witness,
            refuses_reads: purpose == Purpose::Definitions,
            ..Pretence::default()
        };
        let mut outcome = self.run_helm(step, release, &pretence).await?;
        pretence.definitions = outcome.log.new_definitions();
        let missed = outcome.error.iter().flat_map(|it| self.launch.definitions.missed_in(it));
        pretence.definitions.extend(missed);
        if !pretence.definitions.is_empty() && purpose != Purpose::Definitions {
            outcome = self.run_helm(step, release, &pretence).await?;
        }
        // Helm names only the first object that is in its way, which is the last that it read.
        if outcome.error.as_ref().is_some_and(|it| it.contains("invalid ownership metadata")) {
            pretence.owns_from = Some(outcome.log.reads);
            outcome = self.run_helm(step, release, &pretence).await?;
        }
        let forbidden_read = self.fatal_read(&outcome);
        let HelmOutcome { log, error, doubts, revision, rendering } = outcome;
        if log.has_record && revision.is_none() {
            tracing::warn!("the record of {} cannot be read", step.address);
        }
        let definitions = log.definitions(|_| true);
        let mut trial = Trial { doubts, secrets: log.secrets, ..Trial::default() };
        let mut chart = ChartTrial {
            foreign_objects: log.foreign_objects,
            looked_up: log.looked_up,
            has_rendered: log.has_record,
            may_prepare: log.has_record
                && self.helm.options(step).runs_hooks
                && revision.is_none_or(|it| it.has_early_hook),
            rendering,
            definitions,
            ..ChartTrial::default()
        };
        let writes = log.writes.iter().map(|(exchange, is_record)| {
            self.write(exchange, is_record.then_some(release), &pretence.definitions)
        });
        for write in join_all(writes).await {
            match write {
                Ok(write) => chart.writes.extend(write),
                // The others may yet be refused.
                Err(not_sent) => trial.result = not_sent,
            }
        }

        let rendered = chart.rendering.iter().flat_map(|it| it.all().into_values());
        self.launch.definitions.add(rendered.chain(&chart.definitions));

        if self.helm.options(step).runs_hooks && purpose == Purpose::Trial {
            let invalid =
                self.invalid_hooks(step, chart.rendering.iter().flat_map(|it| &it.hooks)).await;
            chart.writes.extend(invalid);
        }

        // After a write that did not pass, Helm's error may come of what the script told it.
        let have_all_passed = !matches!(trial.result, Tried::Not(_))
            && chart.writes.iter().all(|it| it.reply.is_success() || it.reply.code == 409);
        if let Some(reply) = forbidden_read {
            chart.failure = Some(reply);
            trial.withheld = self.missing_permissions(step, release, &pretence).await?;
        } else if let Some(error) = error.as_ref().filter(|_| !log.has_record || have_all_passed) {
            chart.failure = Some(Reply::of_helm(release, error));
        } else if let Some(ObjectId { kind, name, .. }) = created_twice(&chart.writes) {
            let error =
                format!("{kind} \"{name}\" is rendered twice, and can be created only once");
            chart.failure = Some(Reply::of_helm(release, &error));
        } else if error.is_some() && !matches!(trial.result, Tried::Not(_)) {
            trial.result = Tried::Not("Helm did not get through its dry run".into());
        }
        Ok(Trial { chart: Some(chart), ..trial })
    }

    /// `recorded` is the release, if `exchange` is about its record.
    async fn write(
        &self,
        exchange: &Exchange,
        recorded: Option<&ObjectId>,
        coming: &[Value],
    ) -> Result<Option<ChartWrite>, Tried> {
        let sent: Value = serde_json::from_slice(&exchange.body).unwrap_or_default();
        let is_coming = coming_kinds::is_about(coming, &exchange.path);
        let reply = match self.server.interpret(exchange) {
            Tried::Replied(reply) if !(is_coming && reply.lacks_api()) => reply,
            _ if let Some(object) = identify(&sent).filter(|_| is_coming) => {
                let reply = Reply::unserved(&object);
                return Ok(Some(ChartWrite { object, reply, stand_in: None }));
            }
            not_sent => return Err(not_sent),
        };
        if let Some(release) = recorded {
            return Ok(Some(ChartWrite { object: release.clone(), reply, stand_in: None }));
        }
        let object = self.object_of(exchange, &sent).await;
        let stand_in =
            if reply.lacks_namespace() { self.in_stand_in(exchange, sent).await } else { None };
        Ok(object.map(|object| ChartWrite { object, reply, stand_in }))
    }

    /// Helm runs no hook here. What else a hook needs may come with an earlier one, so only a
    /// built-in kind that is invalid in itself counts.
    async fn invalid_hooks(
        &self,
        step: &Step,
        hooks: impl Iterator<Item = &Hook>,
    ) -> Vec<ChartWrite> {
        let due = hooks.filter(|it| it.runs_for(step) && is_built_in(&it.object.api_version));
        let tried = due.map(|Hook { object, content, .. }| async move {
            let target = self.server.discovery.locate(object).await?;
            let Tried::Replied(reply) =
                self.server.create(&target, content.to_string().into()).await
            else {
                return None;
            };
            (reply.code == 422).then(|| ChartWrite {
                object: object.clone(),
                reply,
                stand_in: None,
            })
        });
        join_all(tried).await.into_iter().flatten().collect()
    }

    /// The forbidden read that Helm gave up on. It does without some others.
    fn fatal_read(&self, outcome: &HelmOutcome) -> Option<Reply> {
        let error = outcome.error.as_ref()?;
        let is_quoted =
            |reply: &Reply| reply.body["message"].as_str().is_some_and(|it| error.contains(it));
        outcome.log.forbidden_reads.iter().filter_map(|it| self.denial(it)).rfind(is_quoted)
    }

    /// Helm stops at the first object that it may not read. Told that each is absent, it goes on.
    async fn missing_permissions(
        &self,
        step: &Step,
        release: &ObjectId,
        pretence: &Pretence,
    ) -> Result<Vec<Operation>, Untried> {
        let pretence = Pretence { forbidden_is_absent: true, ..pretence.clone() };
        let log = self.run_helm(step, release, &pretence).await?.log;
        // An upgrade would patch some of the objects that it now takes for absent.
        let writes = log.writes.iter().filter(|(exchange, is_record)| {
            *is_record || exchange.method != Method::POST || step.change.action.creates()
        });
        let exchanges = log.forbidden_reads.iter().chain(writes.map(|(exchange, _)| exchange));
        Ok(exchanges.filter_map(|it| Some(self.denial(it)?.operation)).collect())
    }

    fn denial(&self, exchange: &Exchange) -> Option<Reply> {
        match self.server.interpret(exchange) {
            Tried::Replied(reply) if reply.lacks_permission() => Some(reply),
            _ => None,
        }
    }

    /// A provider that crashes is started again.
    async fn run_helm(
        &self,
        step: &Step,
        release: &ObjectId,
        pretence: &Pretence,
    ) -> Result<HelmOutcome, Untried> {
        let attempt = || self.attempt(step, release, pretence);
        for _ in 1..MOST_STARTS {
            match attempt().await {
                Err(Untried::Provider(failure)) if failure.is_crash() => {
                    tracing::info!("{failure}; starting it again");
                }
                result => return result,
            }
        }
        attempt().await
    }

    async fn attempt(
        &self,
        step: &Step,
        release: &ObjectId,
        pretence: &Pretence,
    ) -> Result<HelmOutcome, Untried> {
        let (upstream, script) = (
            self.server.upstream.clone(),
            Arc::new(HelmScript::new(release.clone(), pretence.clone())),
        );
        // An upgrade reads its objects one by one. The gate keeps them if they are all read first.
        let reads_ahead = !step.creates() && !pretence.refuses_record;
        let process =
            ProviderProcess::start(self.launch, upstream, ReplyMode::Scripted(script.clone()))
                .await?;
        let schema = process.provider.schema(step.address.resource_type())?;
        let doubts = values::doubts(schema, self.config, step).map_err(Untried::Because)?;
        let (mut record, mut revision, mut rendering) = (script.record(), None, None);
        let mut read_record = |body: Option<Bytes>| {
            let payload = body.and_then(|body| release_text(&body, self.driver));
            revision = payload.and_then(|payload| read_payload(payload.as_bytes()).ok());
            rendering = revision.as_ref().and_then(Revision::rendering);
            Vec::from_iter(rendering.iter().flat_map(|it| it.objects.keys().cloned()))
        };
        let mut helm = pin!(values::apply(&process, step, None));
        let error = tokio::select! {
            biased;
            Ok(()) = record.changed() => {
                let objects = read_record(record.borrow().clone());
                let wanted = objects.iter().filter(|_| reads_ahead);
                futures::join!(helm, join_all(wanted.map(|it| self.server.read(it)))).0
            }
            error = &mut helm => error,
        };
        let error = error?.map(|error| error.replace(process.gate.url(), ""));
        let settled =
            process.gate.settle().await.map_err(|error| Untried::Because(error.to_string()))?;
        settled.iter().for_each(|exchange| drop(script.respond(exchange)));
        let mut log = script.take_log();
        log.secrets
            .extend(values::sensitive(schema, step).into_iter().chain(self.launch.passwords()));
        Ok(HelmOutcome { log, error, doubts, revision, rendering })
    }

    /// A patch does not say what kind of object it is for.
    async fn object_of(&self, exchange: &Exchange, sent: &Value) -> Option<ObjectId> {
        let target = exchange.target.as_ref()?;
        let (api_version, kind) = match identify(sent) {
            Some(object) => (object.api_version, object.kind),
            None => self.server.discovery.kind_of(&target.resource).await?,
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

/// A dry run stores nothing, so the server passes both creates. Helm's record comes before them.
fn created_twice(writes: &[ChartWrite]) -> Option<&ObjectId> {
    let record = writes.iter().position(|it| it.object.is_release())?;
    let creates = writes[record + 1..].iter().filter(|it| it.reply.operation.verb == "create");
    let mut seen = HashSet::new();
    creates.map(|it| &it.object).filter(|it| !it.name.is_empty()).find(|&object| {
        !seen.insert((object.group(), &object.kind, &object.namespace, &object.name))
    })
}

#[cfg(test)]
mod tests;
