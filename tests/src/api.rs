//! Blocking requests to a cluster's API, as its administrator.

use std::time::Duration;

use anyhow::{Context, Result};
use kube::config::{Config, KubeConfigOptions, Kubeconfig};
use serde_json::{Value, json};
use tokio::runtime::{Builder, Runtime};

use crate::json::text;
use crate::mirror::Mirror;
use crate::run::eventually;

/// The administrator's client. Paths are the API's own, such as `/api/v1/namespaces`.
///
/// Threads may share it. It must not be used inside an async runtime.
pub struct Api {
    client: kube::Client,
    runtime: Runtime,
}

impl Api {
    /// The object or list at `path`; none if it does not exist.
    #[track_caller]
    pub fn get(&self, path: &str) -> Option<Value> {
        match self.request("GET", path, None) {
            Err(error) if is_not_found(&error) => None,
            other => Some(other.expect("the request succeeds")),
        }
    }

    /// Creates an object in the collection at `path`, and returns it.
    #[track_caller]
    pub fn create(&self, path: &str, object: Value) -> Value {
        self.request("POST", path, Some(object)).expect("the request succeeds")
    }

    /// Applies a JSON merge patch, and returns the object.
    #[track_caller]
    pub fn patch(&self, path: &str, patch: Value) -> Value {
        self.request("PATCH", path, Some(patch)).expect("the request succeeds")
    }

    /// Deletes an object.
    #[track_caller]
    pub fn delete(&self, path: &str) {
        self.request("DELETE", path, None).expect("the request succeeds");
    }

    /// Waits until the object at `path` exists and passes `test`.
    #[track_caller]
    pub fn wait_for(&self, path: &str, test: impl Fn(&Value) -> bool) -> Value {
        eventually(path, || self.get(path).filter(&test))
    }

    /// Creates a namespace, and waits for its `default` account.
    #[track_caller]
    pub fn create_namespace(&self, name: &str) {
        self.create("/api/v1/namespaces", json!({"metadata": {"name": name}}));
        self.wait_for(&format!("/api/v1/namespaces/{name}/serviceaccounts/default"), |_| true);
    }

    /// Registers a ready node, which has only the taints that `node` gives it.
    #[track_caller]
    pub fn add_node(&self, mut node: Value) {
        let name = text(&node["metadata"]["name"]).to_owned();
        node["metadata"]["labels"]["kubernetes.io/hostname"] = json!(name);
        node["metadata"]["labels"]["kubernetes.io/os"] = json!("linux");
        node["status"]["capacity"] = node["status"]["allocatable"].clone();
        node["status"]["conditions"] = json!([{"type": "Ready", "status": "True"}]);
        // The server taints a new node as not ready.
        let taints = json!({"spec": {"taints": node["spec"]["taints"]}});
        self.create("/api/v1/nodes", node);
        self.patch(&format!("/api/v1/nodes/{name}"), taints);
    }

    /// Follows the collection at `path`, which may have a query.
    pub fn mirror(&self, path: &str) -> Mirror {
        Mirror::start(&self.runtime, self.client.clone(), path)
    }

    /// Any request. A reply that is not JSON comes back as a string.
    pub fn request(&self, method: &str, path: &str, body: Option<Value>) -> Result<Value> {
        let format = if method == "PATCH" { "merge-patch+json" } else { "json" };
        let request = http::Request::builder()
            .method(method)
            .uri(path)
            .header("Content-Type", format!("application/{format}"))
            .body(body.map(|body| body.to_string().into_bytes()).unwrap_or_default())?;
        let reply = self.runtime.block_on(self.client.request_text(request));
        let text = reply.with_context(|| format!("{method} {path}"))?;
        Ok(serde_json::from_str(&text).unwrap_or(Value::String(text)))
    }

    pub(crate) fn new(kubeconfig: Value) -> Result<Self> {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let client = runtime.block_on(async {
            let kubeconfig: Kubeconfig = serde_json::from_value(kubeconfig)?;
            let options = KubeConfigOptions::default();
            let mut config = Config::from_custom_kubeconfig(kubeconfig, &options).await?;
            config.proxy_url = None;
            config.default_retry = false;
            config.read_timeout = Some(Duration::from_secs(60));
            anyhow::Ok(kube::Client::try_from(config)?)
        })?;
        Ok(Self { client, runtime })
    }
}

fn is_not_found(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(kube::Error::Api(status)) if status.code == 404)
}
