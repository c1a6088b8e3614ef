//! What preapply asks the server itself during a dry run. It passes the gate's policy too.

use std::sync::Arc;

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{Method, Request, StatusCode};
use preapply_core::ObjectId;
use preapply_core::unstable::{Operation, Reply, Tried};
use preapply_gate::unstable::{self as gate, Exchange, Memo, Resource, Target, Upstream};
use serde_json::{Value, json};
use tokio::sync::watch;

use super::discovery::Discovery;

/// After so many requests with no answer, the rest are not tried.
const MOST_UNANSWERED: usize = 8;

/// One cluster, as a dry run reaches it.
pub struct Server {
    pub(super) upstream: Arc<Upstream>,
    pub(super) discovery: Discovery,
    reviews: Memo<Operation, Option<bool>>,
}

impl Server {
    /// One of which nothing has been asked yet.
    pub fn new(upstream: Upstream) -> Self {
        let (upstream, reviews) = (Arc::new(upstream), Memo::default());
        Self { discovery: Discovery::new(Arc::clone(&upstream)), upstream, reviews }
    }

    /// The status with which it turns away even a request that every API server answers. Its
    /// 404s would else pass for absent things.
    pub async fn refuses_everything(&self) -> Option<StatusCode> {
        let request = Request::get("/api").body(Bytes::new()).ok()?;
        let status = self.upstream.exchange(request).await.outcome.ok()?.status;
        [StatusCode::UNAUTHORIZED, StatusCode::NOT_FOUND].contains(&status).then_some(status)
    }

    /// Counts the requests that went unanswered, or were turned away as unauthorized.
    pub fn outages(&self) -> watch::Receiver<usize> {
        self.upstream.outages()
    }

    /// Whether a request went unanswered, or was turned away as unauthorized.
    pub fn has_faltered(&self) -> bool {
        *self.outages().borrow() > 0
    }

    pub(super) fn is_silent(&self) -> bool {
        *self.outages().borrow() >= MOST_UNANSWERED
    }

    /// An exchange in the terms of the rules.
    pub(super) fn interpret(&self, exchange: &Exchange) -> Tried {
        match (&exchange.outcome, &exchange.target) {
            (Ok(reply), Some(target)) => Tried::Replied(Reply {
                operation: operation(verb(&exchange.method, target), target),
                code: reply.status.as_u16(),
                body: reply.json(),
                warnings: reply.warnings.clone(),
            }),
            (Ok(_), None) => Tried::Not("its provider wrote to no object".into()),
            (Err(failure), _) => Tried::Not(failure.to_string()),
        }
    }

    /// A dry run of creating `body` in the collection of `target`.
    pub(super) async fn create(&self, target: &Target, body: Bytes) -> Tried {
        let collection = Target { name: None, ..target.clone() };
        self.write(Method::POST, collection.path(), "application/json", body).await
    }

    /// A dry run of a server-side apply.
    pub(super) async fn apply(&self, target: &Target, manager: &str, body: &Value) -> Tried {
        let manager: String = form_urlencoded::byte_serialize(manager.as_bytes()).collect();
        let uri = format!("{}?fieldManager={manager}", target.path());
        self.write(Method::PATCH, uri, "application/apply-patch+yaml", body.to_string().into())
            .await
    }

    /// The live object, if it is there and may be read.
    pub(super) async fn read(&self, object: &ObjectId) -> Option<gate::Reply> {
        let request =
            Request::get(self.discovery.locate(object).await?.path()).body(Bytes::new()).ok()?;
        self.upstream.exchange(request).await.outcome.ok().filter(|reply| reply.status.is_success())
    }

    /// Whether this identity may do `operation` to the object `name`; `None` if nothing says.
    pub(super) async fn may(&self, operation: &Operation, name: Option<&str>) -> Option<bool> {
        // Most roles name no objects, so one review serves a whole collection.
        let to_all = self.reviews.get(operation.clone(), self.review(operation, None)).await;
        if to_all == Some(false) && name.is_some() {
            self.review(operation, name).await
        } else {
            to_all
        }
    }

    async fn review(&self, operation: &Operation, name: Option<&str>) -> Option<bool> {
        let Operation { namespace, group, plural, verb, .. } = operation;
        // The server takes a namespace to be in itself.
        let itself = name.filter(|_| group.is_empty() && plural == "namespaces");
        let review = json!({"spec": {"resourceAttributes": {
            "namespace": namespace.as_deref().or(itself),
            "group": group, "resource": plural, "verb": verb, "name": name,
        }}});
        let resource = resource("authorization.k8s.io", "v1", "selfsubjectaccessreviews");
        let reviews = Target { resource, namespace: None, name: None };
        match self.create(&reviews, review.to_string().into()).await {
            Tried::Replied(reply) => reply.body["status"]["allowed"].as_bool(),
            _ => None,
        }
    }

    async fn write(&self, method: Method, uri: String, format: &str, body: Bytes) -> Tried {
        match Request::builder().method(method).uri(uri).header(CONTENT_TYPE, format).body(body) {
            Ok(request) => self.interpret(&self.upstream.exchange(request).await),
            Err(error) => Tried::Not(error.to_string()),
        }
    }
}

pub(super) fn operation(verb: &'static str, target: &Target) -> Operation {
    let Resource { group, version, plural } = target.resource.clone();
    Operation { namespace: target.namespace.clone(), group, version, plural, verb }
}

pub(super) fn resource(group: &str, version: &str, plural: &str) -> Resource {
    Resource { group: group.into(), version: version.into(), plural: plural.into() }
}

fn verb(method: &Method, target: &Target) -> &'static str {
    match *method {
        Method::POST => "create",
        Method::PUT => "update",
        Method::PATCH => "patch",
        _ if target.name.is_none() => "list",
        _ => "get",
    }
}
