//! Plays the cluster to Helm. A dry run stores nothing, so Helm must hear that its writes took
//! effect, or it would stop at the first. What is sent to the server is the gate's affair alone.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use http::{Method, Request, StatusCode};
use preapply_core::ObjectId;
use preapply_core::unstable::Live;
use preapply_gate::unstable::{Exchange, Script};
use preapply_helm::unstable::{has_keep_policy, marked_release, ownership_marks, recorded_release};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::{coming_kinds, secrets};

const RECORD_PREFIX: &[u8] = b"sh.helm.release.v1.";
/// Well past the name, in either encoding of a record. A chart's own object may mention one later.
const RECORD_HEAD: usize = 160;

/// One run of Helm for one release.
pub(super) struct HelmScript {
    release: ObjectId,
    pretence: Pretence,
    log: Mutex<Log>,
    /// The body of the request that would create its record, once it has rendered the chart.
    record: watch::Sender<Option<Bytes>>,
    /// The objects that it has read, by path. It gets one back as the answer to a patch.
    found: Mutex<HashMap<String, Bytes>>,
}

/// What Helm hears in place of a read at which it would stop.
#[derive(Clone, Default)]
pub(super) struct Pretence {
    /// From this read of an object on, what it reads is its own.
    pub(super) owns_from: Option<usize>,
    /// An object that it may not read is absent.
    pub(super) forbidden_is_absent: bool,
    /// The release has been uninstalled, as it will be by the time it is replaced.
    pub(super) is_uninstalled: bool,
    /// Its record is refused, so that it goes no further.
    pub(super) refuses_record: bool,
    /// So is its first read of an object, which comes sooner.
    pub(super) refuses_reads: bool,
    /// Each Secret that it reads has other data.
    pub(super) makes_up_secrets: bool,
    /// The kinds of these CRDs are served.
    pub(super) definitions: Vec<Value>,
}

#[derive(Default)]
pub(super) struct Log {
    /// Each write, with whether it is to the release's record.
    pub(super) writes: Vec<(Exchange, bool)>,
    pub(super) foreign_objects: Vec<(ObjectId, Live)>,
    /// The reads of single objects so far: a template's lookups, then Helm's checks of ownership.
    pub(super) reads: usize,
    pub(super) has_record: bool,
    pub(super) forbidden_reads: Vec<Exchange>,
    /// The data of every Secret that Helm read or wrote.
    pub(super) secrets: Vec<Value>,
    /// Those that it read before it had rendered the chart.
    pub(super) looked_up: Vec<Value>,
}

impl Log {
    fn add_secrets(&mut self, exchange: &Exchange) {
        let values = secrets::in_exchange(exchange);
        if !self.has_record {
            self.looked_up.extend(values.iter().cloned());
        }
        self.secrets.extend(values);
    }

    /// The CRDs from `crds/` that the cluster lacks.
    pub(super) fn new_definitions(&self) -> Vec<Value> {
        self.definitions(|it| !it.outcome.as_ref().is_ok_and(|reply| reply.status == 409))
    }

    /// The CRDs from `crds/` whose write `counts`.
    pub(super) fn definitions(&self, counts: impl Fn(&&Exchange) -> bool) -> Vec<Value> {
        let early = self
            .writes
            .iter()
            .take_while(|(_, is_record)| !is_record)
            .map(|(exchange, _)| exchange);
        let sent =
            early.filter(counts).filter_map(|it| serde_json::from_slice::<Value>(&it.body).ok());
        sent.filter(|it| it["kind"] == "CustomResourceDefinition").collect()
    }
}

impl HelmScript {
    pub(super) fn new(release: ObjectId, pretence: Pretence) -> Self {
        let (log, record, found) = Default::default();
        Self { release, pretence, log, record, found }
    }

    pub(super) fn record(&self) -> watch::Receiver<Option<Bytes>> {
        self.record.subscribe()
    }

    fn found(&self) -> MutexGuard<'_, HashMap<String, Bytes>> {
        self.found.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn take_log(&self) -> Log {
        std::mem::take(&mut self.log())
    }

    fn log(&self) -> MutexGuard<'_, Log> {
        self.log.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// What a read would find without the release's records, and without its objects that are not kept.
    fn after_uninstall(&self, exchange: &Exchange) -> Option<(StatusCode, Bytes)> {
        let mut found =
            exchange.outcome.as_ref().ok().filter(|_| self.pretence.is_uninstalled)?.json();
        let is_gone = |object: &Value| {
            Live::deserialize(object).is_ok_and(|live| {
                let is_deleted = !has_keep_policy(&live.metadata.annotations);
                recorded_release(&live).or(marked_release(&live).filter(|_| is_deleted)).as_ref()
                    == Some(&self.release)
            })
        };
        if let Some(Value::Array(items)) = found.get_mut("items") {
            items.retain(|item| !is_gone(item));
            return exchange.target.is_some().then(|| (StatusCode::OK, found.to_string().into()));
        }
        is_gone(&found).then(|| status(StatusCode::NOT_FOUND, "NotFound"))
    }

    /// What it is `told` of Secrets, or else what the server said, with their data made up.
    fn made_up(
        &self,
        exchange: &Exchange,
        told: Option<&(StatusCode, Bytes)>,
    ) -> Option<(StatusCode, Bytes)> {
        let is_wanted = self.pretence.makes_up_secrets && secrets::is_about_secrets(exchange);
        let reply = exchange.outcome.as_ref().ok().filter(|_| is_wanted)?;
        let (status, body) =
            told.map_or((reply.status, &reply.body), |(status, body)| (*status, body));
        let mut found: Value = serde_json::from_slice(body).ok()?;
        secrets::make_up_data(&mut found);
        Some((status, found.to_string().into()))
    }

    /// The object with this release's marks, if it lacks them.
    fn disguise(&self, exchange: &Exchange) -> Option<(StatusCode, Bytes)> {
        let mut log = self.log();
        log.reads += 1;
        let reply = exchange.outcome.as_ref().ok().filter(|reply| reply.status.is_success())?;
        self.pretence.owns_from.filter(|first| log.reads >= *first && !log.has_record)?;
        let found = reply.json();
        let (id, live) = (identify(&found)?, Live::deserialize(&found).ok()?);
        let mut marked = found.clone();
        for (field, marks) in ownership_marks(&self.release).as_object()? {
            for (key, value) in marks.as_object()? {
                marked["metadata"][field][key] = value.clone();
            }
        }
        (marked != found).then(|| {
            log.foreign_objects.push((id, live));
            (StatusCode::OK, marked.to_string().into())
        })
    }
}

impl Script for HelmScript {
    /// Once it has its record, Helm goes on whatever the server says, one object after the other.
    fn respond_early(&self, request: &Request<Bytes>) -> Option<(StatusCode, Bytes)> {
        let body = match *request.method() {
            _ if self.pretence.refuses_record || !self.log().has_record => return None,
            Method::POST | Method::PUT => request.body().clone(),
            Method::PATCH => self.found().get(request.uri().path())?.clone(),
            _ => return None,
        };
        Some((StatusCode::OK, body))
    }

    fn respond(&self, exchange: &Exchange) -> Option<(StatusCode, Bytes)> {
        let target = exchange.target.as_ref();
        self.log().add_secrets(exchange);
        let is_forbidden = exchange.outcome.as_ref().is_ok_and(|reply| reply.status == 403);
        if exchange.method == Method::GET
            && target.is_none()
            && !self.pretence.definitions.is_empty()
        {
            let said = exchange.outcome.as_ref().ok()?.json();
            let told = coming_kinds::discovery(&self.pretence.definitions, &exchange.path, &said);
            return told.map(|told| (StatusCode::OK, told.to_string().into()));
        } else if exchange.method == Method::GET {
            if is_forbidden {
                self.log().forbidden_reads.push(exchange.clone());
                if self.pretence.forbidden_is_absent {
                    return Some(status(StatusCode::NOT_FOUND, "NotFound"));
                }
            }
            let is_named = target.is_some_and(|it| it.name.is_some());
            if is_named && self.pretence.refuses_reads {
                return Some(status(StatusCode::FORBIDDEN, "Forbidden"));
            }
            if let Some(reply) =
                exchange.outcome.as_ref().ok().filter(|it| is_named && it.status.is_success())
            {
                self.found().insert(exchange.path.clone(), reply.body.clone());
            }
            let told = self
                .after_uninstall(exchange)
                .or_else(|| is_named.then(|| self.disguise(exchange))?);
            return self.made_up(exchange, told.as_ref()).or(told);
        } else if exchange.method == Method::DELETE {
            return None;
        }
        let plural = target.map_or("", |it| &it.resource.plural);
        let head = &exchange.body[..exchange.body.len().min(RECORD_HEAD)];
        let is_record = matches!(plural, "secrets" | "configmaps")
            && head.windows(RECORD_PREFIX.len()).any(|part| part == RECORD_PREFIX);
        let is_create = exchange.method == Method::POST;
        let mut log = self.log();
        if is_create || is_forbidden || !is_record {
            log.writes.push((exchange.clone(), is_record));
        }
        log.has_record |= is_record;
        if is_record && is_create {
            self.record.send_replace(Some(exchange.body.clone()));
        }
        if is_record && self.pretence.refuses_record {
            return Some(status(StatusCode::FORBIDDEN, "Forbidden"));
        }
        if plural == "customresourcedefinitions" && !log.has_record {
            // It is from `crds/`. Helm waits for one that it has made, and skips one that is there.
            return Some(status(StatusCode::CONFLICT, "AlreadyExists"));
        }
        let is_refused = !exchange.outcome.as_ref().is_ok_and(|reply| reply.status.is_success());
        // A patch is no object to send back, and Helm goes on after one that fails.
        (is_refused && exchange.method != Method::PATCH)
            .then(|| (StatusCode::OK, exchange.body.clone()))
    }
}

fn status(code: StatusCode, reason: &str) -> (StatusCode, Bytes) {
    let body = json!({
        "apiVersion": "v1", "kind": "Status", "status": "Failure",
        "code": code.as_u16(), "reason": reason,
    });
    (code, body.to_string().into())
}

/// The object that `body` is.
pub(super) fn identify(body: &Value) -> Option<ObjectId> {
    let metadata = &body["metadata"];
    Some(ObjectId::new(
        body["apiVersion"].as_str()?,
        body["kind"].as_str()?,
        metadata["namespace"].as_str(),
        metadata["name"].as_str()?,
    ))
}
