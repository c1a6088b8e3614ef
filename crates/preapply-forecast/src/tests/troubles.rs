//! The statuses and events are as kubelets and controllers word them.

use super::*;

fn unready(kind: &str, status: Value) -> Value {
    let mut live = object(kind, 2, "1", json!({}));
    live["metadata"]["uid"] = "top".into();
    live["metadata"]["annotations"] = json!({"deployment.kubernetes.io/revision": "2"});
    live["status"] = status;
    live
}

fn replica_set(revision: &str, status: Value) -> Value {
    let annotations = json!({"deployment.kubernetes.io/revision": revision});
    json!({"metadata": {"uid": revision, "annotations": annotations}, "status": status})
}

fn pod_of(owner: &str, status: Value) -> Pod {
    let owners = [json!({"apiVersion": "v1", "kind": "K", "name": "o", "uid": owner})];
    let volumes = [json!({"name": "v", "persistentVolumeClaim": {"claimName": "data"}})];
    let spec = json!({"containers": [asking("1")], "volumes": volumes});
    let metadata = json!({"name": "p", "uid": "pod", "ownerReferences": owners});
    read(&json!({"metadata": metadata, "spec": spec, "status": status})).unwrap()
}

fn container(state: Value, restarts: u32, last: Value) -> Value {
    let status = json!({"name": "c", "state": state, "restartCount": restarts, "lastState": last});
    json!({"containerStatuses": [status]})
}

fn waits(reason: &str, message: &str) -> Value {
    json!({"waiting": {"reason": reason, "message": message}})
}

fn ended(code: u8, reason: &str) -> Value {
    json!({"terminated": {"exitCode": code, "reason": reason, "message": "its log"}})
}

fn event(uid: &str, reason: &str, count: u32, message: &str) -> Value {
    json!({"metadata": {}, "involvedObject": {"uid": uid}, "reason": reason, "count": count, "message": message})
}

fn told(object: &Value, dependents: &Dependents) -> Option<(Reason, Severity, String)> {
    let trouble = health_of(object, dependents).unwrap().trouble?;
    Some((trouble.reason, trouble.severity, trouble.describe(false, str::to_owned)))
}

#[test]
fn each_trouble_of_a_new_pod_is_told_with_its_weight() {
    use {Reason::*, Severity::*};
    let (none, running) = (json!({}), json!({"running": {}}));
    let backing_off = waits("CrashLoopBackOff", "back-off 10s");
    let creating = container(waits("ContainerCreating", ""), 0, none.clone());
    let unscheduled = |message| json!({"conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": message}]});
    let init = json!({"initContainerStatuses": container(backing_off.clone(), 3, ended(2, "Error"))["containerStatuses"]});
    let cases = [
        (
            container(
                waits("ImagePullBackOff", "Back-off pulling image \"web:1\""),
                0,
                none.clone(),
            ),
            vec![event("pod", "Failed", 1, "Failed to pull image \"web:1\": not found")],
            (Image, Failing, "container c is in ImagePullBackOff for image web:1: not found"),
        ),
        (
            container(
                waits("CreateContainerConfigError", "secret \"db\" not found"),
                0,
                none.clone(),
            ),
            vec![],
            (
                Configuration,
                Failing,
                "container c is in CreateContainerConfigError: secret \"db\" not found",
            ),
        ),
        (
            container(backing_off.clone(), 2, ended(3, "Error")),
            vec![],
            (Crash, Failing, "container c is in CrashLoopBackOff: it exited with code 3"),
        ),
        (
            container(running.clone(), 1, ended(3, "Error")),
            vec![],
            (Crash, Usual, "container c exited with code 3"),
        ),
        (
            init,
            vec![],
            (Crash, Failing, "init container c is in CrashLoopBackOff: it exited with code 2"),
        ),
        (
            container(backing_off.clone(), 2, ended(137, "OOMKilled")),
            vec![],
            (
                OutOfMemory,
                Failing,
                "container c is in CrashLoopBackOff: it ran out of memory (OOMKilled)",
            ),
        ),
        (
            container(backing_off, 2, ended(143, "Error")),
            vec![event("pod", "Unhealthy", 6, "Liveness probe failed: its output")],
            (
                Probe,
                Failing,
                "container c is in CrashLoopBackOff: it was killed for failing its liveness probe",
            ),
        ),
        (
            container(running.clone(), 0, none.clone()),
            vec![event(
                "pod",
                "Unhealthy",
                3,
                "Readiness probe failed: HTTP probe failed with statuscode: 503",
            )],
            (
                Probe,
                Waiting,
                "container c fails its readiness probe: HTTP probe failed with statuscode: 503",
            ),
        ),
        (
            container(running, 0, none),
            vec![event("pod", "Unhealthy", 1, "Readiness probe failed: its output")],
            (Probe, Usual, "container c fails its readiness probe"),
        ),
        (
            unscheduled("0/2 nodes are available: 2 Insufficient cpu."),
            vec![],
            (
                Unschedulable,
                Waiting,
                "a pod is Unschedulable: 0/2 nodes are available: 2 Insufficient cpu",
            ),
        ),
        (
            unscheduled("pod has unbound immediate PersistentVolumeClaims"),
            vec![event("claim", "ProvisioningFailed", 1, "storageclass \"fast\" not found")],
            (
                Volume,
                Waiting,
                "a pod waits for a claim that is not bound: storageclass \"fast\" not found",
            ),
        ),
        (
            creating.clone(),
            vec![event("pod", "FailedMount", 4, "secret \"tls\" not found")],
            (Volume, Failing, "a pod cannot mount a volume: secret \"tls\" not found"),
        ),
        (
            creating,
            vec![event("other", "FailedMount", 4, "no")],
            (Slow, Usual, "a pod has not started yet"),
        ),
    ];
    for (status, events, (reason, severity, text)) in cases {
        let dependents = Dependents {
            replica_sets: vec![replica_set("2", json!({}))],
            pods: vec![pod_of("2", status)],
            claims: vec![json!({"metadata": {"name": "data", "uid": "claim"}})],
            events: read_all(&events),
        };
        let found = told(&unready("Deployment", json!({})), &dependents);
        assert_eq!(found, Some((reason, severity, text.into())));
    }
}

#[test]
fn only_the_newest_revision_counts() {
    let crashing = container(waits("CrashLoopBackOff", ""), 9, json!({}));
    let live =
        unready("Deployment", json!({"replicas": 3, "readyReplicas": 2, "updatedReplicas": 1}));
    let mut dependents = Dependents {
        replica_sets: vec![
            replica_set("1", json!({})),
            replica_set("2", json!({"readyReplicas": 1})),
        ],
        pods: vec![pod_of("1", crashing)],
        ..Dependents::default()
    };
    let health = health_of(&live, &dependents).unwrap();
    assert_eq!((health.ready, health.wanted, health.is_ready), (1, 2, false));
    assert_eq!(health.trouble.unwrap().severity, Severity::Usual);

    let message = "pods \"web-x\" is forbidden: exceeded quota: tight";
    let refusal =
        json!({"conditions": [{"type": "ReplicaFailure", "status": "True", "message": message}]});
    dependents.replica_sets[1] = replica_set("2", refusal);
    let refused = (
        Reason::Refused,
        Severity::Failing,
        "it has its pods refused: exceeded quota: tight".into(),
    );
    assert_eq!(told(&live, &dependents), Some(refused));
    dependents.replica_sets[1] = replica_set("2", json!({"readyReplicas": 2}));
    assert_eq!(told(&live, &dependents), None);
}

#[test]
fn a_job_whose_pod_has_failed_once_is_failing_only_if_it_gives_up() {
    let mut status = container(ended(1, "Error"), 0, json!({}));
    status["phase"] = "Failed".into();
    let dependents = Dependents { pods: vec![pod_of("top", status)], ..Dependents::default() };
    let given_up =
        json!({"conditions": [{"type": "Failed", "status": "True", "message": "backoff limit"}]});
    for (status, severity) in [(json!({}), Severity::Usual), (given_up.clone(), Severity::Failing)]
    {
        let expected = (Reason::Crash, severity, "container c exited with code 1".into());
        assert_eq!(told(&unready("Job", status), &dependents), Some(expected));
    }
    let without_pods = told(&unready("Job", given_up), &Dependents::default());
    assert_eq!(without_pods.unwrap().2, "it has failed: backoff limit");
}

#[test]
fn a_load_balancer_is_told_of_once_its_controller_complains() {
    let mut service =
        json!({"kind": "Service", "metadata": {"uid": "s"}, "spec": {"type": "LoadBalancer"}});
    assert_eq!(told(&service, &Dependents::default()).unwrap().1, Severity::Usual);
    let events = read_all([&event("s", "SyncLoadBalancerFailed", 1, "no subnet")]);
    let dependents = Dependents { events, ..Dependents::default() };
    let text = "it has no address from its load balancer: no subnet".into();
    assert_eq!(told(&service, &dependents), Some((Reason::LoadBalancer, Severity::Waiting, text)));
    service["status"] = json!({"loadBalancer": {"ingress": [{"ip": "127.0.0.1"}]}});
    assert_eq!(told(&service, &dependents), None);
}
