//! The paths, headers and descriptions of requests.

use http::{Method, header};
use kube::client::Body;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// The objects of one kind, in one namespace or in all.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Collection {
    pub(crate) api_version: String,
    pub(crate) plural: String,
    pub(crate) namespace: Option<String>,
}

pub(crate) struct Request {
    /// In RBAC's words, such as `get serviceaccounts "default" in namespace "a"`.
    pub(crate) action: String,
    method: Method,
    uri: String,
    accept: String,
    body: Vec<u8>,
}

impl Collection {
    pub(crate) fn core(plural: &str, namespace: Option<&str>) -> Self {
        Self {
            api_version: "v1".into(),
            plural: plural.into(),
            namespace: namespace.map(Into::into),
        }
    }

    pub(crate) fn is_core(&self, plural: &str) -> bool {
        self.api_version == "v1" && self.plural == plural
    }

    pub(crate) fn get(&self, name: &str) -> Request {
        self.request("get", Method::GET, Some(name)).accepting(self, "PartialObjectMetadata")
    }

    pub(crate) fn list(&self) -> Request {
        self.request("list", Method::GET, None).accepting(self, "PartialObjectMetadataList")
    }

    pub(crate) fn watch(&self) -> Request {
        self.request("watch", Method::GET, None).with("watch", "true")
    }

    pub(crate) fn create(&self, object: &Value) -> Request {
        Request { body: object.to_string().into(), ..self.request("create", Method::POST, None) }
            .with("fieldManager", "preapply")
    }

    pub(crate) fn patch(&self, name: &str, patch: &Value) -> Request {
        Request {
            body: patch.to_string().into(),
            ..self.request("patch", Method::PATCH, Some(name))
        }
        .with("fieldManager", "preapply")
    }

    fn request(&self, verb: &str, method: Method, name: Option<&str>) -> Request {
        let (mut uri, mut action) = (root(&self.api_version), format!("{verb} {}", self.plural));
        uri.extend(
            self.namespace.iter().map(|namespace| format!("/namespaces/{}", escape(namespace))),
        );
        uri.extend(
            [self.plural.as_str()].into_iter().chain(name).map(|step| format!("/{}", escape(step))),
        );
        action.extend(name.map(|name| format!(" \"{name}\"")));
        action.extend(
            self.namespace.iter().map(|namespace| format!(" in namespace \"{namespace}\"")),
        );
        Request { method, ..Request::get(&action, uri) }
    }
}

impl Request {
    pub(crate) fn version() -> Self {
        Self::get("read the version", "/version".into())
    }

    pub(crate) fn discovery(api_version: &str) -> Self {
        Self::get(&format!("discover {api_version}"), root(api_version))
    }

    /// Adds a query parameter, unless its value is empty.
    pub(crate) fn with(mut self, key: &str, value: &str) -> Self {
        if !value.is_empty() {
            let separator = if self.uri.contains('?') { '&' } else { '?' };
            self.uri += &format!("{separator}{key}={}", escape(value));
        }
        self
    }

    /// Selects by name, which is also what RBAC's `resourceNames` asks of a list or watch.
    pub(crate) fn named(self, name: &str) -> Self {
        self.with("fieldSelector", &format!("metadata.name={name}"))
    }

    pub(crate) fn only_tokens(self) -> Self {
        self.with("fieldSelector", &format!("type={}", preapply_core::unstable::TOKEN_TYPE))
    }

    pub(super) fn to_http(&self) -> http::Result<http::Request<Body>> {
        let content_type = if self.method == Method::PATCH {
            "application/merge-patch+json"
        } else {
            "application/json"
        };
        http::Request::builder()
            .method(&self.method)
            .uri(&self.uri)
            .header(header::ACCEPT, &self.accept)
            .header(header::CONTENT_TYPE, content_type)
            .header(header::USER_AGENT, concat!("preapply/", env!("CARGO_PKG_VERSION")))
            .body(self.body.clone().into())
    }

    fn get(action: &str, uri: String) -> Self {
        Self {
            action: action.into(),
            method: Method::GET,
            uri,
            accept: "application/json".into(),
            body: Vec::new(),
        }
    }

    /// Asks for metadata only, but for the few kinds of which the rules read more.
    fn accepting(mut self, collection: &Collection, partial_kind: &str) -> Self {
        if !["serviceaccounts", "secrets", "configmaps", "namespaces"]
            .iter()
            .any(|plural| collection.is_core(plural))
        {
            self.accept = format!("application/json;as={partial_kind};g=meta.k8s.io;v=v1");
        }
        self
    }
}

fn root(api_version: &str) -> String {
    match api_version.split_once('/') {
        Some((group, version)) => format!("/apis/{}/{}", escape(group), escape(version)),
        None => format!("/api/{}", escape(api_version)),
    }
}

fn escape(text: &str) -> impl std::fmt::Display {
    utf8_percent_encode(text, ESCAPED)
}
