//! Plays the cluster to Helm. A dry run stores nothing, so Helm must hear that its writes took
//! effect, or it would stop at the first. What is sent to the server is the gate's affair alone.

use std::sync::{Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use http::{Method, StatusCode};
use preapply_core::ObjectId;
use preapply_core::unstable::{Live, ownership_marks};
use preapply_gate::unstable::{Exchange, Script};
use serde::Deserialize;
use serde_json::{Value, json};

const RECORD_PREFIX: &[u8] = b"sh.helm.release.v1.";
/// Well past the name, in either encoding of a record. A chart's own object may mention one later.
const RECORD_HEAD: usize = 160;

/// One run of Helm for one release.
pub(super) struct HelmScript {
    release: ObjectId,
    /// From this read of an object on, Helm hears that what it reads is its own.
    pretend_from: Option<usize>,
    log: Mutex<Log>,
}

#[derive(Default)]
pub(super) struct Log {
    /// Each write, with whether it creates the release's record.
    pub(super) writes: Vec<(Exchange, bool)>,
    pub(super) strangers: Vec<(ObjectId, Live)>,
    /// The reads of single objects so far: a template's lookups, then Helm's checks of ownership.
    pub(super) reads: usize,
    pub(super) has_record: bool,
}

impl HelmScript {
    pub(super) fn new(release: ObjectId, pretend_from: Option<usize>) -> Self {
        Self { release, pretend_from, log: Mutex::default() }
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
        self.pretend_from.filter(|first| log.reads >= *first && !log.has_record)?;
        let found = reply.json();
        let (id, live) = (identify(&found)?, Live::deserialize(&found).ok()?);
        let mut marked = found.clone();
        for (field, marks) in ownership_marks(&self.release).as_object()? {
            for (key, value) in marks.as_object()? {
                marked["metadata"][field][key] = value.clone();
            }
        }
        (marked != found).then(|| {
            log.strangers.push((id, live));
            (StatusCode::OK, marked.to_string().into())
        })
    }
}

impl Script for HelmScript {
    fn answer(&self, exchange: &Exchange) -> Option<(StatusCode, Bytes)> {
        let target = exchange.target.as_ref();
        if exchange.method == Method::GET {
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
        if is_create || !is_record {
            log.writes.push((exchange.clone(), is_record));
        }
        log.has_record |= is_record;
        if plural == "customresourcedefinitions" && !log.has_record {
            // It is from `crds/`. Helm waits for one that it has made, and skips one that is there.
            let taken = json!({
                "apiVersion": "v1", "kind": "Status", "status": "Failure",
                "code": 409, "reason": "AlreadyExists",
            });
            return Some((StatusCode::CONFLICT, taken.to_string().into()));
        }
        let is_refused = !exchange.outcome.as_ref().is_ok_and(|reply| reply.status.is_success());
        // A patch is no object to send back, and Helm goes on after one that fails.
        (is_refused && exchange.method != Method::PATCH)
            .then(|| (StatusCode::OK, exchange.body.clone()))
    }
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
