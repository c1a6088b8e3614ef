use preapply_core::ObjectId;
use serde_json::{Value, json};

use crate::unstable::*;

fn pod(spec: Value) -> Value {
    json!({"kind": "Pod", "metadata": {"labels": {"app": "a"}}, "spec": spec})
}

fn asking(cpu: &str) -> Value {
    json!({"name": "c", "resources": {"requests": {"cpu": cpu}}})
}

fn used(resource: &str, object: &Value, name: &str) -> String {
    usage(resource, object).get(name).map(ToString::to_string).unwrap_or_default()
}

#[test]
fn init_containers_count_beside_the_sidecars_before_them() {
    let mut sidecar = asking("100m");
    sidecar["restartPolicy"] = "Always".into();
    for (init, expected) in [
        (json!([]), "550m"),
        (json!([asking("2")]), "2050m"),
        (json!([sidecar]), "650m"),
        (json!([sidecar, asking("1")]), "1150m"),
        (json!([asking("1"), sidecar]), "1050m"),
    ] {
        let spec = json!({"initContainers": init, "containers": [asking("200m"), asking("300m")], "overhead": {"cpu": "50m"}});
        assert_eq!(used("pods", &pod(spec), "requests.cpu"), expected, "{init}");
    }
}

#[test]
fn services_claims_and_finished_pods_have_their_own_counts() {
    let service = |kind: &str, allocates: bool| json!({"spec": {"type": kind, "allocateLoadBalancerNodePorts": allocates, "ports": [{}, {}]}});
    assert_eq!(used("services", &service("LoadBalancer", true), "services.nodeports"), "2");
    assert_eq!(used("services", &service("LoadBalancer", false), "services.nodeports"), "0");
    assert_eq!(used("services", &service("ClusterIP", true), "services.loadbalancers"), "");
    let claim = json!({"spec": {"storageClassName": "fast", "resources": {"requests": {"storage": "2Gi"}}}});
    assert_eq!(
        used("persistentvolumeclaims", &claim, "fast.storageclass.storage.k8s.io/requests.storage"),
        "2Gi"
    );
    let done = json!({"status": {"phase": "Succeeded"}});
    assert_eq!([used("pods", &done, "pods"), used("pods", &done, "count/pods")], ["", "1"]);
}

#[test]
fn a_scoped_quota_counts_only_its_pods() {
    let high = json!({"scopeSelector": {"matchExpressions": [{"scopeName": "PriorityClass", "operator": "In", "values": ["high"]}]}});
    for (scope, inside, outside) in [
        (json!({"scopes": ["Terminating"]}), json!({"activeDeadlineSeconds": 5}), json!({})),
        (json!({"scopes": ["BestEffort"]}), json!({}), json!({"containers": [asking("1")]})),
        (high, json!({"priorityClassName": "high"}), json!({"priorityClassName": "low"})),
    ] {
        let quota = json!({"spec": scope});
        assert!(
            is_in_scope(&quota, "pods", &pod(inside))
                && !is_in_scope(&quota, "pods", &pod(outside)),
            "{quota}"
        );
        assert!(!is_in_scope(&quota, "secrets", &json!({})));
    }
}

#[test]
fn a_request_comes_from_the_limit_and_then_from_the_range() {
    let range = json!({"spec": {"limits": [{"type": "Container", "max": {"cpu": "1"}, "defaultRequest": {"cpu": "100m"}}]}});
    let admitted =
        |container: Value| with_defaults(pod(json!({"containers": [container]})), &[&range]);
    assert_eq!(used("pods", &admitted(json!({})), "requests.cpu"), "100m");
    assert_eq!(used("pods", &admitted(json!({})), "limits.cpu"), "1");
    assert_eq!(
        used("pods", &admitted(json!({"resources": {"limits": {"cpu": "500m"}}})), "requests.cpu"),
        "500m"
    );
    assert_eq!(range_violation(&range, &admitted(asking("1"))), None);
    assert_eq!(
        range_violation(&range, &admitted(asking("2"))).unwrap(),
        "the maximum cpu per Container is 1, but the request is 2"
    );
}

#[test]
fn up_to_three_replicas_lose_none_by_default() {
    assert_eq!([1, 3, 4, 10].map(|replicas| max_unavailable(&json!({}), replicas)), [0, 0, 1, 2]);
    let no_surge = json!({"spec": {"strategy": {"rollingUpdate": {"maxSurge": 0}}}});
    assert_eq!(max_unavailable(&no_surge, 2), 1);
}

#[test]
fn each_reason_for_no_node_is_named() {
    let node = |name: &str, taint: &str| {
        json!({
            "metadata": {"name": name, "labels": {"host": name, "disk": "ssd"}},
            "spec": {"taints": [{"key": taint, "effect": "NoSchedule"}]},
            "status": {"allocatable": {"cpu": "4"}},
        })
    };
    let nodes = [node("a", "node.kubernetes.io/unschedulable"), node("b", "gpu")];
    let why =
        |spec: Value, count| misfit(&pod(spec), count, &nodes).map(|it| it.why).unwrap_or_default();
    let required = "requiredDuringSchedulingIgnoredDuringExecution";
    let apart = json!({"affinity": {"podAntiAffinity": {required: [{"labelSelector": {"matchLabels": {"app": "a"}}, "topologyKey": "host"}]}}});
    assert_eq!(why(json!({"containers": [asking("4")]}), 9), "");
    assert_eq!(
        why(json!({"nodeSelector": {"host": "b"}, "tolerations": [{"operator": "Exists"}]}), 1),
        ""
    );
    assert_eq!(why(json!({"containers": [asking("5")], "schedulerName": "other"}), 1), "");
    assert_eq!(why(apart.clone(), 1), "");
    for (spec, words) in [
        (
            json!({"containers": [asking("5")]}),
            "requests 5 of cpu, and the largest node that could take them has 4",
        ),
        (json!({"nodeSelector": {"host": "b"}}), "gpu:NoSchedule"),
        (json!({"nodeSelector": {"disk": "hdd"}}), "none of the 2 nodes has disk=hdd"),
        (
            json!({"affinity": {"nodeAffinity": {required: {"nodeSelectorTerms": [{}]}}}}),
            "node affinity",
        ),
        (apart, "there are 1 for 2 pods"),
    ] {
        assert!(why(spec.clone(), 2).contains(words), "{spec}");
    }
}

#[test]
fn a_released_or_smaller_volume_is_not_offered() {
    let claim = json!({"metadata": {"name": "data"}, "spec": {"storageClassName": "local", "resources": {"requests": {"storage": "2Gi"}}}});
    let offers = |size: &str, class: &str, phase: &str| {
        let volume = json!({"spec": {"storageClassName": class, "capacity": {"storage": size}}, "status": {"phase": phase}});
        is_offered(&volume, "team", &claim, &[])
    };
    assert!(offers("2Gi", "local", "Available"));
    assert!(
        !offers("1Gi", "local", "Available")
            && !offers("2Gi", "other", "Available")
            && !offers("2Gi", "local", "Released")
    );
}

#[test]
fn a_stand_in_has_its_controllers_owner_and_claims() {
    let set = json!({"spec": {"volumeClaimTemplates": [{"metadata": {"name": "data"}}], "template": pod(json!({"containers": []}))}});
    let stand_in =
        stand_in_pod(&ObjectId::new("apps/v1", "StatefulSet", Some("team"), "db"), &set).unwrap();
    assert_eq!(stand_in["metadata"]["ownerReferences"][0]["kind"], "StatefulSet");
    assert_eq!(stand_in["metadata"]["labels"]["statefulset.kubernetes.io/pod-name"], "db-0");
    assert_eq!(stand_in["spec"]["volumes"][0]["persistentVolumeClaim"]["claimName"], "data-db-0");
}

#[test]
fn a_rollout_has_failed_only_past_its_deadline_or_with_every_new_pod_stuck() {
    let failure = |progress: &str, updated: u64, reason: &str| {
        let status = json!({"updatedReplicas": updated, "conditions": [{"type": "Progressing", "reason": progress}]});
        let live = json!({"kind": "Deployment", "spec": {"replicas": 2}, "status": status});
        let pods = [
            json!({"metadata": {"name": "p"}, "status": {"containerStatuses": [{"name": "c", "state": {"waiting": {"reason": reason}}}]}}),
        ];
        rollout_failure(&live, || Ok::<_, ()>(&pods[..])).unwrap().unwrap_or_default()
    };
    assert_eq!(
        failure("ProgressDeadlineExceeded", 2, "CrashLoopBackOff"),
        "container c of pod p is in CrashLoopBackOff"
    );
    assert_eq!(
        failure("ReplicaSetUpdated", 1, "ImagePullBackOff"),
        "container c of pod p is in ImagePullBackOff"
    );
    assert_eq!(failure("ReplicaSetUpdated", 2, "ImagePullBackOff"), "");
    assert_eq!(failure("ReplicaSetUpdated", 1, "ContainerCreating"), "");
    assert_eq!(failure("ReplicaSetUpdated", 1, "CrashLoopBackOff"), "");
    assert_eq!(failure("NewReplicaSetAvailable", 2, "CrashLoopBackOff"), "");
}
