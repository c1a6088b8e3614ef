//! One workload, before or after a change.

use serde_json::{Value, json};

use super::dice::Dice;
use super::draft::{claim_spec, cpu};

const SIZES: [u64; 5] = [100, 150, 200, 300, 500];
/// What a sidecar asks for.
const SIDECAR: u64 = 50;
/// The nodes that every situation shares.
const NODES: u64 = 2;

#[derive(Clone)]
pub(super) struct Workload {
    pub(super) kind: &'static str,
    pub(super) name: &'static str,
    /// The label that selects its pods.
    pub(super) app: &'static str,
    pub(super) image: &'static str,
    pub(super) replicas: u64,
    /// In thousandths of a cpu, as the next one is.
    pub(super) request: u64,
    init_request: Option<u64>,
    has_sidecar: bool,
    /// Fields of its spec beside the replicas, the selector and the template.
    spec: Value,
}

impl Workload {
    pub(super) fn draw(dice: &mut Dice, kind: &'static str, name: &'static str) -> Self {
        let replicas = match kind {
            "DaemonSet" => NODES,
            "Job" => dice.pick(&[1, 1, 2, 3]),
            _ => dice.pick(&[0, 1, 1, 1, 2, 2, 2, 3, 3, 4, 4, 5]),
        };
        Self {
            kind,
            name,
            app: name,
            image: "web:1",
            replicas,
            request: dice.pick(&SIZES),
            init_request: dice.one_in(6).then(|| dice.pick(&SIZES) * 2),
            has_sidecar: dice.one_in(6),
            spec: spec(dice, kind, replicas),
        }
    }

    /// With other replicas, another template, both or neither.
    pub(super) fn changed(&self, dice: &mut Dice) -> Self {
        let mut new = self.clone();
        let (scales, rolls) = dice.weighted(&[
            (9, (false, true)),
            (6, (true, true)),
            (4, (true, false)),
            (1, (false, false)),
        ]);
        if scales && ["Deployment", "StatefulSet"].contains(&self.kind) {
            new.replicas = (self.replicas + dice.pick(&[0, 1, 1, 3, 3, 3, 4, 4])).saturating_sub(2);
        }
        if rolls {
            new.image = "web:2";
            new.request = if dice.one_in(2) { dice.pick(&SIZES) } else { self.request };
            new.has_sidecar ^= dice.one_in(10);
        }
        if self.kind == "Deployment" && dice.one_in(20) {
            new.spec["paused"] = json!(true);
        }
        new
    }

    /// The cpu that one pod asks for.
    pub(super) fn pod_request(&self) -> u64 {
        self.request.max(self.init_request.unwrap_or(0)) + SIDECAR * u64::from(self.has_sidecar)
    }

    pub(super) fn has_claims(&self) -> bool {
        self.spec["volumeClaimTemplates"].is_array()
    }

    pub(super) fn object(&self) -> Value {
        let container = |name: &str, image: &str, millis| json!({"name": name, "image": image, "resources": {"requests": {"cpu": cpu(millis)}}});
        let mut pod = json!({"containers": [container("main", self.image, self.request)]});
        let mut sidecar = container("proxy", "proxy:1", SIDECAR);
        sidecar["restartPolicy"] = json!("Always");
        let init = self.init_request.map(|it| container("prepare", "prepare:1", it));
        let first = Vec::from_iter(self.has_sidecar.then_some(sidecar).into_iter().chain(init));
        if !first.is_empty() {
            pod["initContainers"] = first.into();
        }
        let (mut spec, labels) = (self.spec.clone(), json!({"app": self.app}));
        match self.kind {
            "Job" => pod["restartPolicy"] = json!("Never"),
            _ => spec["selector"] = json!({"matchLabels": labels}),
        }
        if ["Deployment", "StatefulSet"].contains(&self.kind) {
            spec["replicas"] = json!(self.replicas);
        }
        spec["template"] = json!({"metadata": {"labels": labels}, "spec": pod});
        let api_version = if self.kind == "Job" { "batch/v1" } else { "apps/v1" };
        json!({"apiVersion": api_version, "kind": self.kind, "metadata": {"name": self.name}, "spec": spec})
    }
}

fn spec(dice: &mut Dice, kind: &str, replicas: u64) -> Value {
    let rolling = |surge: Value, unavailable: Value| json!({"type": "RollingUpdate", "rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}});
    let mut spec = json!({});
    match (kind, dice.below(12)) {
        ("Job", _) => {
            spec = json!({"completions": replicas, "parallelism": 1 + dice.below(replicas), "backoffLimit": 0})
        }
        ("Deployment", 0 | 1) => spec["strategy"] = json!({"type": "Recreate"}),
        ("Deployment", 2..=6) => {
            let surge = dice.pick(&[json!(0), json!(1), json!(2), json!("50%"), json!("100%")]);
            let unavailable =
                dice.pick(&[json!(0), json!(1), json!(2), json!("25%"), json!("50%")]);
            let unavailable = if surge == 0 && unavailable == 0 { json!(1) } else { unavailable };
            spec["strategy"] = rolling(surge, unavailable);
        }
        ("DaemonSet" | "StatefulSet", 0) => spec["updateStrategy"] = json!({"type": "OnDelete"}),
        ("DaemonSet", 1..=3) => spec["updateStrategy"] = rolling(json!(1), json!(0)),
        ("DaemonSet", 4) => spec["updateStrategy"] = rolling(json!(0), json!("100%")),
        ("StatefulSet", 1..=3) => {
            let partition = dice.below(replicas + 1);
            spec["updateStrategy"] =
                json!({"type": "RollingUpdate", "rollingUpdate": {"partition": partition}});
        }
        _ => {}
    }
    if kind == "StatefulSet" {
        spec["serviceName"] = json!("db");
        spec["podManagementPolicy"] =
            json!(dice.pick(&["OrderedReady", "OrderedReady", "Parallel"]));
    }
    if kind == "StatefulSet" && dice.one_in(2) {
        spec["volumeClaimTemplates"] =
            json!([{"metadata": {"name": "data"}, "spec": claim_spec(1, None)}]);
        let [deleted, scaled] = [(); 2].map(|()| dice.pick(&["Retain", "Delete"]));
        spec["persistentVolumeClaimRetentionPolicy"] =
            json!({"whenDeleted": deleted, "whenScaled": scaled});
    }
    spec
}
