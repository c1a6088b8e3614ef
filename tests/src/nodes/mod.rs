//! Plays what runs on nodes: kubelets, a disk provisioner, and the pods behind webhooks.
//! The scheduler and the controllers are real.

mod disks;
mod kubelet;
mod logs;
mod server;
mod webhooks;

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use crate::api::Api;
use crate::credentials::Authority;
use disks::Disks;
use kubelet::Kubelet;
use webhooks::Webhooks;

const TICK: Duration = Duration::from_millis(200);

/// They work until this is dropped.
pub(crate) struct Nodes {
    _alive: [Sender<()>; 2],
}

impl Nodes {
    /// There are two nodes of 4 cores, and `standard` is the default storage class.
    pub(crate) fn start(api: Api, authority: Authority) -> Result<Self> {
        let (port, logs) = logs::start(&api, &authority)?;
        for name in ["node-a", "node-b"] {
            let size = json!({"cpu": "4", "memory": "8Gi", "pods": "250"});
            let status = json!({
                "allocatable": size,
                "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
                "daemonEndpoints": {"kubeletEndpoint": {"Port": port}},
            });
            api.add_node(json!({"metadata": {"name": name}, "status": status}));
        }
        let (kubelet, disks) = (Kubelet::new(&api), Disks::new(&api));
        let mut webhooks = Webhooks::new(&api, authority);
        let (alive, dropped) = mpsc::channel();
        thread::spawn(move || {
            // A request fails if its object has just changed or gone. The next tick sees what is left.
            while dropped.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                kubelet.tend(&api);
                disks.tend(&api);
                webhooks.tend(&api, &kubelet);
            }
        });
        Ok(Self { _alive: [alive, logs] })
    }
}
