//! Puts the writes of one provider block to its server, a few at a time.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use futures::StreamExt;
use preapply_core::unstable::{Action, Config, Operation, Reply, Style, Trial, Tried, Write};
use preapply_gate::unstable::{Answer, Target};
use preapply_plugin::unstable::Error;

use super::pool::{OnDemand, Pool};
use super::server::{self, Server};
use super::station::Launch;
use super::{AT_ONCE, kubectl, manifest, typed};

/// How many manifests the provider writes before it slows itself down.
const MANIFEST_BURST: usize = 10;
/// Every cluster has it, and unlike `default` it seldom has limits that would change an object.
pub(super) const STAND_IN: &str = "kube-public";
const PROGRESS_EVERY: Duration = Duration::from_secs(2);

struct Run<'a> {
    server: &'a Server,
    config: &'a Config,
    typed: OnDemand<'a>,
    kubectl: OnDemand<'a>,
    manifests: Pool<'a>,
    has_many_manifests: bool,
    /// The server is slow to say that a namespace is absent, so each type asks once.
    absent: Mutex<HashMap<(String, String), Reply>>,
}

/// One trial for each of `writes`, in their order.
pub(crate) async fn try_all(
    server: &Server,
    launch: &Launch,
    config: &Config,
    writes: &[Write],
) -> Vec<Trial> {
    let manifests = writes.iter().filter(|write| write.style == Style::Manifest);
    let run = Run {
        server,
        config,
        typed: OnDemand::new(launch, server.upstream.clone(), Answer::Ticket),
        kubectl: OnDemand::new(launch, server.upstream.clone(), Answer::Reply),
        manifests: Pool::new(launch, &server.upstream),
        has_many_manifests: manifests.count() > MANIFEST_BURST,
        absent: Mutex::default(),
    };
    let (run, began) = (&run, Instant::now());
    tracing::info!("asking the server about the plan's writes");
    let numbered = (0..writes.len()).map(|at| async move { (at, run.trial(&writes[at]).await) });
    let mut finished = futures::stream::iter(numbered).buffer_unordered(AT_ONCE);
    let (mut trials, mut done, mut shown) =
        (vec![Trial::default(); writes.len()], 0, Instant::now());
    while let Some((at, trial)) = finished.next().await {
        (trials[at], done) = (trial, done + 1);
        if shown.elapsed() > PROGRESS_EVERY {
            tracing::info!("dry run: {done} of {} writes", writes.len());
            shown = Instant::now();
        }
    }
    tracing::debug!("the dry run of {done} writes took {:.2?}", began.elapsed());
    trials
}

impl Run<'_> {
    async fn trial(&self, write: &Write) -> Trial {
        if self.server.is_silent() {
            return Trial::not("the server stopped answering");
        }
        let mut trial = if write.step.action == Action::Delete {
            Trial::default()
        } else if let Some(homeless) = write.with_any_namespace() {
            let unknown = Tried::Not("its namespace will not be known until the apply".into());
            self.in_stand_in(&homeless, unknown).await
        } else {
            self.in_its_namespace(write).await
        };
        if let Tried::Replied(reply) = &trial.result
            && reply.lacks_api()
            && self.server.serves(&reply.operation).await
        {
            trial = Trial::not("the server answered 404 for an API that it serves");
        }
        self.review(write, &mut trial).await;
        if let Some(class) = write.awaited_class(&trial) {
            trial.class = self.server.storage_class(class).await;
        }
        if let Some((pod, object)) = write.pod_to_try(&trial).zip(write.object.as_ref()) {
            let resource = server::resource("", "v1", "pods");
            let pods = Target { resource, namespace: object.namespace.clone(), name: None };
            if let Tried::Replied(reply) = self.server.create(&pods, pod.to_string().into()).await {
                trial.pod = Some(reply);
            }
        }
        trial
    }

    /// If that is absent, it is tried in another too, where validation is the same.
    async fn in_its_namespace(&self, write: &Write) -> Trial {
        let key = write
            .object
            .as_ref()
            .filter(|_| write.step.action.creates() && write.style != Style::Patch);
        let key = key.and_then(|object| {
            let what =
                format!("{} {} {}", write.address.resource_type(), object.api_version, object.kind);
            Some((object.namespace.clone()?, what))
        });
        let known = key.as_ref().and_then(|key| self.absent().get(key).cloned());
        let refusal = match known {
            Some(refusal) => refusal,
            None => match self.attempt(write, None).await {
                Trial { result: Tried::Replied(reply), .. }
                    if reply.lacks_namespace() && reply.operation.verb != "get" =>
                {
                    reply
                }
                trial => return trial,
            },
        };
        self.absent().extend(key.map(|key| (key, refusal.clone())));
        self.in_stand_in(write, Tried::Replied(refusal)).await
    }

    /// `own` is how it went in its own namespace.
    async fn in_stand_in(&self, write: &Write, own: Tried) -> Trial {
        let mut trial = self.attempt(write, Some(STAND_IN)).await;
        if let Tried::Replied(reply) = std::mem::replace(&mut trial.result, own) {
            trial.stand_in = Some(reply);
        }
        trial
    }

    fn absent(&self) -> MutexGuard<'_, HashMap<(String, String), Reply>> {
        self.absent.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn attempt(&self, write: &Write, namespace: Option<&str>) -> Trial {
        let Self { server, config, .. } = self;
        let stations = match write.style {
            Style::Manifest => {
                if self.has_many_manifests
                    && let Some(trial) = manifest::screen(server, write, namespace).await
                {
                    return trial;
                }
                self.manifests.next()
            }
            Style::Kubectl => &self.kubectl,
            _ => &self.typed,
        };
        let attempted = stations.run(|at| async move {
            match write.style {
                Style::Manifest => manifest::attempt(&at, server, config, write, namespace).await,
                Style::Kubectl => kubectl::attempt(&at, server, config, write, namespace).await,
                _ => typed::attempt(&at, server, config, write, namespace).await,
            }
        });
        attempted.await.unwrap_or_else(|failure| match failure {
            // Terraform's own plan got past this, so it says nothing of the apply.
            Error::Refused(_) => Trial::not("its provider could not plan it again"),
            failure => Trial::not(failure.to_string()),
        })
    }

    /// Asks about a delete, which no dry run may try, and about the rights that a 403 may hide.
    async fn review(&self, write: &Write, trial: &mut Trial) {
        let mut needed = Vec::new();
        if let Tried::Replied(Reply { code: 403, operation, .. }) = &trial.result {
            let name = write.object.as_ref().map(|object| &*object.name);
            let verbs: &[_] = match write.style {
                Style::Manifest if write.step.action.creates() => &["patch", "create"],
                Style::Patch => &["patch"],
                _ => &[],
            };
            needed.extend(verbs.iter().map(|verb| (Operation { verb, ..operation.clone() }, name)));
        }
        if let Some((verb, old)) = write.removal()
            && let Some(target) = self.server.locate(old).await
        {
            needed.push((server::operation(verb, &target), Some(&old.name)));
        }
        let mut is_answered = false;
        for (operation, name) in needed {
            let may = self.server.may(&operation, name).await;
            is_answered |= may.is_some();
            trial.withheld.extend((may == Some(false)).then_some(operation));
        }
        if write.step.action == Action::Delete && !is_answered {
            trial.result = Tried::Not("the server did not say whether it may be deleted".into());
        }
    }
}
