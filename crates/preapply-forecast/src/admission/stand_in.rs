//! A pod that the server is asked about, in place of those that a workload will make.
//!
//! It stays JSON, so that fields which are newer than k8s-openapi reach the server too.

use preapply_core::ObjectId;
use preapply_core::unstable::{fields, items, text};
use serde_json::{Map, Value, json};

const UID: &str = "00000000-0000-4000-8000-000000000000";
const HASH: &str = "preapply";

/// A pod as the controller of the workload `object` would send it, under a name that no pod has.
///
/// The server looks up a pod's account and classes before all else, so those of the kinds that are
/// `absent` for now are left out.
pub fn stand_in_pod(id: &ObjectId, object: &Value, absent: &[&str]) -> Option<Value> {
    let template = if id.kind == "Pod" { object } else { &object["spec"]["template"] };
    let (name, mut spec) = (format!("{:.50}", id.name), template["spec"].as_object()?.clone());
    for (kind, field) in [
        ("PriorityClass", "priorityClassName"),
        ("RuntimeClass", "runtimeClassName"),
        ("ServiceAccount", "serviceAccount"),
        ("ServiceAccount", "serviceAccountName"),
    ] {
        spec.retain(|key, _| key != field || !absent.contains(&kind));
    }
    let claims = || {
        items(&object["spec"]["volumeClaimTemplates"])
            .filter_map(|it| text(&it["metadata"]["name"]))
    };
    let others = items(&template["spec"]["volumes"])
        .filter(|it| claims().all(|claim| it["name"] != claim))
        .cloned();
    let own = claims().map(
        |it| json!({"name": it, "persistentVolumeClaim": {"claimName": format!("{it}-{name}-0")}}),
    );
    let volumes = others.chain(own).collect();
    spec.insert("volumes".into(), volumes);

    let added = match &*id.kind {
        "Deployment" => json!({"pod-template-hash": HASH}),
        "DaemonSet" => json!({"controller-revision-hash": HASH, "pod-template-generation": "1"}),
        "StatefulSet" => json!({
            "controller-revision-hash": format!("{name}-{HASH}"),
            "statefulset.kubernetes.io/pod-name": format!("{name}-0"),
            "apps.kubernetes.io/pod-index": "0",
        }),
        "Job" => json!({
            "job-name": id.name, "batch.kubernetes.io/job-name": id.name,
            "controller-uid": UID, "batch.kubernetes.io/controller-uid": UID,
        }),
        _ => Value::Null,
    };
    let labels = fields(&template["metadata"]["labels"]).chain(fields(&added));
    let labels: Map<_, _> = labels.map(|(key, value)| (key.clone(), value.clone())).collect();
    let owner = |kind: &str, name: &str| json!([{"apiVersion": id.api_version, "kind": kind, "name": name, "uid": UID, "controller": true}]);
    let owners = match &*id.kind {
        "Pod" => Value::Null,
        "Deployment" => owner("ReplicaSet", &format!("{}-{HASH}", id.name)),
        kind => owner(kind, &id.name),
    };
    let stem = name.trim_end_matches('.');
    let metadata = json!({
        "name": format!("{stem}-{HASH}"), "generateName": format!("{stem}-"), "ownerReferences": owners,
        "labels": labels, "annotations": template["metadata"]["annotations"],
    });
    Some(json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}))
}
