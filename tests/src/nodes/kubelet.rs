//! No container runs. A pod on a node becomes ready, or succeeds if it is not to be restarted,
//! unless it lacks a ConfigMap, a Secret or a key, or an image is called `absent` or `crash`.
//! One that is called `slow` takes a while to start.

use std::time::{Duration, SystemTime};

use anyhow::Result;
use serde_json::{Value, json};

use crate::api::Api;
use crate::json::{items, text};
use crate::mirror::Mirror;

const SLOW_START: Duration = Duration::from_secs(8);

pub(super) struct Kubelet {
    pub(super) pods: Mirror,
    pub(super) secrets: Mirror,
    config_maps: Mirror,
}

impl Kubelet {
    pub(super) fn new(api: &Api) -> Self {
        let [pods, secrets, config_maps] =
            ["pods", "secrets", "configmaps"].map(|it| api.mirror(&format!("/api/v1/{it}")));
        Self { pods, secrets, config_maps }
    }

    pub(super) fn tend(&self, api: &Api) {
        let is_waiting = |pod: &Value| {
            pod["spec"]["nodeName"].is_string() && pod["status"]["phase"] == "Pending"
        };
        for pod in self.pods.matching(|it| is_deleted(it) || is_waiting(it)) {
            let _ = self.advance(api, &pod);
        }
    }

    fn advance(&self, api: &Api, pod: &Value) -> Result<()> {
        let [namespace, name] = ["namespace", "name"].map(|it| text(&pod["metadata"][it]));
        let path = format!("/api/v1/namespaces/{namespace}/pods/{name}");
        // A StatefulSet's next pod has the same name.
        let same = json!({"uid": pod["metadata"]["uid"]});
        if is_deleted(pod) {
            let options = json!({"gracePeriodSeconds": 0, "preconditions": same});
            return api.request("DELETE", &path, Some(options)).map(drop);
        }
        let (phase, state) = self.state(pod);
        if pod["status"]["containerStatuses"][0]["state"] == state {
            return Ok(());
        }
        let is_ready = state["running"].is_object();
        let restarts = if phase == "Running" && !is_ready { 5 } else { 0 };
        let last = if restarts > 0 { json!({"terminated": {"exitCode": 1}}) } else { json!({}) };
        let containers = items(&pod["spec"]["containers"]).map(|it| {
            json!({"name": it["name"], "image": it["image"], "imageID": "", "ready": is_ready, "restartCount": restarts, "state": state, "lastState": last})
        });
        let ready = json!({"type": "Ready", "status": if is_ready { "True" } else { "False" }, "lastTransitionTime": pod["metadata"]["creationTimestamp"]});
        let status = json!({"phase": phase, "conditions": [ready], "containerStatuses": Value::from_iter(containers)});
        let patch = json!({"metadata": same, "status": status});
        api.request("PATCH", &format!("{path}/status"), Some(patch)).map(drop)
    }

    /// The phase of `pod`, and the state of its containers.
    fn state(&self, pod: &Value) -> (&'static str, Value) {
        let runs = |image| containers(pod).any(|it| text(&it["image"]).starts_with(image));
        let waiting = |reason: &str| json!({"waiting": {"reason": reason}});
        let ended = |code: u8| json!({"terminated": {"exitCode": code}});
        match (runs("crash"), text(&pod["spec"]["restartPolicy"])) {
            _ if runs("absent") => ("Pending", waiting("ImagePullBackOff")),
            _ if runs("slow") && is_young(pod) => ("Pending", waiting("ContainerCreating")),
            _ if self.lacks_something(pod) => ("Pending", waiting("CreateContainerConfigError")),
            (true, "Never") => ("Failed", ended(1)),
            (true, _) => ("Running", waiting("CrashLoopBackOff")),
            (false, "Always") => ("Running", json!({"running": {}})),
            (false, _) => ("Succeeded", ended(0)),
        }
    }

    fn lacks_something(&self, pod: &Value) -> bool {
        let is_mounted = |volume: &&Value| {
            containers(pod)
                .flat_map(|it| items(&it["volumeMounts"]))
                .any(|it| it["name"] == volume["name"])
        };
        let variables = containers(pod).flat_map(|it| items(&it["env"]));
        let sources = items(&pod["spec"]["volumes"])
            .filter(is_mounted)
            .chain(containers(pod).flat_map(|it| items(&it["envFrom"])))
            .chain(variables.map(|it| &it["valueFrom"]));
        sources.filter_map(Value::as_object).flatten().any(|(field, wanted)| {
            let store = match field {
                _ if wanted["optional"] == true => return false,
                field if field.starts_with("secret") => &self.secrets,
                field if field.starts_with("configMap") => &self.config_maps,
                _ => return false,
            };
            let name = wanted.get("secretName").unwrap_or(&wanted["name"]);
            store.beside(pod, name).is_none_or(|live| {
                let mut keys = items(&wanted["items"]).chain([wanted]).map(|it| text(&it["key"]));
                keys.any(|key| !key.is_empty() && live["data"][key].is_null())
            })
        })
    }
}

fn is_young(pod: &Value) -> bool {
    let created = humantime::parse_rfc3339(text(&pod["metadata"]["creationTimestamp"]));
    created.is_ok_and(|it| SystemTime::now() < it + SLOW_START)
}

fn is_deleted(pod: &Value) -> bool {
    pod["metadata"]["deletionGracePeriodSeconds"].as_u64().is_some_and(|it| it > 0)
}

fn containers(pod: &Value) -> impl Iterator<Item = &Value> {
    items(&pod["spec"]["initContainers"]).chain(items(&pod["spec"]["containers"]))
}
