//! Situations for `apply`: a workload with one planted fault, or none, so that the cause is known.

use serde_json::{Value, json};

use super::dice::Dice;
use super::draft::{Draft, Stage};
use crate::audit::situation::{NAMESPACE, Provider, SECRET, Situation, Wait};

/// Long enough for a healthy rollout while a whole batch is applied at once.
const PATIENT_SECONDS: u32 = 600;
const BRIEF_SECONDS: u32 = 60;

/// Each fault, and the words that its cause must have.
const FAULTS: [(&str, &[&str]); 13] = [
    ("image", &["container main", "ImagePullBackOff"]),
    ("crash", &["container main", "CrashLoopBackOff"]),
    ("absent Secret", &["container main", "CreateContainerConfigError"]),
    ("absent key", &["container main", "CreateContainerConfigError"]),
    ("node selector", &["Unschedulable", "affinity/selector"]),
    ("too large", &["Unschedulable", "Insufficient cpu"]),
    ("quota", &["refused", "exceeded quota"]),
    ("Pod Security", &["refused", "violates PodSecurity"]),
    ("absent account", &["refused", "serviceaccount \"runner\" not found"]),
    ("claim", &["not bound", "storageclass.storage.k8s.io \"absent\" not found"]),
    ("hook", &["hook", "container main exited with code 1"]),
    ("none", &[]),
    ("none", &[]),
];

/// A situation, and the words of its cause. A healthy one has none.
pub(crate) fn situation(seed: u32, index: usize) -> (Situation, &'static [&'static str]) {
    let mut dice = Dice::new(u64::from(seed) << 32 | index as u64);
    let (fault, mut words) = dice.pick(&FAULTS);
    let providers =
        [Provider::Chart, Provider::Chart, Provider::Typed, Provider::Manifest, Provider::Kubectl];
    let provider = if fault == "hook" { Provider::Chart } else { dice.pick(&providers) };
    let kind = match provider {
        // The other providers do not wait for every kind.
        Provider::Chart => {
            dice.pick(&["Deployment", "Deployment", "StatefulSet", "DaemonSet", "Job"])
        }
        Provider::Typed | Provider::Manifest => {
            dice.pick(&["Deployment", "Deployment", "StatefulSet"])
        }
        Provider::Kubectl => "Deployment",
    };
    // A DaemonSet has no pod for a node that it does not select.
    let kind = if kind == "DaemonSet" && fault == "node selector" { "Deployment" } else { kind };
    let is_update = kind != "Job" && provider != Provider::Kubectl && dice.one_in(3);
    let is_atomic = provider == Provider::Chart && dice.one_in(3);
    let mut draft = Draft::new(dice, provider, format!("c{seed}-{index}"));
    draft.note(format!("{kind}, {}, {fault}", if is_update { "update" } else { "create" }));

    let container =
        json!({"name": "main", "image": "web:2", "resources": {"requests": {"cpu": "10m"}}});
    let mut pod = json!({"containers": [container]});
    let mut by_hand = |kind: &str, name: &str, fields: Value| {
        let mut object = json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name}});
        fields.as_object().into_iter().flatten().for_each(|(key, it)| object[key] = it.clone());
        draft.situation.by_hand_then.push(object);
    };
    let main = &mut pod["containers"][0];
    match fault {
        "image" => main["image"] = "absent:2".into(),
        "crash" => main["image"] = "crash:2".into(),
        "absent Secret" => main["envFrom"] = json!([{"secretRef": {"name": "login"}}]),
        "absent key" => {
            by_hand("Secret", "login", json!({"data": {"password": SECRET}}));
            main["env"] = json!([{"name": "A", "valueFrom": {"secretKeyRef": {"name": "login", "key": "token"}}}]);
        }
        "too large" => main["resources"]["requests"]["cpu"] = "5k".into(),
        "node selector" => pod["nodeSelector"] = json!({"lab.test/pool": "absent"}),
        "quota" => by_hand("ResourceQuota", "tight", json!({"spec": {"hard": {"pods": "0"}}})),
        "Pod Security" => {
            let labels = json!({"pod-security.kubernetes.io/enforce": "restricted"});
            by_hand(
                "Namespace",
                NAMESPACE,
                json!({"metadata": {"name": NAMESPACE, "labels": labels}}),
            );
        }
        "absent account" => {
            pod["serviceAccountName"] = "runner".into();
            // The server copies it there, which would block the update of a manifest beforehand.
            if provider == Provider::Manifest {
                pod["serviceAccount"] = "runner".into();
            }
        }
        "claim" => {
            let resources = json!({"requests": {"storage": "1Gi"}});
            let spec = json!({"accessModes": ["ReadWriteOnce"], "storageClassName": "absent", "resources": resources});
            by_hand("PersistentVolumeClaim", "data", json!({"spec": spec}));
            pod["volumes"] =
                json!([{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]);
        }
        _ => {}
    }
    if (kind, fault) == ("Job", "crash") {
        words = &["container main exited with code 1"];
    }

    if is_update {
        let healthy = json!({"containers": [{"name": "main", "image": "web:1"}]});
        draft.declare(Stage::First, workload(kind, "web", healthy), Wait::Yes);
    }
    if fault == "hook" {
        let mut hook =
            workload("Job", "chore", json!({"containers": [{"name": "main", "image": "crash:1"}]}));
        let events = draft.dice.pick(&["pre-install,pre-upgrade", "post-install,post-upgrade"]);
        let policy = draft.dice.pick(&["hook-failed", "before-hook-creation"]);
        hook["metadata"]["annotations"] =
            json!({"helm.sh/hook": events, "helm.sh/hook-delete-policy": policy});
        draft.declare(Stage::Planned, hook, Wait::Yes);
    }
    let mut planned = workload(kind, "web", pod);
    // With its annotations as they were, a manifest's rollout ends in an inconsistent result.
    planned["metadata"]["annotations"] = json!({"lab.test/release": "2"});
    let resource = draft.declare(Stage::Planned, planned, Wait::Yes);
    let seconds = if words.is_empty() { PATIENT_SECONDS } else { BRIEF_SECONDS };
    let limit = format!("{seconds}s");
    resource.arguments.extend(match provider {
        Provider::Chart => {
            vec![("timeout".into(), seconds.into()), ("atomic".into(), is_atomic.into())]
        }
        Provider::Kubectl => vec![("timeouts".into(), json!({"create": limit}))],
        _ => vec![("timeouts".into(), json!({"create": limit, "update": limit}))],
    });
    (draft.situation, words)
}

fn workload(kind: &str, name: &str, mut pod: Value) -> Value {
    let labels = json!({"app": name});
    let mut spec = match kind {
        "Job" => json!({"backoffLimit": 0}),
        "StatefulSet" => {
            json!({"replicas": 2, "selector": {"matchLabels": labels}, "serviceName": name})
        }
        "Deployment" => json!({"replicas": 2, "selector": {"matchLabels": labels}}),
        _ => json!({"selector": {"matchLabels": labels}}),
    };
    if kind == "Job" {
        pod["restartPolicy"] = "Never".into();
    }
    spec["template"] = json!({"metadata": {"labels": labels}, "spec": pod});
    let api_version = if kind == "Job" { "batch/v1" } else { "apps/v1" };
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec})
}
