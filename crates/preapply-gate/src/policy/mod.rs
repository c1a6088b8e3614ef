//! The one function that says what may reach the server.
//!
//! Nothing is passed on as it came. A [`Permit`] is a new request, built from the parts that
//! were understood, so the server cannot read it otherwise than the gate did.

#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE, UPGRADE};
use http::{Method, Request};

use crate::target::{self, Resource, Route, Target};

/// The groups that the API server itself serves, and so honours `dryRun` for.
const BUILT_IN: [&str; 20] = [
    "",
    "admissionregistration.k8s.io",
    "apiextensions.k8s.io",
    "apiregistration.k8s.io",
    "apps",
    "authorization.k8s.io",
    "autoscaling",
    "batch",
    "certificates.k8s.io",
    "coordination.k8s.io",
    "discovery.k8s.io",
    "events.k8s.io",
    "extensions",
    "flowcontrol.apiserver.k8s.io",
    "networking.k8s.io",
    "node.k8s.io",
    "policy",
    "rbac.authorization.k8s.io",
    "scheduling.k8s.io",
    "storage.k8s.io",
];
const READ_OPTIONS: [&str; 6] =
    ["continue", "fieldSelector", "hash", "labelSelector", "limit", "resourceVersion"];
const WRITE_OPTIONS: [&str; 3] = ["fieldManager", "fieldValidation", "force"];

/// A request that cannot change the cluster. Only [`decide`] makes one.
#[derive(Debug)]
pub struct Permit {
    request: Request<Bytes>,
    target: Option<Target>,
}

/// Why a request goes no further.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Denial {
    /// Above all DELETE: with a body, the server ignores `dryRun` in the query, and deletes.
    #[error("only reads, creates, updates and patches are safe to try")]
    Method,
    /// An upgrade or a watch.
    #[error("it needs a lasting connection")]
    Stream,
    /// A dry run of a token request makes a real token, and a GET can run a command in a pod.
    #[error("a request to a subresource may take effect even as a dry run")]
    Subresource,
    /// Not a path that the gate understands.
    #[error("its path is not plainly that of an object")]
    Path,
    /// Neither built in, nor shown by its APIService to be the API server's own.
    #[error("{} may be served by an extension that ignores dry runs", .0.group)]
    MayIgnoreDryRun(Resource),
}

/// What to send for `request`, if anything. `custom` holds the resources that CRDs serve.
pub fn decide(request: &Request<Bytes>, custom: &BTreeSet<Resource>) -> Result<Permit, Denial> {
    let method = request.method();
    if ![Method::GET, Method::POST, Method::PUT, Method::PATCH].contains(method) {
        return Err(Denial::Method);
    }
    let options = form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes());
    if request.headers().contains_key(UPGRADE) || options.clone().any(|(key, _)| key == "watch") {
        return Err(Denial::Stream);
    }
    let steps = target::split(request.uri().path()).ok_or(Denial::Path)?;
    let steps: Vec<&str> = steps.iter().map(String::as_str).collect();
    let is_read = method == Method::GET;
    let target = match Route::of(&steps) {
        Route::Document if is_read => None,
        Route::Main(target) if is_read => Some(target),
        Route::Main(target) => Some(writable(method, target, custom)?),
        Route::Subresource => return Err(Denial::Subresource),
        Route::Document | Route::Unknown => return Err(Denial::Path),
    };

    let mut query = form_urlencoded::Serializer::new(String::new());
    let (known_options, body) = if is_read {
        (&READ_OPTIONS[..], Bytes::new())
    } else {
        query.append_pair("dryRun", "All");
        (&WRITE_OPTIONS[..], request.body().clone())
    };
    query.extend_pairs(options.filter(|(key, _)| known_options.contains(&&**key)));
    // With no `Accept`, replies about objects are JSON, which the record's readers need.
    let header = if target.is_some() { CONTENT_TYPE } else { ACCEPT };
    let mut forward = Request::builder().method(method);
    if let Some(value) = request.headers().get(&header) {
        forward = forward.header(header, value);
    }
    let uri = format!("{}?{}", target::join(&steps), query.finish());
    let request = forward.uri(uri.trim_end_matches('?')).body(body).map_err(|_| Denial::Path)?;
    Ok(Permit { request, target })
}

impl Permit {
    /// The request to send.
    pub fn request(&self) -> &Request<Bytes> {
        &self.request
    }

    /// What it is about; none for discovery and the like.
    pub fn target(&self) -> Option<&Target> {
        self.target.as_ref()
    }
}

fn writable(
    method: &Method,
    target: Target,
    custom: &BTreeSet<Resource>,
) -> Result<Target, Denial> {
    let resource = &target.resource;
    if (method == Method::POST) != target.name.is_none() {
        Err(Denial::Path)
    } else if resource.group.is_empty() && resource.plural == "bindings" {
        // The old spelling of `pods/NAME/binding`.
        Err(Denial::Subresource)
    } else if BUILT_IN.contains(&&*resource.group) || custom.contains(resource) {
        Ok(target)
    } else {
        Err(Denial::MayIgnoreDryRun(target.resource))
    }
}
