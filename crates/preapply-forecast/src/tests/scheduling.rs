use super::*;

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

fn node(number: u32, taint: Option<&str>) -> Node {
    let name = format!("node-{number}");
    Node::read(&json!({
        "metadata": {"name": name, "labels": {"host": name, "disk": "ssd"}},
        "spec": {"taints": taint.map(|key| [json!({"key": key, "effect": "NoSchedule"})])},
        "status": {"allocatable": {"cpu": "4"}},
    }))
}

#[test]
fn each_reason_for_no_node_is_named() {
    let nodes = [node(0, Some("node.kubernetes.io/unschedulable")), node(1, Some("gpu"))];
    let why = |spec: Value| misfit(&pod(spec), &nodes).map(|it| it.why).unwrap_or_default();
    assert_eq!(why(json!({"containers": [asking("4")]})), "");
    assert_eq!(
        why(json!({"nodeSelector": {"host": "node-1"}, "tolerations": [{"operator": "Exists"}]})),
        ""
    );
    assert!(has_ample_room(
        &pod(json!({"containers": [asking("5")], "schedulerName": "other"})),
        1,
        &nodes
    ));
    for (spec, words) in [
        (
            json!({"containers": [asking("5")]}),
            "requests 5 of cpu, and the largest node that could take them has 4",
        ),
        (json!({"nodeSelector": {"host": "node-1"}}), "gpu:NoSchedule"),
        (json!({"nodeSelector": {"disk": "hdd"}}), "none of the 2 nodes has disk=hdd"),
        (
            json!({"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [{}]}}}}),
            "node affinity",
        ),
    ] {
        assert!(why(spec.clone()).contains(words), "{spec}");
    }
}

#[test]
fn replicas_that_fit_singly_may_not_fit_together() {
    let nodes = [node(0, None), node(1, None)];
    let run = |rollout: Rollout| rollout.run(Hurdle::Nodes(&nodes)).consequence;
    let (goal, sized) =
        (Some(Goal::RolledOut), |replicas| object("Deployment", replicas, "2500m", json!({})));
    assert_eq!(run(create(&sized(2), goal)), Consequence::Nothing);
    assert_eq!(run(create(&sized(3), goal)), Consequence::Fails);
    let pod = pod(json!({"containers": [asking("2500m")]}));
    assert_eq!([2, 3].map(|count| has_ample_room(&pod, count, &nodes)), [true, false]);
    assert!(why_crowded(&pod, &nodes).starts_with("each requests 2500m of cpu out of 8"));
}

#[test]
fn a_surge_has_no_node_if_each_has_a_pod_that_it_avoids() {
    let nodes = [node(0, None), node(1, None)];
    let roll = |replicas: u32, more: Value| {
        let mut web = object("Deployment", replicas, "1", json!({}));
        let term = json!({"labelSelector": {"matchLabels": {"app": "a"}}, "topologyKey": "host", "matchLabelKeys": more});
        web["spec"]["template"]["spec"]["affinity"] =
            json!({"podAntiAffinity": {REQUIRED: [term]}});
        let placed = (0..replicas).map(|number| {
            let mut pod = running(&web, "web", None);
            pod.spec.as_mut().unwrap().node_name = Some(format!("node-{number}"));
            pod
        });
        let mut rollout = update(&web, &web, Some(Goal::RolledOut));
        rollout.start.as_mut().unwrap().pods = Some(placed.collect());
        rollout.run(Hurdle::Nodes(&nodes)).consequence
    };
    assert_eq!(roll(1, Value::Null), Consequence::Nothing);
    assert_eq!(roll(2, Value::Null), Consequence::Fails);
    assert_eq!(roll(2, json!(["pod-template-hash"])), Consequence::Nothing);
}

#[test]
fn a_daemon_set_has_no_pod_for_a_node_whose_taint_is_yet_to_lift() {
    let taints = [
        "node.kubernetes.io/unschedulable",
        "node.cloudprovider.kubernetes.io/uninitialized",
        "node.kubernetes.io/not-ready",
    ];
    let nodes = Vec::from_iter((0..).zip(taints).map(|(number, it)| node(number, Some(it))));
    let names =
        Vec::from_iter(daemon_nodes(&pod(json!({})), &nodes).into_iter().map(|it| &it.name));
    assert_eq!(names, ["node-0"]);
}

#[test]
fn a_released_or_smaller_volume_is_not_offered() {
    let claim = json!({"metadata": {"name": "data"}, "spec": {"storageClassName": "local", "resources": {"requests": {"storage": "2Gi"}}}});
    let offers = |size: &str, class: &str, phase: &str| {
        let volume = json!({"spec": {"storageClassName": class, "capacity": {"storage": size}}, "status": {"phase": phase}});
        is_offered(&read(&volume).unwrap(), "team", &read(&claim).unwrap(), &[])
    };
    assert!(offers("2Gi", "local", "Available"));
    assert!(!offers("1Gi", "local", "Available"));
    assert!(!offers("2Gi", "other", "Available"));
    assert!(!offers("2Gi", "local", "Released"));
}
