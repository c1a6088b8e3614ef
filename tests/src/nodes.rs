//! Plays the kubelets of two nodes, and a disk provisioner. The scheduler and controllers are real.
//!
//! No container runs. A pod on a node becomes ready, or succeeds if it is not to be restarted,
//! unless its image is called `absent` or a variable names a key that its Secret lacks.

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};

use crate::api::Api;

const PROVISIONER: &str = "lab.test/disks";
const TICK: Duration = Duration::from_millis(300);

/// They work until this is dropped.
pub(crate) struct Nodes {
    _alive: Sender<()>,
}

impl Nodes {
    /// Each node has 4 cores, and `standard` is the default storage class.
    pub(crate) fn start(api: Api) -> Self {
        for name in ["node-a", "node-b"] {
            let size = json!({"cpu": "4", "memory": "8Gi", "pods": "250"});
            let status = json!({"capacity": size, "allocatable": size, "conditions": [{"type": "Ready", "status": "True"}]});
            let metadata = json!({"name": name, "labels": {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux"}});
            api.create("/api/v1/nodes", json!({"metadata": metadata, "status": status}));
            api.patch(&format!("/api/v1/nodes/{name}"), json!({"spec": {"taints": null}}));
        }
        let metadata = json!({"name": "standard", "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}});
        api.create(
            "/apis/storage.k8s.io/v1/storageclasses",
            json!({"metadata": metadata, "provisioner": PROVISIONER}),
        );

        let (alive, dropped) = mpsc::channel();
        thread::spawn(move || {
            while dropped.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                // An object may have gone since it was listed. The next tick sees what is left.
                list(&api, "pods").iter().for_each(|pod| drop(run(&api, pod)));
                list(&api, "persistentvolumeclaims")
                    .iter()
                    .for_each(|claim| drop(provision(&api, claim)));
            }
        });
        Self { _alive: alive }
    }
}

fn list(api: &Api, plural: &str) -> Vec<Value> {
    let listed = api.request("GET", &format!("/api/v1/{plural}?resourceVersion=0"), None);
    items(&listed.unwrap_or_default()["items"]).cloned().collect()
}

fn run(api: &Api, pod: &Value) -> Result<()> {
    let (metadata, spec) = (&pod["metadata"], &pod["spec"]);
    let home = format!("/api/v1/namespaces/{}", text(&metadata["namespace"]));
    let path = format!("{home}/pods/{}", text(&metadata["name"]));
    if metadata["deletionTimestamp"].is_string() {
        return api.request("DELETE", &format!("{path}?gracePeriodSeconds=0"), None).map(drop);
    } else if spec["nodeName"].is_null() || pod["status"]["phase"] != "Pending" {
        return Ok(());
    }
    let containers = || items(&spec["containers"]);
    let lacks_key = |variable: &Value| {
        let wanted = &variable["valueFrom"]["secretKeyRef"];
        let secret =
            || api.request("GET", &format!("{home}/secrets/{}", text(&wanted["name"])), None);
        wanted.is_object() && secret().unwrap_or_default()["data"][text(&wanted["key"])].is_null()
    };
    let (phase, state) = if containers().any(|it| text(&it["image"]).starts_with("absent")) {
        ("Pending", json!({"waiting": {"reason": "ImagePullBackOff"}}))
    } else if containers().flat_map(|it| items(&it["env"])).any(lacks_key) {
        ("Pending", json!({"waiting": {"reason": "CreateContainerConfigError"}}))
    } else if spec["restartPolicy"] == "Always" {
        ("Running", json!({"running": {}}))
    } else {
        ("Succeeded", json!({"terminated": {"exitCode": 0}}))
    };
    if pod["status"]["containerStatuses"][0]["state"] == state {
        return Ok(());
    }
    let is_ready = phase == "Running";
    let of_container = |it: &Value| json!({"name": it["name"], "image": it["image"], "imageID": "", "ready": is_ready, "restartCount": 0, "state": state});
    let ready = json!({"type": "Ready", "status": if is_ready { "True" } else { "False" }, "lastTransitionTime": metadata["creationTimestamp"]});
    let status = json!({"phase": phase, "conditions": [ready], "containerStatuses": Value::from_iter(containers().map(of_container))});
    api.request("PATCH", &format!("{path}/status"), Some(json!({"status": status}))).map(drop)
}

fn provision(api: &Api, claim: &Value) -> Result<()> {
    let (metadata, spec) = (&claim["metadata"], &claim["spec"]);
    if metadata["annotations"]["volume.kubernetes.io/storage-provisioner"] != PROVISIONER
        || spec["volumeName"].is_string()
    {
        return Ok(());
    }
    let volume = json!({
        "metadata": {"name": metadata["uid"]},
        "spec": {
            "capacity": spec["resources"]["requests"], "accessModes": spec["accessModes"], "storageClassName": spec["storageClassName"],
            "csi": {"driver": "disks.lab.test", "volumeHandle": metadata["uid"]},
            "claimRef": {"namespace": metadata["namespace"], "name": metadata["name"], "uid": metadata["uid"]},
        },
    });
    api.request("POST", "/api/v1/persistentvolumes", Some(volume)).map(drop)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
