use super::*;

fn used(name: &str, resource: &str, object: Value) -> String {
    limits_of(&quota(name, "1"))[0].amount(&Counted::read(resource, &object)).to_string()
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
        assert_eq!(used("requests.cpu", "pods", json!({"spec": spec})), expected, "{init}");
    }
}

#[test]
fn only_the_requests_of_an_extended_resource_count() {
    let amounts = json!({"a.test/gpu": 2, "cpu": 3});
    let pod =
        json!({"spec": {"containers": [{"resources": {"requests": amounts, "limits": amounts}}]}});
    let names = ["requests.a.test/gpu", "limits.a.test/gpu", "a.test/gpu", "limits.cpu", "cpu"];
    assert_eq!(names.map(|it| used(it, "pods", pod.clone())), ["2", "0", "0", "3", "3"]);
}

#[test]
fn services_claims_and_finished_pods_have_their_own_counts() {
    let service = |kind: &str, allocates: bool| json!({"spec": {"type": kind, "allocateLoadBalancerNodePorts": allocates, "ports": [{}, {}]}});
    assert_eq!(used("services.nodeports", "services", service("LoadBalancer", true)), "2");
    assert_eq!(used("services.nodeports", "services", service("LoadBalancer", false)), "0");
    assert_eq!(used("services.loadbalancers", "services", service("ClusterIP", true)), "0");
    let claim = json!({"spec": {"storageClassName": "fast", "resources": {"requests": {"storage": "2Gi"}}}});
    let of_class = |class| {
        used(
            &format!("{class}.storageclass.storage.k8s.io/requests.storage"),
            "persistentvolumeclaims",
            claim.clone(),
        )
    };
    assert_eq!([of_class("fast"), of_class("slow")], ["2Gi", "0"]);
    let done = json!({"status": {"phase": "Succeeded"}});
    assert_eq!(["pods", "count/pods"].map(|it| used(it, "pods", done.clone())), ["0", "1"]);
    assert_eq!(
        ["jobs.batch", "count/jobs.batch"].map(|it| used(it, "jobs.batch", json!({}))),
        ["0", "1"]
    );
}

#[test]
fn a_scoped_quota_counts_only_its_pods() {
    let high = json!({"scopeSelector": {"matchExpressions": [{"scopeName": "PriorityClass", "operator": "In", "values": ["high"]}]}});
    for (mut spec, inside, outside) in [
        (json!({"scopes": ["Terminating"]}), json!({"activeDeadlineSeconds": 5}), json!({})),
        (json!({"scopes": ["BestEffort"]}), json!({}), json!({"containers": [asking("1")]})),
        (high, json!({"priorityClassName": "high"}), json!({"priorityClassName": "low"})),
    ] {
        spec["hard"] = json!({"pods": 1});
        let quota = read(&json!({"spec": spec})).unwrap();
        let counts = [inside, outside].map(|it| limits_of(&quota)[0].of_pod(&pod(it)).to_string());
        assert_eq!(counts, ["1", "0"], "{spec}");
    }
}

#[test]
fn a_quota_on_cpu_wants_each_container_to_state_it() {
    let pod = pod(json!({"containers": [asking("1")]}));
    let why =
        ["cpu", "limits.cpu", "requests.storage"].map(|it| missing_amount(&quota(it, "1"), &pod));
    assert_eq!(why, [None, Some("container c must set limits.cpu".into()), None]);
}
