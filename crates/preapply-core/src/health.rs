//! Whether a live object has got to where its provider waits for it.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Spec {
    pub(super) replicas: Option<u32>,
    pub(super) volume_name: String,
    pub(super) persistent_volume_reclaim_policy: String,
    pub(super) persistent_volume_claim_retention_policy: BTreeMap<String, String>,
    pub(super) ordinals: BTreeMap<String, u64>,
    pub(super) volume_claim_templates: Vec<Value>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Status {
    pub(super) conditions: Vec<Condition>,
    phase: String,
    observed_generation: i64,
    replicas: u32,
    updated_replicas: u32,
    ready_replicas: u32,
    available_replicas: u32,
    desired_number_scheduled: u32,
    number_ready: u32,
    load_balancer: LoadBalancer,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Condition {
    #[serde(rename = "type")]
    name: String,
    pub(super) status: String,
    pub(super) message: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct LoadBalancer {
    ingress: Vec<IgnoredAny>,
}

impl Status {
    pub(super) fn is_bound(&self) -> bool {
        self.phase == "Bound"
    }

    /// A workload with no pod has proved nothing.
    pub(super) fn is_healthy(&self, kind: &str, spec: &Spec, generation: i64) -> Option<bool> {
        let (status, wanted) = (self, spec.replicas.unwrap_or(1).max(1));
        let is_current = status.observed_generation >= generation;
        Some(match kind {
            "PersistentVolumeClaim" => self.is_bound(),
            "PersistentVolume" => self.is_bound() || status.phase == "Available",
            "Deployment" => {
                is_current
                    && status.updated_replicas >= wanted.max(status.replicas)
                    && status.available_replicas >= wanted
            }
            "StatefulSet" | "ReplicationController" => {
                is_current && status.ready_replicas >= wanted
            }
            "DaemonSet" => {
                is_current && status.number_ready >= status.desired_number_scheduled.max(1)
            }
            "Job" => {
                status.conditions.iter().any(|it| it.name == "Complete" && it.status == "True")
            }
            "Pod" => matches!(&*status.phase, "Running" | "Succeeded"),
            "Service" | "Ingress" => !status.load_balancer.ingress.is_empty(),
            _ => return None,
        })
    }
}
