use super::*;

#[test]
fn a_rollout_has_failed_only_past_its_deadline_or_with_every_new_pod_stuck() {
    let failure = |progress: &str, updated: u64, reason: &str| {
        let mut live = object("Deployment", 2, "1", json!({}));
        live["status"] = json!({"updatedReplicas": updated, "conditions": [{"type": "Progressing", "reason": progress}]});
        let pods = || Ok::<_, ()>(vec![running(&live, "p", Some(reason))]);
        rollout_failure(&Workload::read(&live).unwrap(), pods).unwrap().unwrap_or_default()
    };
    assert_eq!(
        failure("ProgressDeadlineExceeded", 2, "CrashLoopBackOff"),
        "container c of pod p is in CrashLoopBackOff"
    );
    assert_eq!(
        failure("ReplicaSetUpdated", 1, "ImagePullBackOff"),
        "container c of pod p is in ImagePullBackOff for image web:1"
    );
    assert_eq!(failure("ReplicaSetUpdated", 2, "ImagePullBackOff"), "");
    assert_eq!(failure("ReplicaSetUpdated", 1, "ContainerCreating"), "");
    assert_eq!(failure("ReplicaSetUpdated", 1, "ErrImagePull"), "");
    assert_eq!(failure("NewReplicaSetAvailable", 2, "CrashLoopBackOff"), "");
}

#[test]
fn a_crash_recurs_until_something_changes_that_the_program_can_see() {
    let web = object("Deployment", 1, "1", json!({}));
    let recurs = |reason, field: &str, value: Value| {
        let (pod, mut new) = (running(&web, "p", Some(reason)), web.clone());
        new["spec"]["template"]["spec"]["containers"][0][field] = value;
        let [old, new] = [&web, &new].map(|it| Workload::read(it).unwrap().template);
        stuck_container(&pod).unwrap().would_recur(&old, &new)
    };
    assert!(recurs("CrashLoopBackOff", "resources", json!({"requests": {"cpu": "2"}})));
    assert!(!recurs("CrashLoopBackOff", "resources", json!({"limits": {"memory": "2Gi"}})));
    assert!(!recurs("CrashLoopBackOff", "args", json!(["--mended"])));
    assert!(recurs("ImagePullBackOff", "args", json!(["--mended"])));
    assert!(!recurs("ImagePullBackOff", "image", json!("web:2")));
}
