use Consequence::{Fails, Nothing, Outage, Unfinished};

use super::*;

const ROLLED_OUT: Option<Goal> = Some(Goal::RolledOut);

/// What comes of `rollout` if it may have so much cpu.
fn within(rollout: &Rollout, cpu: &str) -> Consequence {
    let quota = quota("requests.cpu", cpu);
    let limit = &limits_of(&quota)[0];
    rollout.run(Hurdle::Quota(limit, limit.hard)).consequence
}

/// Asserts that `rollout` needs `enough` cpu, and fails with the `less` of it.
#[track_caller]
fn needs_cpu(rollout: &Rollout, less: &str, enough: &str) {
    assert_eq!((within(rollout, less), within(rollout, enough)), (Fails, Nothing));
}

fn change(kind: &str, old: (u32, &str), new: (u32, &str), spec: Value) -> Rollout {
    let [live, new] = [old, new].map(|(replicas, cpu)| object(kind, replicas, cpu, spec.clone()));
    update(&live, &new, ROLLED_OUT)
}

#[test]
fn a_rolling_update_peaks_at_its_last_step_if_the_pods_grow_and_else_at_its_first() {
    needs_cpu(&change("Deployment", (2, "100m"), (2, "500m"), json!({})), "1099m", "1100m");
    needs_cpu(&change("Deployment", (2, "500m"), (2, "100m"), json!({})), "1099m", "1100m");
}

#[test]
fn a_deployment_that_lets_a_pod_be_down_needs_no_room_for_its_surge() {
    needs_cpu(&change("Deployment", (3, "1"), (3, "1"), json!({})), "3", "4");
    needs_cpu(&change("Deployment", (4, "1"), (4, "1"), json!({})), "3", "4");
    needs_cpu(&change("Deployment", (2, "1"), (2, "1"), rolling(json!(0), json!("25%"))), "1", "2");
    let recreate = json!({"strategy": {"type": "Recreate"}});
    needs_cpu(&change("Deployment", (2, "5"), (2, "1"), recreate), "1", "2");
}

#[test]
fn more_replicas_go_to_the_old_template_first() {
    needs_cpu(&change("Deployment", (1, "1"), (2, "1"), json!({})), "2", "3");
    // If the new ReplicaSet is the faster one, its small pods get in.
    let raced = change("Deployment", (1, "500m"), (2, "100m"), json!({}));
    let quota = quota("requests.cpu", "1");
    let limit = &limits_of(&quota)[0];
    let run = raced.run(Hurdle::Quota(limit, limit.hard));
    assert_eq!((run.consequence, run.is_certain), (Fails, false));
}

#[test]
fn fewer_replicas_make_room_before_the_rollout() {
    needs_cpu(&change("Deployment", (3, "1"), (2, "1"), json!({})), "2", "3");
}

#[test]
fn a_wait_may_be_content_with_an_unfinished_rollout_or_an_outage() {
    let spec = rolling(json!(1), json!(1));
    let upgrade = |replicas, goal| {
        let [live, new] = ["1", "3"].map(|cpu| object("Deployment", replicas, cpu, spec.clone()));
        update(&live, &new, goal)
    };
    assert_eq!(within(&upgrade(2, Some(Goal::MostNewReady)), "4"), Unfinished);
    assert_eq!(within(&upgrade(1, Some(Goal::MostNewReady)), "2"), Outage);
    assert_eq!(within(&upgrade(1, None), "2"), Outage);
    assert_eq!(upgrade(2, None).run(Hurdle::Refused).consequence, Nothing);
    // The old pods meet a wait for the condition `Available`.
    assert_eq!(upgrade(2, Some(Goal::MostReady)).run(Hurdle::Refused).consequence, Unfinished);
    let new = create(&object("Deployment", 2, "1", json!({})), Some(Goal::MostReady));
    assert_eq!(new.run(Hurdle::Refused).consequence, Fails);
}

#[test]
fn a_paused_deployment_scales_and_does_not_roll() {
    let mut paused = change("Deployment", (1, "1"), (2, "1"), json!({"paused": true}));
    assert_eq!(paused.run(Hurdle::None).consequence, Fails);
    paused.start.as_mut().unwrap().has_new_template = false;
    needs_cpu(&paused, "1", "2");
}

#[test]
fn going_back_to_the_template_that_still_runs_needs_no_room() {
    let (good, mut bad) =
        (object("Deployment", 2, "1", json!({})), object("Deployment", 2, "1", json!({})));
    bad["spec"]["template"]["spec"]["containers"][0]["image"] = json!("absent:1");
    bad["status"] = json!({"replicas": 3, "updatedReplicas": 1, "readyReplicas": 2});
    let pods = vec![
        running(&good, "a", None),
        running(&good, "b", None),
        running(&bad, "c", Some("ImagePullBackOff")),
    ];
    let mut back = update(&bad, &good, ROLLED_OUT);
    back.start.as_mut().unwrap().pods = Some(pods.clone());
    assert_eq!(within(&back, "2"), Nothing);

    let mut again = update(&bad, &bad, ROLLED_OUT);
    again.start = again.start.map(|it| Start { has_new_template: false, pods: Some(pods), ..it });
    assert_eq!(again.run(Hurdle::None).consequence, Fails);
    again.start.as_mut().unwrap().may_recover = true;
    assert_eq!(again.run(Hurdle::None).consequence, Nothing);
}

#[test]
fn a_stateful_set_adds_pods_before_it_replaces_any() {
    needs_cpu(&change("StatefulSet", (2, "1"), (2, "1"), json!({})), "1", "2");
    needs_cpu(&change("StatefulSet", (2, "500m"), (3, "100m"), json!({})), "1099m", "1100m");
    let partition = json!({"updateStrategy": {"rollingUpdate": {"partition": 2}}});
    needs_cpu(&change("StatefulSet", (1, "1"), (3, "3"), partition), "4", "5");
    let on_delete = json!({"updateStrategy": {"type": "OnDelete"}});
    needs_cpu(&change("StatefulSet", (1, "1"), (2, "3"), on_delete), "3", "4");
}

#[test]
fn an_ordered_stateful_set_never_replaces_a_pod_that_is_stuck() {
    let mend = |policy: &str| {
        let set = object("StatefulSet", 1, "1", json!({"podManagementPolicy": policy}));
        let mut rollout = update(&set, &set, ROLLED_OUT);
        let pods = vec![running(&set, "web-0", Some("CrashLoopBackOff"))];
        rollout.start.as_mut().unwrap().pods = Some(pods);
        rollout.run(Hurdle::None).consequence
    };
    assert_eq!([mend("OrderedReady"), mend("Parallel")], [Fails, Nothing]);
}

#[test]
fn a_daemon_set_needs_room_only_for_a_surge() {
    needs_cpu(&change("DaemonSet", (2, "1"), (2, "1"), json!({})), "1", "2");
    let mut surging = change("DaemonSet", (2, "1"), (2, "1"), rolling(json!(1), json!(0)));
    needs_cpu(&surging, "2", "3");
    // The old pods are all ready.
    surging.goal = Some(Goal::AllReady);
    assert_eq!(within(&surging, "2"), Unfinished);
    assert_eq!(
        create(&object("DaemonSet", 0, "1", json!({})), ROLLED_OUT)
            .run(Hurdle::Refused)
            .consequence,
        Nothing
    );
}

#[test]
fn a_daemon_set_that_surges_keeps_a_crashing_pod_until_the_new_one_is_ready() {
    let spec = rolling(json!(1), json!(0));
    let mut rollout = change("DaemonSet", (2, "200m"), (2, "300m"), spec.clone());
    let on_node = |name: &str| {
        let mut pod =
            running(&object("DaemonSet", 2, "200m", spec.clone()), name, Some("CrashLoopBackOff"));
        pod.spec.as_mut().unwrap().node_name = Some(name.into());
        pod
    };
    rollout.start.as_mut().unwrap().pods = Some(vec![on_node("node-0"), on_node("node-1")]);
    needs_cpu(&rollout, "799m", "800m");
}

#[test]
fn a_job_needs_room_for_one_pod_at_a_time() {
    let job = |spec| create(&object("Job", 0, "1", spec), Some(Goal::AllReady));
    needs_cpu(&job(json!({"completions": 5, "parallelism": 3})), "999m", "1");
    assert_eq!(job(json!({"suspend": true})).run(Hurdle::None).consequence, Fails);
}

#[test]
fn any_number_of_replicas_comes_to_an_end() {
    for kind in ["Deployment", "ReplicaSet", "StatefulSet"] {
        let huge = change(kind, (3, "1"), (i32::MAX as u32, "1"), json!({}));
        assert_eq!(within(&huge, "10"), Fails, "{kind}");
    }
}
