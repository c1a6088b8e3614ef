//! Plays the cluster to Helm. A dry run stores nothing, so Helm must hear that its writes took
//! effect, or it would stop at the first. What is sent to the server is the gate's affair alone.

use std::sync::{Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use http::{Method, StatusCode};
use preapply_core::ObjectId;
use preapply_core::unstable::Live;
use preapply_gate::unstable::{Exchange, Script};
use preapply_helm::unstable::ownership_marks;
use serde::Deserialize;
use serde_json::{Value, json};

use super::secrets;

const RECORD_PREFIX: &[u8] = b"sh.helm.release.v1.";
/// Well past the name, in either encoding of a record. A chart's own object may mention one later.
const RECORD_HEAD: usize = 160;

/// One run of Helm for one release.
pub(super) struct HelmScript {
    release: ObjectId,
    pretence: Pretence,
    log: Mutex<Log>,
}

/// What Helm hears in place of a read at which it would stop.
#[derive(Clone, Copy, Default)]
pub(super) struct Pretence {
    /// From this read of an object on, what it reads is its own.
    pub(super) owns_from: Option<usize>,
    /// An object that it may not read is absent.
    pub(super) forbidden_is_absent: bool,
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
}

impl HelmScript {
    pub(super) fn new(release: ObjectId, pretence: Pretence) -> Self {
        Self { release, pretence, log: Mutex::default() }
    }

    pub(super) fn take_log(&self) -> Log {
        std::mem::take(&mut self.log())
    }

    fn log(&self) -> MutexGuard<'_, Log> {
        self.log.lock().unwrap_or_else(PoisonError::into_inner)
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
    fn respond(&self, exchange: &Exchange) -> Option<(StatusCode, Bytes)> {
        let target = exchange.target.as_ref();
        self.log().secrets.extend(secrets::in_exchange(exchange));
        let is_forbidden = exchange.outcome.as_ref().is_ok_and(|reply| reply.status == 403);
        if exchange.method == Method::GET {
            if is_forbidden {
                self.log().forbidden_reads.push(exchange.clone());
                if self.pretence.forbidden_is_absent {
                    return Some(status(StatusCode::NOT_FOUND, "NotFound"));
                }
            }
            return target.and_then(|it| it.name.as_ref()).and_then(|_| self.disguise(exchange));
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
