//! Requests, as kube builds them, each with a description for errors.

use http::{HeaderValue, header};
use kube::client::Body;
use kube::core::params::{GetParams, ListParams, Patch, PatchParams, PostParams, WatchParams};
use kube::core::{ApiResource, DynamicObject, Resource, request};
use preapply_core::unstable::TOKEN_TYPE;
use serde_json::Value;

use crate::Error;

/// The name under which the server records our writes.
pub(crate) const MANAGER: &str = "preapply";
/// After this many seconds the server ends a watch.
pub(crate) const WATCH_SECONDS: u32 = 60;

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
    http: Result<http::Request<Vec<u8>>, Error>,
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
        let get = if self.is_read_whole() { Builder::get } else { Builder::get_metadata };
        self.request("get", Some(name), |builder| get(builder, name, &GetParams::default()))
    }

    pub(crate) fn list(&self, params: &ListParams) -> Request {
        let list = if self.is_read_whole() { Builder::list } else { Builder::list_metadata };
        self.request("list", None, |builder| list(builder, params))
    }

    /// The same as `get`, with all of the object whatever its kind.
    pub(crate) fn get_whole(&self, name: &str) -> Request {
        self.request("get", Some(name), |builder| builder.get(name, &GetParams::default()))
    }

    pub(crate) fn list_whole(&self, params: &ListParams) -> Request {
        self.request("list", None, |builder| builder.list(params))
    }

    pub(crate) fn list_metadata(&self, params: &ListParams) -> Request {
        self.request("list", None, |builder| builder.list_metadata(params))
    }

    /// What happens after `version` to the objects that `selection` lists.
    pub(crate) fn watch(&self, selection: &ListParams, version: &str) -> Request {
        let params = WatchParams {
            field_selector: selection.field_selector.clone(),
            label_selector: selection.label_selector.clone(),
            ..WatchParams::default().timeout(WATCH_SECONDS).disable_bookmarks()
        };
        self.request("watch", None, |builder| builder.watch(&params, version))
    }

    pub(crate) fn create(&self, manager: &str, object: &Value) -> Request {
        let params = PostParams { field_manager: Some(manager.into()), ..PostParams::default() };
        self.request("create", None, |builder| builder.create(&params, object.to_string().into()))
    }

    pub(crate) fn replace(&self, name: &str, object: &Value) -> Request {
        let params = PostParams { field_manager: Some(MANAGER.into()), ..PostParams::default() };
        self.request("update", Some(name), |it| {
            it.replace(name, &params, object.to_string().into())
        })
    }

    pub(crate) fn patch(&self, name: &str, patch: &Value) -> Request {
        let params = PatchParams { field_manager: Some(MANAGER.into()), ..PatchParams::default() };
        self.request("patch", Some(name), |it| it.patch(name, &params, &Patch::Merge(patch)))
    }

    /// Of other kinds the rules read only the metadata.
    fn is_read_whole(&self) -> bool {
        let has_status_to_read = matches!(
            (&*self.api_version, &*self.plural),
            ("v1", "persistentvolumeclaims" | "persistentvolumes" | "pods" | "services")
                | ("v1", "replicationcontrollers")
                | ("apps/v1", "deployments" | "daemonsets" | "statefulsets")
                | ("batch/v1", "jobs")
                | ("networking.k8s.io/v1", "ingresses")
        );
        has_status_to_read
            || ["serviceaccounts", "secrets", "configmaps", "namespaces"]
                .iter()
                .any(|plural| self.is_core(plural))
    }

    fn request(
        &self,
        verb: &str,
        name: Option<&str>,
        build: impl FnOnce(&Builder) -> Result<http::Request<Vec<u8>>, request::Error>,
    ) -> Request {
        let (group, version) = self.api_version.split_once('/').unwrap_or(("", &self.api_version));
        let resource = ApiResource {
            group: group.into(),
            version: version.into(),
            api_version: self.api_version.clone(),
            kind: String::new(),
            plural: self.plural.clone(),
        };
        let builder = Builder::new(DynamicObject::url_path(&resource, self.namespace.as_deref()));

        let mut action = format!("{verb} {}", self.plural);
        action.extend(name.map(|name| format!(" \"{name}\"")));
        action.extend(
            self.namespace.iter().map(|namespace| format!(" in namespace \"{namespace}\"")),
        );
        let http = build(&builder).map_err(|error| match (error, name) {
            (request::Error::Validation(_), Some(name)) => Error::InvalidName(name.into()),
            (error, _) => Error::Settings(format!("cannot {action}: {error}")),
        });
        Request { action, http }
    }
}

type Builder = request::Request;

impl Request {
    /// A request that kube's client made.
    pub(super) fn described(action: String, http: http::Request<Vec<u8>>) -> Self {
        Self { action, http: Ok(http) }
    }

    /// Its action for the log, without the names: a chart may have made those of a secret.
    pub(super) fn operation(&self) -> &str {
        let unnamed = self.action.split(" \"").next().unwrap_or_default();
        unnamed.trim_end_matches(" in namespace")
    }

    pub(super) fn is_write(&self) -> bool {
        self.http.as_ref().is_ok_and(|http| !http.method().is_safe())
    }

    pub(super) fn to_http(&self) -> Result<http::Request<Body>, Error> {
        let mut http = self.http.clone()?;
        let agent = HeaderValue::from_static(concat!("preapply/", env!("CARGO_PKG_VERSION")));
        let headers = http.headers_mut();
        headers.insert(header::USER_AGENT, agent);
        headers.entry(header::ACCEPT).or_insert(HeaderValue::from_static("application/json"));
        Ok(http.map(Body::from))
    }
}

/// Selects by name, which is also what RBAC's `resourceNames` asks of a list or watch.
pub(crate) fn named(name: &str) -> ListParams {
    let name = name.replace('\\', r"\\").replace(',', r"\,").replace('=', r"\=");
    ListParams::default().fields(&format!("metadata.name={name}"))
}

pub(crate) fn only_tokens() -> ListParams {
    ListParams::default().fields(&format!("type={TOKEN_TYPE}"))
}
