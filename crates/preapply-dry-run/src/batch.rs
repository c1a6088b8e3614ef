//! Puts the writes of one provider block to its server, a few at a time.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use preapply_core::ObjectId;
use preapply_core::unstable::{Action, Config, Operation, Reply, Step, Trial, Tried};
use preapply_gate::unstable::ReplyMode;
use preapply_plugin::unstable::Error;
use preapply_providers::unstable::{Method, provider_for};
use tokio::sync::OwnedMutexGuard;

use super::launch::Launch;
use super::pool::{OnDemand, Pool};
use super::server::{self, Server};
use super::{AT_ONCE, STAND_IN, first_write, last_write, plan_and_apply, progress, secrets};

/// How many manifests the provider writes before it slows itself down.
const MANIFEST_BURST: usize = 10;

struct Batch<'a> {
    server: &'a Server,
    config: &'a Config,
    first_writes: OnDemand<'a>,
    last_writes: OnDemand<'a>,
    manifests: Pool<'a>,
    has_many_manifests: bool,
    /// The server is slow to say that a namespace is absent, so each type asks once.
    absent: Mutex<HashMap<(String, String), Reply>>,
    turns: Mutex<HashMap<ObjectId, Arc<tokio::sync::Mutex<()>>>>,
}

/// One trial for each of `writes`, in their order. It fails if the provider keeps crashing.
pub(crate) async fn try_all(
    server: &Server,
    launch: &Launch,
    config: &Config,
    writes: &[(&Step, Method)],
) -> Result<Vec<Trial>, Error> {
    let manifests =
        writes.iter().filter(|(_, method)| matches!(method, Method::PlanAndApply { .. }));
    let batch = Batch {
        server,
        config,
        first_writes: OnDemand::new(launch, server.upstream.clone(), ReplyMode::Ticket),
        last_writes: OnDemand::new(launch, server.upstream.clone(), ReplyMode::Verbatim),
        manifests: Pool::new(launch, &server.upstream),
        has_many_manifests: manifests.count() > MANIFEST_BURST,
        absent: Mutex::default(),
        turns: Mutex::default(),
    };
    let (batch, began) = (&batch, Instant::now());
    tracing::info!("asking the server about the plan's writes");
    let steps = Vec::from_iter(writes.iter().map(|it| it.0));
    let trials =
        progress::each(&steps, AT_ONCE, |at| batch.trial(writes[at].0, writes[at].1)).await?;
    tracing::debug!("the dry run of {} writes took {:.2?}", writes.len(), began.elapsed());
    Ok(trials)
}

impl Batch<'_> {
    async fn trial(&self, step: &Step, method: Method) -> Result<Trial, Error> {
        if self.server.is_silent() {
            return Ok(Trial::not("the server stopped answering"));
        }
        let mut trial = if step.change.action == Action::Delete {
            Trial::default()
        } else if let Some(homeless) =
            provider_for(&step.provider).shortcuts().and_then(|it| it.with_any_namespace(step))
        {
            let unknown = Tried::Not("its namespace will not be known until the apply".into());
            self.in_stand_in(&homeless, method, unknown).await?
        } else {
            self.in_its_namespace(step, method).await?
        };
        if let Tried::Replied(reply) = &trial.result
            && reply.lacks_api()
            && self.server.discovery.serves(&reply.operation).await
        {
            trial = Trial::not("the server answered 404 for an API that it serves");
        }
        self.review(step, method, &mut trial).await;
        self.hide_live_secret(step, &mut trial).await;

        Ok(trial)
    }

    /// If that is absent, it is tried in another too, where validation is the same.
    async fn in_its_namespace(&self, step: &Step, method: Method) -> Result<Trial, Error> {
        let key = step.object.as_ref().filter(|_| step.creates());
        let key = key.and_then(|object| {
            let what =
                format!("{} {} {}", step.address.resource_type(), object.api_version, object.kind);
            Some((object.namespace.clone()?, what))
        });
        let known = key.as_ref().and_then(|key| self.absent().get(key).cloned());
        let not_found = match known {
            Some(reply) => reply,
            None => match self.attempt(step, method, None).await? {
                Trial { result: Tried::Replied(reply), .. }
                    if reply.lacks_namespace() && reply.operation.verb != "get" =>
                {
                    reply
                }
                // The object that it replaces has its name. Elsewhere the server says what it would store.
                Trial { result: Tried::Replied(reply), .. }
                    if reply.code == 409 && key.is_some() && step.keeps_name() =>
                {
                    return self.in_stand_in(step, method, Tried::Replied(reply)).await;
                }
                trial => return Ok(trial),
            },
        };
        self.absent().extend(key.map(|key| (key, not_found.clone())));
        self.in_stand_in(step, method, Tried::Replied(not_found)).await
    }

    /// `own` is how it went in its own namespace.
    async fn in_stand_in(&self, step: &Step, method: Method, own: Tried) -> Result<Trial, Error> {
        let mut trial = self.attempt(step, method, Some(STAND_IN)).await?;
        if let Tried::Replied(reply) = std::mem::replace(&mut trial.result, own) {
            trial.stand_in = Some(reply);
        }
        Ok(trial)
    }

    fn absent(&self) -> MutexGuard<'_, HashMap<(String, String), Reply>> {
        self.absent.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A gate's record tells writes apart by their object, so those to one object take turns.
    async fn turn(&self, step: &Step, namespace: Option<&str>) -> Option<OwnedMutexGuard<()>> {
        let mut object = step.object.clone()?;
        object.namespace = namespace.map(Into::into).or(object.namespace);
        let turns = || self.turns.lock().unwrap_or_else(PoisonError::into_inner);
        let turn = Arc::clone(turns().entry(object).or_default());
        Some(turn.lock_owned().await)
    }

    async fn attempt(
        &self,
        step: &Step,
        method: Method,
        namespace: Option<&str>,
    ) -> Result<Trial, Error> {
        let Self { server, config, .. } = self;
        let processes = match method {
            Method::PlanAndApply { .. } => {
                if self.has_many_manifests
                    && let Some(trial) = plan_and_apply::screen(server, step, namespace).await
                {
                    return Ok(trial);
                }
                self.manifests.next()
            }
            Method::LastWrite => &self.last_writes,
            _ => &self.first_writes,
        };
        let _turn = self.turn(step, namespace).await;
        let attempted = processes.run(|at| async move {
            match method {
                Method::PlanAndApply { result } => {
                    plan_and_apply::attempt(&at, server, config, step, namespace, result).await
                }
                Method::LastWrite => {
                    last_write::attempt(&at, server, config, step, namespace).await
                }
                _ => first_write::attempt(&at, server, config, step, namespace).await,
            }
        });
        attempted.await.or_else(|failure| match failure {
            // Terraform's own plan got past this, so it says nothing of the apply.
            Error::Refused(_) => Ok(Trial::not("its provider could not plan it again")),
            failure if failure.is_crash() => Err(failure),
            failure => Ok(Trial::not(failure.to_string())),
        })
    }

    /// What is said of a write to a Secret can quote the keys that only the live one has.
    async fn hide_live_secret(&self, step: &Step, trial: &mut Trial) {
        if let Some(secret) = step.object.as_ref().filter(|it| it.kind == "Secret")
            && step.change.action != Action::Delete
            && trial.accepted().is_none()
            && let Some(live) = self.server.read(secret).await
        {
            trial.secrets.extend(secrets::in_secret(&live.json()));
        }
    }

    /// Asks about a delete, which no dry run may try, and about the rights that a 403, or a write
    /// that was not sent, may hide.
    async fn review(&self, step: &Step, method: Method, trial: &mut Trial) {
        let (action, object) = (step.change.action, step.object.as_ref());
        let refused = match &trial.result {
            Tried::Replied(Reply { code: 403, operation, .. }) => Some(operation.clone()),
            _ => None,
        };
        let stopped_at_a_read = refused.as_ref().is_some_and(|it| it.verb == "get")
            && object.is_some_and(|it| !it.is_default_account());
        let verbs: &[_] = match method {
            Method::PlanAndApply { .. } if action.creates() => &["patch", "create"],
            _ if step.subject.is_patch => &["patch"],
            _ if stopped_at_a_read && action.creates() => &["create"],
            _ => &[],
        };
        let operation = match (&trial.result, object) {
            (Tried::Not(_), Some(object)) if !verbs.is_empty() => {
                let target = self.server.discovery.locate(object).await;
                target.map(|target| server::operation("get", &target))
            }
            _ => refused,
        };
        let mut needed = Vec::new();
        if let Some(operation) = operation {
            let name = object.map(|object| &*object.name);
            needed.extend(verbs.iter().map(|verb| (Operation { verb, ..operation.clone() }, name)));
        }
        if let Some((verb, old)) = step.removal()
            && let Some(target) = self.server.discovery.locate(old).await
        {
            needed.push((server::operation(verb, &target), Some(&old.name)));
        }
        let mut is_answered = false;
        for (operation, name) in needed {
            let may = self.server.may(&operation, name).await;
            is_answered |= may.is_some();
            trial.withheld.extend((may == Some(false)).then_some(operation));
        }
        if step.change.action == Action::Delete && !is_answered {
            trial.result = Tried::Not("the server did not say whether it may be deleted".into());
        }
    }
}
