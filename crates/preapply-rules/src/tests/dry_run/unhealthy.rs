use super::*;

const WEB: &str = "kubernetes_deployment_v1.web";
const WARNING: &str = "unhealthy warning";

fn web() -> ObjectId {
    ObjectId::new("apps/v1", "Deployment", Some("team"), "web")
}

fn held() -> Scene {
    Scene::new().applied(WEB, web(), named("web"))
}

/// Has `web` in the middle of a rollout, whose one pod waits for `reason`.
fn waiting_in(scene: Scene, reason: &str, restarts: u64) -> Scene {
    let labels = json!({"app": "web"});
    let template = json!({"spec": {"containers": [{"name": "c"}]}});
    let spec = json!({"replicas": 1, "selector": {"matchLabels": labels}, "template": template});
    let state = json!({"waiting": {"reason": reason}});
    let status =
        json!({"containerStatuses": [{"name": "c", "restartCount": restarts, "state": state}]});
    scene
        .with_dry_run()
        .live(web(), whole(&web(), json!({"spec": spec, "status": {"updatedReplicas": 1}})))
        .live(in_team("Pod", "web-1"), json!({"metadata": {"labels": labels}, "status": status}))
}

#[test]
fn a_failed_rollout_that_the_plan_leaves_alone_is_a_warning() {
    for scene in [held(), Scene::new().release("helm_release.app", Action::Nothing, &[&web()])] {
        waiting_in(scene, "ImagePullBackOff", 0).finds(WARNING, "web-1 is in ImagePullBackOff");
    }
    waiting_in(held(), "CrashLoopBackOff", 9).finds(WARNING, "None of its pods is ready");
}

#[test]
fn a_rollout_that_is_slow_has_failed_only_past_its_deadline() {
    for (reason, restarts) in
        [("ContainerCreating", 0), ("ErrImagePull", 0), ("CrashLoopBackOff", 1)]
    {
        let scene = waiting_in(held(), reason, restarts);
        assert_eq!(scene.outcome(), SILENT, "{reason}");
        let late = json!({"type": "Progressing", "reason": "ProgressDeadlineExceeded"});
        let scene = scene.live(web(), json!({"status": {"conditions": [late]}}));
        assert_eq!(scene.outcome(), [WARNING], "{reason}");
    }
}

#[test]
fn a_workload_that_is_ready_paused_rewritten_or_unreadable_is_left_alone() {
    let stuck = || waiting_in(held(), "ImagePullBackOff", 0);
    for scene in [
        stuck().live(web(), json!({"status": {"replicas": 1, "readyReplicas": 1}})),
        stuck().live(web(), json!({"spec": {"paused": true}})),
        stuck().plan(WEB, UPDATE, named("web")),
        stuck().forbid(Query::Content(web())),
    ] {
        assert_eq!(scene.outcome(), SILENT);
    }
}
